"""From a user's file, packed or not and in any usual encoding, to UTF-8."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from distsim.errors import InputError
from distsim.machine import require_memory

BLOCK = 1 << 20
PIECE_BLOCKS = 4
MAX_RATIO = 200
"""How many times its size a file may unpack to, beyond the first `FREE_BYTES`."""
FREE_BYTES = 128 << 20

_TAR_RECORD = 512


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


def is_packed(file: str) -> bool:
    with _unpacked(file) as (packed, stream):
        return stream is not packed


def blocks(file: str) -> Iterator[bytes]:
    """A file's content, unpacked, a megabyte at a time."""
    total = 0
    with _unpacked(file) as (packed, stream):
        while block := stream.read(BLOCK):
            total += len(block)
            check_ratio(file, packed.tell(), total)
            yield block


def check_ratio(file: str, packed: int, unpacked: int) -> None:
    if unpacked > FREE_BYTES + MAX_RATIO * packed:
        raise InputError(
            f"{file} unpacks to over {MAX_RATIO} times its size, which is the limit. "
            "If it really is data, unpack it first."
        )


def read_utf8(file: str) -> bytes:
    """A whole file in memory, with \\n line ends."""
    return b"".join(utf8_pieces(file, whole=True))


def utf8_pieces(file: str, whole: bool = False) -> Iterator[bytes]:
    """A few megabytes of whole lines at a time, with \\n line ends. UTF-16 comes in one piece."""
    parts: list[bytes] = []
    for block in blocks(file):
        is_due = not whole and len(parts) >= PIECE_BLOCKS and 0 not in parts[0][:4]
        if is_due and (end := block.rfind(b"\n") + 1):
            yield _as_utf8(b"".join([*parts, block[:end]]), file)
            parts = [block[end:]]
            continue
        parts.append(block)
        if len(parts) % 256 == 0:
            needed = 3 * len(parts) * BLOCK
            require_memory(needed, f"Converting {file}", "Save it as plain UTF-8 CSV or Parquet.")
    yield _as_utf8(b"".join(parts), file)


def _as_utf8(data: bytes, name: str) -> bytes:
    with suppress(UnicodeDecodeError):  # most text needs no change, and this check is the quicker
        if b"\r" not in data and 0 not in data[:4] and not data.decode().startswith("\ufeff"):
            return data
    return decode(data, name).encode()


def decode(data: bytes, name: str) -> str:
    """Text with \\n line ends."""
    if (text := as_text(data)) is None:
        raise InputError(f"{name} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def as_text(data: bytes) -> str | None:
    """The text in the first encoding that every byte fits. Scoring how it reads would mislabel some UTF-8."""
    from charset_normalizer import from_bytes

    encodings = ["utf_16_le"] if data[1:2] == b"\0" else ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=1e9, cp_isolation=encodings, preemptive_behaviour=False
    ).best()
    return None if match is None else str(match)


@contextmanager
def _unpacked(file: str) -> Iterator[tuple[IO[bytes], Any]]:
    """The file, and the stream of its content."""
    start = first_bytes(file, _TAR_RECORD)
    # Opened by number, so that the library goes by the content and not by the name.
    with os.fdopen(os.open(file, os.O_RDONLY), "rb") as packed:
        if start.isascii() and 0 not in start:  # spares plain files the imports
            yield packed, packed
            return
        from xopen import xopen

        try:
            stream = xopen(packed, "rb", threads=0)
            yield packed, _only_member(stream, packed, file)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # each decompressor has errors of its own
            raise InputError(
                f"{file} is truncated or damaged: {error}. Download or export it again."
            ) from None


def _only_member(stream: Any, packed: IO[bytes], file: str) -> Any:
    """The one table of a zip or tar archive. Any other stream is its own content."""
    import tarfile

    start = stream.read(_TAR_RECORD)
    stream.seek(0)
    if stream is packed and start.startswith(b"PK") and 0 in start:
        archive = zipfile.ZipFile(packed)
        names = [name for name in archive.namelist() if not name.endswith("/")]
        return archive.open(_only_table(names, file))
    try:
        tarfile.TarInfo.frombuf(start, "utf-8", "replace")
    except tarfile.HeaderError:
        return stream
    tar, names = tarfile.TarFile(fileobj=stream), []
    for member in tar:
        check_ratio(file, Path(file).stat().st_size, member.offset_data + member.size)
        names += [member.name] * member.isfile()
    return tar.extractfile(_only_table(names, file))


def _only_table(names: list[str], file: str) -> str:
    if len(tables := [name for name in names if is_data(name.removeprefix("./"))]) != 1:
        raise InputError(f"{file} holds {len(tables)} files. Unpack it, and name the one to read.")
    return tables[0]
