"""What the analyst knows of each user: a group of their own, and further attributes."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.roughsets.spellings import unify_spellings
from distsim.roughsets.table import CLASS, COUNT, distinct_rows, is_present
from distsim.sharelogs.counting import COUNTS
from distsim.sharelogs.reading.first_pass import LeftOut
from distsim.sharelogs.settings import DisorderSettings
from distsim.tables.rows import Rows
from distsim.tables.table import comparable_ids

_RESERVED = ("instant", "user_id", *COUNTS, "group", "users")


@dataclass
class Profiles:
    of_user: np.ndarray
    """Each kept user's row of `values`, or -1 for one who has none."""
    values: pl.DataFrame | None
    """The distinct attributes, with the analyst's group as CLASS."""

    @property
    def has_group(self) -> bool:
        return self.values is not None and CLASS in self.values.columns


def read_profiles(
    rows: Rows,
    ids: pl.Series,
    group: str | None,
    attributes: list[str],
    settings: DisorderSettings,
    left_out: LeftOut,
) -> Profiles:
    """`rows` has user_id, the group and the attributes; `ids` are the kept users."""
    if taken := [name for name in attributes if name in _RESERVED]:
        raise InputError(f"The results have a column {taken[0]!r} of their own. Rename that attribute.")
    names = [*attributes, *([group] if group else [])]
    claims = rows.totals(["user_id", *names], "Reading the users", pl.len().alias(COUNT))
    kept, known = comparable_ids(
        ids.to_frame().with_row_index("<user>").lazy(), "user_id", claims.lazy(), "user_id"
    )
    joined, _ = unify_spellings(kept.join(known, on="user_id").collect(), names)
    users = ids.to_frame().with_row_index("<user>")
    for name in names:
        values = joined.filter(is_present(name, joined.schema)).select("<user>", name).unique().sort(pl.all())
        torn = values.filter(pl.col("<user>").is_duplicated())
        if len(torn) and not settings.drop_conflicts:
            raise InputError(
                f"Column {name!r} disagrees on {torn['<user>'].n_unique():,} users: user "
                f"{ids[torn['<user>'][0]]!r} has both {torn[name][0]!r} and {torn[name][1]!r}. Give "
                "each user one value, or pass --drop-conflicts to leave such users out."
            )
        if len(bare := users.join(values, on="<user>", how="anti")) and not settings.drop_missing:
            raise InputError(
                f"Column {name!r} has no value for {len(bare):,} of {len(ids):,} users, such as "
                f"{bare['user_id'].min()!r}. Add them, or pass --drop-missing to leave those users out."
            )
        known_users = len(users) - len(bare)
        users = users.join(values.join(torn, on="<user>", how="anti"), on="<user>")
        left_out["users", f"no {name}"] += len(bare)
        left_out["users", f"conflicting {name}"] += known_users - len(users)
    if users.is_empty():
        raise InputError(f"No user of the log has a value in each of {', '.join(names)}. Check the user ids.")
    of_user = np.full(len(ids), -1)
    values, of_user[users["<user>"].to_numpy()] = distinct_rows(users.select(names))
    return Profiles(of_user, values.rename({group: CLASS} if group else {}))
