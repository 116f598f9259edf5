"""Tables that declare their own columns: JSON and ARFF. Others of the field are refused by name."""

import json
import re
from typing import Any

import polars as pl

from distsim.errors import InputError
from distsim.machine import require_memory
from distsim.tables.header import check_width
from distsim.tables.nested import fields
from distsim.tables.pages import unwrapped
from distsim.tables.separators import MAX_LINE_BYTES
from distsim.tables.text import BLOCK, blocks, read_utf8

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


def read_declared(file: str, skip_lines: int | None) -> pl.LazyFrame | None:
    """The table in a JSON or ARFF file. None for any other."""
    start = next(blocks(file), b"")[: 1 << 16].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    start = _skipping(start, skip_lines).lstrip()
    if _ARFF.match(start):
        return _read_arff(_skipping(read_utf8(file), skip_lines).decode(), file)
    if not _JSON.match(_ABOVE_JSON.sub(b"", start, count=1)):
        return None
    content = _ABOVE_JSON.sub(b"", _skipping(read_utf8(file), skip_lines), count=1)
    is_array = content.startswith(b"[")
    if not is_array:
        content = unwrapped(content, file) or content
        _check_lines(content, file)
    try:
        frame = (pl.read_json if is_array else pl.read_ndjson)(content, infer_schema_length=None)
    except pl.exceptions.PolarsError:
        return _read_uneven_json(content, is_array, file)
    if not is_array and frame.height == 1 and all(kind.is_nested() for kind in frame.dtypes):
        raise _one_object(file)
    return frame.lazy()


def _skipping(content: bytes, lines: int | None) -> bytes:
    return content.split(b"\n", lines or 0)[-1]


def _read_uneven_json(content: bytes, is_array: bool, file: str) -> pl.LazyFrame:
    """Polars refuses NaN, and a field whose type varies, as Reddit's `edited` and Telegram's `text` do."""
    lines = [content] if is_array else [line for line in content.split(b"\n") if line.strip()]
    columns: dict[str, dict[int, Any]] = {}
    count = 0
    try:
        for line in lines:
            parsed = json.loads(line, parse_constant=lambda _: None)
            for record in parsed if is_array else [parsed]:
                if not isinstance(record, dict):
                    raise ValueError("it is not an object")
                for name, value in fields(record):
                    columns.setdefault(name, {})[count] = value
                count += 1
        # A field that is null in one record may have fields of its own in the next.
        parents = {name[:at] for name in columns for at, letter in enumerate(name) if letter == "."}
        check_width(len(columns), file)
        require_memory(16 * count * len(columns), f"Reading {file}", "Keep only the fields that you need.")
        return pl.LazyFrame(
            _even_column(name, [cells.get(row) for row in range(count)])
            for name, cells in columns.items()
            if name not in parents or any(cells.values())
        )
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        place = "" if is_array else f", in record {count + 1:,}"
        raise InputError(
            f"{file} is truncated or is not valid JSON{place}: {getattr(error, 'msg', error)}. "
            "Export it again."
        ) from None


def _even_column(name: str, cells: list[Any]) -> pl.Series:
    """Numbers, truth values or lists if all are, and otherwise text."""
    kinds = {type(cell) for cell in cells if cell is not None}
    if kinds == {bool} or (kinds <= {int, float} and all(abs(cell or 0) < 2**63 for cell in cells)):
        return pl.Series(name, cells, pl.Float64 if float in kinds else None)
    if kinds == {list} and not any(isinstance(one, dict | list) for cell in cells for one in cell or ()):
        lists = [cell and [None if one is None else _whole(str(one)) for one in cell] for cell in cells]
        return pl.Series(name, lists, pl.List(pl.String))
    texts = (one if isinstance(one, str | None) else json.dumps(one, ensure_ascii=False) for one in cells)
    return pl.Series(name, [text and _whole(text) for text in texts], pl.String)


def _whole(text: str) -> str:
    """Text that was cut within an emoji holds half of it."""
    return text.encode(errors="replace").decode()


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
