"""The groups' complexity at each instant under each model, and who moved between their regions."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.complexity import blind_spot, measure
from distsim.roughsets.cuts import Cuts, cuts_table, find_cuts, levels
from distsim.roughsets.model import RoughModel
from distsim.roughsets.table import CLASS, COUNT, DecisionTable
from distsim.sharelogs.histories import Histories
from distsim.sharelogs.movement import Cores, Standing, flows, standing
from distsim.tables.rows import Rows

_Piece = tuple[int, str | None, pl.DataFrame]
"""A period, a model and what was found for them."""


def follow_groups(
    histories: Histories,
    models: dict[str, RoughModel],
    instants: pl.Series,
    watched: pl.DataFrame,
    keep_silent: bool,
    address: str | None,
) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """The tables instants, user_counts, complexity, parts, distribution, cuts, movement and cores, and notes.

    `cores` has where each `user` of `watched` stood at the two ends of its `period`.
    """
    states = histories.states
    is_counted = (states["n_fake"] + states["n_real"] > 0).to_numpy() | keep_silent
    groups = states[CLASS].unique().sort()
    pieces: dict[str, list[_Piece]] = defaultdict(list)
    census, moves = [], []
    blind_spots: dict[str, Counter[str]] = defaultdict(Counter)
    earlier: dict[str, Standing] = {}
    nobody = standing(None, np.arange(0), len(states), groups)
    cores = Cores(histories, watched, groups)
    with bar("Measuring instants", len(instants), "instants") as progress:
        for period, step in enumerate(histories.steps()):
            live = np.flatnonzero(step.occupancy * is_counted)
            counts = states[live].with_columns(pl.Series(COUNT, step.occupancy[live].astype(np.int64)))
            census.append(counts[COUNT].sum())
            pieces["user_counts"].append((period, None, counts.rename({COUNT: "users"})))
            now = dict.fromkeys(models, nobody)
            for name, table, cuts in _tables(counts, models) if len(live) else ():
                approximation = Approximation(table, models[name], address)
                found = measure(approximation)._asdict() | {
                    "cuts": None if cuts is None else cuts_table(cuts)
                }
                for kind, frame in found.items():
                    if frame is not None:
                        pieces[kind].append((period, name, frame))
                if warning := blind_spot(approximation):
                    blind_spots[warning][name] += 1
                now[name] = standing(approximation, live, len(states), groups)
            moves += [
                (period, name, *flow) for name in earlier for flow in flows(step, earlier[name], now[name])
            ]
            cores.note(period, earlier, now)
            earlier = now
            progress.update()

    tables = {kind: _stacked(frames, instants) for kind, frames in pieces.items()}
    tables["instants"] = instants.to_frame().with_columns(users=pl.Series(census))
    tables["cores"] = cores.table()
    schema = {"period": pl.UInt32, "model": pl.String, "group": pl.UInt32, "from": pl.String, "to": pl.String}
    movement = pl.DataFrame(moves, schema | {"users": pl.Float64}, orient="row")
    tables["movement"] = movement.with_columns(group=groups.gather(movement["group"]))
    notes = [
        f"Under {', '.join(times)}, at {'up to ' * (len(set(times.values())) > 1)}{max(times.values())} of "
        f"{len(instants)} instants: {warning}"
        for warning, times in blind_spots.items()
    ]
    return tables, notes


def _stacked(pieces: list[_Piece], instants: pl.Series) -> pl.DataFrame:
    """One table, with each piece's instant and model in front."""
    periods, models, frames = zip(*pieces, strict=True)
    origins = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    labels = pl.DataFrame({"instant": instants.gather(list(periods)), "model": models})[origins]
    table = (labels if models[0] else labels.drop("model")).hstack(pl.concat(frames, how="vertical_relaxed"))
    return table.rename({CLASS if CLASS in table.columns else "class": "group"}, strict=False)


def _tables(
    counts: pl.DataFrame, models: dict[str, RoughModel]
) -> Iterator[tuple[str, DecisionTable, Cuts | None]]:
    """Each model's view of the users. Models that bin alike, or not at all, share one."""
    views: dict[tuple[int, str] | None, tuple[DecisionTable, Cuts | None]] = {}
    for name, model in models.items():
        binning = (model.levels, model.binning) if model.is_binned else None
        if binning not in views:
            cuts = find_cuts(Rows([counts.lazy()]), model) if binning else None
            views[binning] = DecisionTable.from_counts(counts.with_columns(levels(cuts or {}))), cuts
        yield name, *views[binning]
