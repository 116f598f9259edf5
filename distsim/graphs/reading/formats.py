"""Tell a graph file's format from how it starts, since files often have no useful extension."""

import re

from distsim.errors import InputError
from distsim.graphs.options import Format, GraphOptions
from distsim.tables.separators import COMMENT
from distsim.tables.text import read_utf8

_COMMENTS = rb"(?:[%#].*+\n\s*+)*+"
_C_COMMENTS = rb"(?://.*+\n\s*+|#.*+\n\s*+|/\*(?s:.*?)\*/\s*+)*+"
_XML_PROLOGUE = rb"(?:<\?.*?\?>\s*+|<!--(?s:.*?)-->\s*+|<!doctype[^>]*+>\s*+)*+"
_OPENINGS: dict[bytes, Format] = {
    rb"%+\s*matrixmarket": "matrix-market",
    _XML_PROLOGUE + rb"<(\w+:)?gexf": "gexf",
    rb"<(\?xml|(\w+:)?graphml|!--|!doctype)": "graphml",
    _COMMENTS + rb"\*(vertices|network|partition|vector|permutation|cluster|hierarchy)\b": "pajek",
    rb"(?:(?:#|creator\b|version\b).*+\n\s*+)*+graph\s*\[": "gml",
    rb"#.*\n# gmt .*\n#": "adjacency-list",  # NetworkX's
    _COMMENTS + rb"(?:[^\s:,]++ ?:(?:[ \t][^\n:]*+)?(?:\n++|\Z)){2,}+[^\n]*+\Z": "adjacency-list",
}
_EXTENSIONS: dict[str, Format] = {"adjlist": "adjacency-list", "sif": "sif"}
_NOT_READ = {
    rb"dl(\s*\n|[\s,]+(n|nr|nc|nm|format)\b)": "UCINET DL",
    rb"\*(node|tie) (data|properties)": "NetDraw VNA",
    rb"nodedef>": "GDF",
    rb"(\[\s*)?[\[(][^\[\](){},]+,[^\[\](){}]+[\])](,\s*[\[(]|,?\n[\[(])": "of bracketed pairs",
    _C_COMMENTS + rb"(strict\s+)?(di)?graph(\s+(\w+|\"[^\"]*\"))?\s*\{": "Graphviz DOT",
    _COMMENTS + rb"leda\.graph": "LEDA",
    rb"(?:c\b.*+\n\s*+)*+p +[a-z]+ +\d+ +\d+": "DIMACS",
    rb"\(tlp\b": "Tulip",
    rb">>(di)?(graph|sparse)6<<": "graph6",
    _XML_PROLOGUE + rb"<(graph\s[^>]*xgmml|gxl\b)": "XGMML or GXL",
    rb"\{(?s:.*?)\"(nodes|elements)\"\s*:\s*(\[\s*[\[{]|\{)": "node-link JSON",
    rb"#.*\n# gmt (?s:.*)\n\S+ \{": "NetworkX's multiline adjacency list",
    rb"(?:\d++(?: \D.*+)?\n)++#\n\d+ \d+": "Trivial Graph Format",
    rb"# \S+\n(?:[^\s#]++(?: [\d.]++)?\n)++# \S+\n[^\s#]++\n": "LGL",
}
_NOT_READ_EXTENSIONS = {"lgl": "LGL", "tgf": "Trivial Graph Format", "metis": "METIS", "g6": "graph6"}
_NETWORKX_EDGES = re.compile(_COMMENTS + rb"[^\s{\[]\S*[ \t,]\S+[ \t,]\{")


def opening(block: bytes) -> bytes:
    """A file's first bytes in lower case, whatever its encoding and line ends."""
    start = block[:16384].replace(b"\0", b"").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return start.lstrip(b"\xef\xbb\xbf\xff\xfe \t\n").lower()


def recognise(file: str, start: bytes) -> Format | None:
    """None for a table, whose shape is yet to be found."""
    suffix = re.search(r"\.(\w+)$", re.sub(r"\.(gz|bz2|xz|zst|zip)$", "", file.lower()))
    extension = suffix[1] if suffix else ""
    foreign = (name for pattern, name in _NOT_READ.items() if re.match(pattern, start))
    if name := next(foreign, _NOT_READ_EXTENSIONS.get(extension)):
        raise InputError(
            f"{file} is in the format {name}, which is not read. Save it as GraphML or as an edge list, "
            "or load it with NetworkX or igraph and pass that as graph=. If this is wrong, set graph.format."
        )
    if found := next((kind for pattern, kind in _OPENINGS.items() if re.match(pattern, start)), None):
        return found
    if extension in ("mtx", "graphml", "gml", "gexf") and not start[:1].isdigit():
        raise InputError(
            f"{file} does not start as files of its format do. Export it again, or set graph.format."
        )
    return _EXTENSIONS.get(extension)


def is_networkx_edge_list(start: bytes) -> bool:
    return bool(_NETWORKX_EDGES.match(start))


def data_lines(file: str, options: GraphOptions) -> list[str]:
    """Those of a list or a matrix, without comments, empty rows or a code fence."""
    lines = read_utf8(file).decode().replace("\xa0", " ").split("\n")[options.skip_lines :]
    if lines[1:] and lines[1].startswith("# GMT"):
        del lines[0]  # NetworkX's first comment has no space after its mark
    return [line for line in lines if line.strip(" \t,;") and not COMMENT.match(line) and line[:3] != "```"]
