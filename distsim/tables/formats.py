"""Tables that declare their own columns: JSON and ARFF. Others of the field are refused by name."""

import re

import polars as pl

from distsim.errors import InputError
from distsim.tables.header import MAX_COLUMNS
from distsim.tables.separators import MAX_LINE_BYTES
from distsim.tables.text import BLOCK, blocks, read_utf8

_JSON = re.compile(rb'(\[\s*)?\{\s*["}]')
_ARFF = re.compile(rb"(%.*\n\s*)*@relation\b", re.IGNORECASE)
_ORANGE_TYPE = r"(c|d|s|t|continuous|discrete|string|time|basket)"
_OTHERS = {
    "XML or HTML": r"<[?!h]",
    "a KEEL file": r"(?is)@relation.*\n@(inputs?|outputs?)\s",
    "an ARFF file": r"(?i)(%.*\n\s*)*@relation\b",
    "JSON": r'(\[\s*)?\{\s*"',
    "an ISF file": r"(?im)(.*\n){0,50}?\*\*ATTRIBUTES",
    "an Rseslib file": r"(?im)(.*\n){0,50}?\\(beginheader|begin\{header\})",
    "an RSES file": r"TABLE .*\s+ATTRIBUTES \d",
    "a LERS file": r"(!.*\n\s*)*<( +[adx])+ *>",
    "a LIBSVM file": r"([-+\d.]+( \d+:[-+\d.e]+)+ *\r?\n){2}",
    "an Orange file": rf"(?=.*\t).*\n(?=(.*\t)?{_ORANGE_TYPE}[\t\r\n]).*\n"
    r"(?=.*\t)(?=.*[cm])((class|meta|ignore|weight|c|m|i|w)?[\t\r\n])+(?<=\n)"
    r"|(.*[,\t])?(c[DC]|[DC]c)#\w",
    "binary data, such as SPSS, Stata or SQLite": r"[^\0\n]{0,200}\0",
}


def refuse_other_formats(head: str, file: str) -> None:
    start = head.lstrip()[: 1 << 16]
    for name, opening in _OTHERS.items():
        if re.match(opening, start):
            raise InputError(f"{file} looks like {name}, which is not read here. Save it as CSV or Parquet.")


def read_declared(file: str) -> pl.LazyFrame | None:
    """The table in a JSON or ARFF file. None for any other."""
    start = next(blocks(file), b"")[: 1 << 16].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if _ARFF.match(start):
        return _read_arff(read_utf8(file).decode(), file)
    if not _JSON.match(start):
        return None
    content = read_utf8(file)
    if start.startswith(b"["):
        return pl.read_json(content, infer_schema_length=None).lazy()
    _check_lines(content, file)
    return pl.read_ndjson(content, infer_schema_length=None).lazy()


def flattened(frame: pl.LazyFrame, name: str) -> pl.LazyFrame:
    """Nested fields as columns with dotted names, such as `user.id`."""
    while nested := [column for column, kind in frame.collect_schema().items() if kind == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    if len(frame.collect_schema()) > MAX_COLUMNS:
        raise InputError(f"{name} has over {MAX_COLUMNS:,} columns, which is the limit.")
    return frame


def _check_lines(content: bytes, file: str) -> None:
    if content[: content.find(b"\n") + 1].strip() == b"{":
        raise InputError(f"{file} is one JSON object. Save it as JSON Lines, with an object for each row.")
    if any(
        content.find(b"\n", at, at + MAX_LINE_BYTES) < 0
        for at in range(0, len(content) - MAX_LINE_BYTES, BLOCK)
    ):
        raise InputError(f"{file} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit.")


def _read_arff(text: str, file: str) -> pl.LazyFrame:
    import arff

    if re.search(r"(?im)^@(inputs?|outputs?)\s|^@attribute.*(real|integer) *\[", text):
        raise InputError(f"{file} looks like a KEEL file, which is not read here. Save it as CSV or Parquet.")
    # The library knows no dates, which are read from text like any others.
    text = re.sub(r"""(?im)^(@attribute\s+('[^'\n]*'|"[^"\n]*"|\S+)\s+)date\b.*""", r"\1string", text)
    try:
        parsed = arff.loads(text)
    except (arff.ArffException, ValueError, OverflowError) as error:
        cause = (
            error.message.replace("%d", str(error.line)) if isinstance(error, arff.ArffException) else error
        )
        raise InputError(f"{file} is not valid ARFF: {str(cause).rstrip('.'):.200}. Correct that.") from None
    names = [name for name, _ in parsed["attributes"]]
    columns = zip(*parsed["data"], strict=True) if parsed["data"] else ([] for _ in names)
    types = {"STRING": pl.String, "INTEGER": pl.Int64, "NUMERIC": pl.Float64, "REAL": pl.Float64}
    return pl.LazyFrame(
        pl.Series(name, cells, types[kind] if isinstance(kind, str) else pl.Categorical, strict=False)
        for (name, kind), cells in zip(parsed["attributes"], columns, strict=True)
    )
