"""The starter files."""

import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from distsim.errors import InputError
from distsim.progress import notice


def example(folder: str | os.PathLike[str] = ".") -> list[Path]:
    """Copy the starter files into a folder, and return those written. No file is ever replaced."""
    written = []
    for starter in sorted((files("distsim") / "examples").iterdir(), key=lambda file: file.name):
        if not starter.is_file() or starter.name[0] in "._":
            continue
        target = Path(folder).expanduser() / starter.name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(target):
                notice(f"Left {target} as it was.")
                continue
            # Through a draft, so that a full disk leaves no short file for the next call to keep.
            with TemporaryDirectory(prefix=".", dir=target.parent) as drafts:
                (draft := Path(drafts, starter.name)).write_bytes(starter.read_bytes())
                draft.rename(target)
        except OSError as error:
            raise InputError(f"Cannot write {target}: {error.strerror}. Choose another folder.") from None
        written.append(target)
    return written
