"""The groups' complexity at each instant under each model, and who moved between their regions."""

from collections import Counter, defaultdict

import numpy as np
import polars as pl

from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.complexity import blind_spot, measure
from distsim.roughsets.cuts import cuts_table, find_cuts, levels
from distsim.roughsets.model import Model
from distsim.roughsets.table import CLASS, COUNT, DecisionTable
from distsim.roughsets.work import Rows
from distsim.sharelogs.histories import Histories, Step

_REGIONS = ("core", "boundary", "outside", "absent")
_NEGLIGIBLE = 1e-9

_Regions = tuple[np.ndarray, np.ndarray]
"""The states that have users, and by group their memberships in the core and the boundary."""
_Piece = tuple[int, str | None, pl.DataFrame]
"""A period, a model and what was found for them."""


def follow_groups(
    histories: Histories,
    models: dict[str, Model],
    instants: pl.Series,
    keep_silent: bool,
    address: str | None,
) -> tuple[dict[str, pl.DataFrame], list[str]]:
    """The tables instants, user_counts, complexity, parts, distribution, cuts and movement, and any notes."""
    states = histories.states
    is_counted = (states["n_fake"] + states["n_real"] > 0).to_numpy() | keep_silent
    groups = states[CLASS].unique().sort()
    pieces: dict[str, list[_Piece]] = defaultdict(list)
    census, flows = [], []
    blind_spots: dict[str, Counter[str]] = defaultdict(Counter)
    earlier: dict[str, _Regions] = {}
    with bar("Measuring instants", len(instants), "instants") as progress:
        for period, step in enumerate(histories.steps()):
            live = np.flatnonzero(step.occupancy * is_counted)
            counts = states[live].with_columns(pl.Series(COUNT, step.occupancy[live].astype(np.int64)))
            census.append((counts[COUNT].sum(), int(step.occupancy[~is_counted].sum())))
            pieces["user_counts"].append((period, None, counts.rename({COUNT: "users"})))
            plain = DecisionTable.from_counts(counts) if len(live) else None
            for name, model in models.items():
                regions = np.zeros((len(groups), 2, len(live)))
                if plain is not None:
                    table = plain
                    if model.is_binned:
                        cuts = find_cuts(Rows([counts.lazy()]), model)
                        table = DecisionTable.from_counts(counts.with_columns(levels(cuts)))
                        pieces["cuts"].append((period, name, cuts_table(cuts)))
                    approximation = Approximation(table, model, address)
                    for kind, found in measure(approximation)._asdict().items():
                        if found is not None:
                            pieces[kind].append((period, name, found))
                    if warning := blind_spot(approximation):
                        blind_spots[warning][name] += 1
                    for index, group in enumerate(groups.search_sorted(table.classes)):
                        regions[group] = np.take(approximation.regions(index), table.cell_points, axis=1)
                if period:
                    moved = _movement(step, earlier[name], (live, regions))
                    flows += [(period, name, *flow) for flow in moved]
                earlier[name] = live, regions
            progress.update()

    tables = {kind: _stacked(frames, instants) for kind, frames in pieces.items()}
    tables["instants"] = pl.DataFrame(census, ["users", "silent_users"], orient="row").insert_column(
        0, instants
    )
    schema = {"period": pl.UInt32, "model": pl.String, "group": pl.UInt32, "from": pl.String, "to": pl.String}
    movement = pl.DataFrame(flows, schema | {"users": pl.Float64}, orient="row")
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


def _movement(step: Step, earlier: _Regions, now: _Regions) -> list[tuple[int, str, str, float]]:
    """For each group, the membership that went from each region to each other, or stayed.

    What a user loses in some regions is shared among those that gain. Of three regions, only one loses or
    only one gains, so there is no other way to share it.
    """
    flows = []
    for group in range(len(now[1])):
        before, after = (
            _memberships(states, live, regions[group], len(step.occupancy))
            for states, (live, regions) in ((step.before, earlier), (step.after, now))
        )
        stays = np.minimum(before, after)
        losses, gains = before - stays, after - stays
        weights = step.users / np.maximum(losses.sum(axis=0), np.finfo(float).eps)
        matrix = np.einsum("ai,bi->ab", losses * weights, gains) + np.diag((stays * step.users).sum(axis=1))
        sources, targets = np.nonzero(matrix[:, :-1] > _NEGLIGIBLE)
        flows += [
            (group, _REGIONS[a], _REGIONS[b], matrix[a, b]) for a, b in zip(sources, targets, strict=True)
        ]
    return flows


def _memberships(states: np.ndarray, live: np.ndarray, regions: np.ndarray, state_count: int) -> np.ndarray:
    """By region, the memberships of users in the given states."""
    by_live_state = np.vstack([regions, 1 - regions.sum(axis=0), np.zeros(len(live))])
    positions = np.full(state_count, len(live))
    positions[live] = np.arange(len(live))
    return np.hstack([by_live_state, [[0], [0], [0], [1]]]).take(positions[states], axis=1)
