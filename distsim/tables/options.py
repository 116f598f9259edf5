"""The choices that the reader of tables makes, for a user to make instead."""

from typing import Literal

from distsim.settings import Settings


class TableOptions(Settings):
    """None leaves a choice to the reader, which takes a file's one reading and stops if it has several."""

    header: bool | None = None
    separator: str | None = None
    quoting: bool | None = None
    sheet: int | str | None = None
    decimal: Literal[".", ","] | None = None
    placeholders: tuple[str, ...] | None = None
    """What stands for an unknown account, in place of the usual ones."""
    fold_ids: bool | None = None
    """Whether ids that differ only in letter case or a leading @ are one account."""
