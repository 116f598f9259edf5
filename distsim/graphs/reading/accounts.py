"""Make each id mean one account, as `tables.ids` defines it, and leave out links to unknown ones.

These are collectives, so that one reader and many come to the same graph, or the same refusal.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, total
from distsim.graphs.reading.node_attributes import renumbered
from distsim.graphs.reading.numbering import UNKNOWN, number_with_gaps
from distsim.machine import require_memory
from distsim.progress import counted
from distsim.tables.ids import placeholder_advice, resolve_ids

_BYTES_PER_ID = 160


class Respelling(NamedTuple):
    old: pl.Series
    new: pl.Series
    """Null for a placeholder."""
    dtype: pl.DataType
    merged: int
    """How many ids become another's."""


def identify(
    arcs: Arcs, options: GraphOptions, rank: Rank, listed: bool = False, typed: bool = True
) -> Collective[None]:
    """Give `arcs` its resolved ids. An end that was a placeholder becomes `UNKNOWN`.

    `listed` ids were declared as nodes. `typed` ones stay as they are written unless some merge or go.
    """
    ids = arcs.ids.drop_nulls()
    if ids.dtype.is_integer():
        ids = pl.concat([ids, *(yield from all_gather(ids.head(1), rank))])  # -1 depends on the least of all
    elif rank.count > 1:
        ids = yield from _gather_distinct(ids, arcs.name, rank)
    found = None
    if ids.dtype.is_integer() or rank.index == 0:
        found = _respelling(ids, arcs.name, options, listed, typed)
    founds = [one for one in (yield from all_gather(found, rank)) if one is not None]
    if not founds and not arcs.ids.has_nulls():
        return
    spelt = arcs.ids
    if founds:
        change = found or founds[0]
        spelt = spelt.cast(change.old.dtype).replace(change.old, change.new).cast(change.dtype)
        unknown = pl.concat([one.old.filter(one.new.is_null()) for one in founds]).unique().sort()
        if len(unknown):
            arcs.saw(placeholders=unknown.cast(pl.String).to_list())
        if change.merged:
            arcs.notes.append(
                f"Took {counted(change.merged, 'id')} for other spellings of the same accounts."
            )
        if change.new.count() and not options.fold_ids:
            arcs.saw(respelt=True)
    arcs.ids, (numbers,) = number_with_gaps([spelt], rank.threads)
    if arcs.of_nodes is not None:
        arcs.of_nodes = renumbered(arcs.of_nodes, numbers)
    numbers = np.append(numbers, UNKNOWN)
    arcs.listeners, arcs.speakers = (
        numbers.take(ends, mode="clip") for ends in (arcs.listeners, arcs.speakers)
    )


def without_unknown(arcs: Arcs, options: GraphOptions, rank: Rank) -> Collective[Arcs]:
    """The account at a link's other end stays, as one who posts to nobody or whom nobody hears."""
    if not (
        yield from total(
            max(ends.max(initial=0) for ends in (arcs.listeners, arcs.speakers)) == UNKNOWN, rank
        )
    ):
        return arcs
    known = arcs.has_both_ends
    count = yield from total(len(known) - known.sum(), rank)
    placeholders = arcs.choices.get("seen", {}).get("placeholders", [])
    what = f"{counted(count, 'link')} with a missing id" + "".join(f" or {one!r}" for one in placeholders[:5])
    is_all = count == (yield from total(len(known), rank))
    if options.drop_missing is False or (is_all and not options.drop_missing):
        raise InputError(
            f"{arcs.name} has {what}{', and no other' * is_all}. Set graph.drop_missing = true to leave "
            f"such links out. {placeholder_advice(options)}"
        )
    arcs.notes.append(f"Left out {what}.")
    arcs.choices["drop_missing"] = True
    return arcs.only(known)


def _gather_distinct(ids: pl.Series, name: str, rank: Rank) -> Collective[pl.Series]:
    """Every text id, once, on the first partition: what one means can depend on all the others."""
    owners = ids.hash() % rank.count
    ids = pl.concat((yield [ids.filter(owners == other) for other in range(rank.count)])).unique()
    count = yield from total(len(ids), rank)
    if rank.index == 0:
        fix = "Number the accounts with integers, or use machines with more memory."
        require_memory(_BYTES_PER_ID * count, f"Comparing the {count:,} text ids of {name}", fix)
    return pl.concat((yield [ids, *[ids.clear()] * (rank.count - 1)]))


def _respelling(
    ids: pl.Series, name: str, options: GraphOptions, listed: bool, typed: bool
) -> Respelling | None:
    new = resolve_ids(ids, options, name)
    differs = new.cast(ids.dtype).ne_missing(ids)
    if not differs.any():
        return None
    merged = 0 if ids.dtype.is_integer() else new.count() - new.drop_nulls().n_unique()
    if new.has_nulls():
        _check_placeholders(ids.filter(new.is_null()).sort(), new.drop_nulls(), name, options, listed)
    elif typed and not merged and not options.fold_ids:
        return None
    changes = pl.DataFrame({"old": ids, "new": new.cast(ids.dtype)}).filter(differs).unique()
    return Respelling(changes["old"], changes["new"], new.dtype, merged)


def _check_placeholders(
    unknown: pl.Series, others: pl.Series, name: str, options: GraphOptions, listed: bool
) -> None:
    """Ask about one that could be real: a declared node, -1, or NA among codes such as NZ."""
    if options.placeholders is not None or options.drop_missing is not None:
        return
    for text in unknown.cast(pl.String):
        letters = "[A-Z]" if text.isupper() else "[a-z]" if text.islower() else "[A-Za-z]"
        is_code = text.isalpha() and others.cast(pl.String).str.contains(f"^{letters}{{{len(text)}}}$").all()
        if listed or is_code or text == "-1":
            raise InputError(
                f"{name} has the id {text!r}, which often stands for an unknown account. Set "
                f"graph.drop_missing = true to leave it out with its links. {placeholder_advice(options)}"
            )
