"""From a user's file, packed or not and in any usual encoding, to UTF-8."""

import codecs
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from distsim.errors import InputError
from distsim.machine import require_memory

BLOCK = 1 << 20
MAX_RATIO = 200
"""How many times its size a file may unpack to, beyond the first `FREE_BYTES`."""
FREE_BYTES = 128 << 20

_PACKINGS = {
    b"\x1f\x8b": "gzip",
    b"BZh9": "bz2",
    b"\xfd7zXZ": "lzma",
    b"PK\x03\x04": "zip",
    b"\x28\xb5\x2f\xfd": "zstd",
}


def existing_file(path: str | os.PathLike[str]) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    return file


def is_data(relative_name: str) -> bool:
    """False for what folders and archives hold beside the data: hidden files, _SUCCESS, a README."""
    *folders, leaf = relative_name.lower().split("/")
    return not leaf.startswith(("readme", "~$", "run.json")) and not any(
        part[0] in "._" for part in (*folders, leaf) if part
    )


def first_bytes(file: str | Path, count: int) -> bytes:
    try:
        with Path(file).open("rb") as stream:
            return stream.read(count)
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None


def packing(file: str) -> str | None:
    start = first_bytes(file, 8)
    return next((name for magic, name in _PACKINGS.items() if start.startswith(magic)), None)


def blocks(file: str) -> Iterator[bytes]:
    """A file's content, unpacked, a megabyte at a time."""
    from lzma import LZMAError
    from zipfile import BadZipFile

    total = 0
    try:
        with Path(file).open("rb") as packed, _unpacked(packed, file) as stream:
            while block := stream.read(BLOCK):
                total += len(block)
                check_ratio(file, packed.tell(), total)
                yield block
    except (EOFError, OSError, zlib.error, LZMAError, BadZipFile, RuntimeError) as error:
        raise InputError(f"{file} is truncated or damaged: {error}. Download or export it again.") from None


def check_ratio(file: str, packed: int, unpacked: int) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * packed:
        raise InputError(
            f"{file} unpacks to over {MAX_RATIO} times its size, which is the limit. "
            "If it really is data, unpack it first."
        )


def read_utf8(file: str) -> bytes:
    """A whole file in memory, with \\n line ends."""
    parts = []
    for count, block in enumerate(blocks(file), 1):
        parts.append(block)
        if count % 256 == 0:
            require_memory(3 * count * BLOCK, f"Converting {file}", "Save it as plain UTF-8 CSV or Parquet.")
    data = b"".join(parts)
    return data if data.isascii() and b"\r" not in data and 0 not in data[:4] else decode(data, file).encode()


def decode(data: bytes, name: str) -> str:
    """Text with \\n line ends."""
    if not (text := utf8_text(data, whole=True)) and data.removeprefix(codecs.BOM_UTF8):
        from charset_normalizer import from_bytes

        match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "utf_16_le", "cp1252"], threshold=1).best()
        if match is None:
            raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
        text = str(match)
    return (text or "").replace("\r\n", "\n").replace("\r", "\n")


def utf8_text(data: bytes, whole: bool = False) -> str | None:
    """The text of UTF-8 bytes, which unless `whole` may stop inside a character. None for other bytes."""
    try:
        return None if 0 in data[:4] else codecs.getincrementaldecoder("utf-8-sig")().decode(data, whole)
    except UnicodeDecodeError:
        return None


@contextmanager
def _unpacked(packed: IO[bytes], file: str) -> Iterator[Any]:
    kind = packing(file)
    if kind == "zip":
        from zipfile import ZipFile

        archive = ZipFile(packed)
        names = [name for name in archive.namelist() if not name.endswith("/") and is_data(name)]
        if len(names) != 1:
            raise InputError(f"{file} holds {len(names)} files. Unpack it, and name the one to read.")
        yield archive.open(names[0])
    elif kind == "zstd":
        from pyarrow import CompressedInputStream

        yield CompressedInputStream(packed, "zstd")
    else:
        yield import_module(kind).open(packed) if kind else packed
