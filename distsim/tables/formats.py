"""Tables that declare their own columns: JSON and ARFF. Others of the field are refused by name."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import polars as pl

from distsim.errors import InputError
from distsim.tables.json_lines import JsonLines
from distsim.tables.pages import unwrapped
from distsim.tables.records import read_uneven
from distsim.tables.separators import MAX_LINE_BYTES
from distsim.tables.text import BLOCK, blocks, read_utf8, utf8_pieces

_PARSED_RATIO = 8
"""The memory that parsing every field takes, for each byte of JSON."""
_JSON = re.compile(rb'(\[\s*)?\{\s*["}]')
_ABOVE_JSON = re.compile(rb'(?:\s*+(?:#|//|%).*+\n)*+\s*+(?:[^\n{\[,;|\t]++\n\s*+(?=\{"[^"\n]*+" ?:.*,))?')
"""Comments, or one line that an export tool printed."""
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


def read_declared(file: str, skip_lines: int | None, room: int) -> pl.LazyFrame | JsonLines | None:
    """The table in a JSON or ARFF file, which may keep `room` bytes in memory. None for any other."""
    start = next(blocks(file), b"")[: 1 << 16].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    start = _skipping(start, skip_lines).lstrip()
    if _ARFF.match(start):
        return _read_arff(_skipping(read_utf8(file), skip_lines).decode(), file)
    if not _JSON.match(start := _ABOVE_JSON.sub(b"", start, count=1)):
        return None
    if start.startswith(b"["):
        return _read_json(_below_comments(read_utf8(file), skip_lines), True, file)
    pieces = partial(_json_pieces, file, skip_lines)
    first, *more = [*islice(pieces(), 2)] or [b""]
    if more or (len(first) * _PARSED_RATIO > room and b"\n" in first.strip()):
        return JsonLines(file, pieces, room)
    return _read_json(first, False, file)


def _json_pieces(file: str, skip_lines: int | None) -> Iterator[bytes]:
    """A record on each line, whether the file has those, pages, or objects that span lines."""
    rest = utf8_pieces(file)
    first = _below_comments(next(rest), skip_lines)
    for piece in unwrapped(first, rest, file):
        _check_lines(piece, file)
        if piece.strip():
            yield piece


def _read_json(content: bytes, is_array: bool, file: str) -> pl.LazyFrame:
    try:
        frame = (pl.read_json if is_array else pl.read_ndjson)(content, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return read_uneven(content, is_array, file).lazy()
    if not is_array and frame.height == 1 and all(kind.is_nested() for kind in frame.dtypes):
        raise _one_object(file)
    return frame.lazy()


def _below_comments(content: bytes, skip_lines: int | None) -> bytes:
    return _ABOVE_JSON.sub(b"", _skipping(content, skip_lines), count=1)


def _skipping(content: bytes, lines: int | None) -> bytes:
    return content.split(b"\n", lines or 0)[-1]


def _one_object(file: str) -> InputError:
    return InputError(f"{file} is one JSON object. Save it as JSON Lines, with an object for each row.")


def _check_lines(content: bytes, file: str) -> None:
    if content[: content.find(b"\n") + 1].strip() == b"{":
        raise _one_object(file)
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
