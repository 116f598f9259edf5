"""Pages get passed around, so they name no account unless asked."""

from dataclasses import dataclass, field

import polars as pl


@dataclass
class StandIns:
    """Numbers accounts in the order in which one page first asks for them, which tells nothing of an id."""

    show_ids: bool = False
    _numbers: dict[str, int] = field(default_factory=dict)

    def __call__(self, ids: pl.Series) -> pl.Series:
        if self.show_ids:
            return ids
        numbers = (self._numbers.setdefault(one, len(self._numbers) + 1) for one in ids.cast(pl.String))
        return pl.Series(ids.name, [f"account {number}" for number in numbers], pl.String)
