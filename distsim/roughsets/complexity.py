"""Each class's complexity (Def, IC and EC), with the parts or the memberships behind it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.parallel.executor import Executor
from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.metrics import MARGIN
from distsim.roughsets.neighbours import components
from distsim.roughsets.table import DecisionTable, numeric_columns

MEASURES = ("def", "ic", "ec")
_BINS = 20
_BLOCK = 1 << 15  # points at a time, so that the temporaries stay in the processor's cache


class Measured(NamedTuple):
    complexity: pl.DataFrame
    parts: pl.DataFrame | None
    distribution: pl.DataFrame | None


class _Region(NamedTuple):
    size: float
    entropy: float


def measure(approximation: Approximation) -> Measured:
    table, is_fuzzy = approximation.table, approximation.model.is_fuzzy
    classes = range(len(table.classes))
    of_class = _fuzzy_class if is_fuzzy else _crisp_class
    if len(table.points) < _BLOCK:  # threads would mostly wait for the interpreter
        found = [of_class(index, approximation) for index in classes]
    else:
        found = Executor().map(of_class, classes, approximation, "Measuring")
    (lower, ic), (boundary, ec) = np.array([regions for regions, _ in found]).transpose(1, 2, 0)
    upper = lower + boundary
    complexity = {
        "class": table.classes,
        "size": np.bincount(table.cell_classes, table.cell_sizes).astype(np.int64),
        "lower_size": lower,
        "boundary_size": boundary,
        "upper_size": upper,
        "def": pl.Series(boundary / np.where(upper, upper, np.nan), nan_to_null=True),
        "ic": ic,
        "ec": ec,
    }
    pieces = [piece for _, class_pieces in found for piece in class_pieces]
    details: dict[str, Any] = {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}
    details |= {name: details[name].astype(np.int64) for name in ("size", "members") if name in details}
    details["class"] = table.classes[details["class"]]
    if is_fuzzy:
        return Measured(pl.DataFrame(complexity), None, pl.DataFrame(details))
    details["region"] = pl.Series(["boundary", "core"])[details["region"].astype(np.uint32)]
    for column in table.points[details.pop("point")]:
        details.setdefault(f"at_{column.name}", column)
    return Measured(pl.DataFrame(complexity), pl.DataFrame(details), None)


def _crisp_class(index: int, approximation: Approximation) -> tuple[list[_Region], list[dict[str, Any]]]:
    table, regions, pieces = approximation.table, [], []
    members = table.members(index)
    for is_core, inside in zip((True, False), approximation.regions(index), strict=True):
        points = np.flatnonzero(inside)
        piece = {"size": table.sizes[points], "members": members[points], "point": points}
        if not approximation.model.is_binned:
            piece = _connect(approximation, **piece)
        sizes, count = piece["size"], len(piece["size"])
        shares = sizes / sizes.sum()
        regions.append(_Region(sizes.sum(), abs((shares * np.log10(shares)).sum())))
        pieces.append({"class": np.full(count, index), "region": np.full(count, is_core), **piece})
    return regions, pieces


def _connect(
    approximation: Approximation, size: np.ndarray, members: np.ndarray, point: np.ndarray
) -> dict[str, np.ndarray]:
    """A region's points merged into connected parts, each placed at its centre of mass."""
    space, points = approximation.space, approximation.table.points
    labels = components(space._replace(coordinates=space.coordinates[point]))
    sizes = np.bincount(labels, size).astype(float)
    sample = np.empty(len(sizes), np.intp)
    sample[labels] = point
    centres = {
        f"at_{name}": np.bincount(labels, size * points[name].gather(point).cast(pl.Float64).to_numpy())
        / sizes
        for name in numeric_columns(points.schema)
    }
    return {"size": sizes, "members": np.bincount(labels, members), "point": sample, **centres}


def _fuzzy_class(index: int, approximation: Approximation) -> tuple[list[_Region], list[dict[str, Any]]]:
    all_sizes = approximation.table.sizes
    sums, histogram = np.zeros((2, 3)), np.zeros(_BINS * _BINS)
    for first in range(0, len(all_sizes), _BLOCK):
        block = slice(first, first + _BLOCK)
        sizes, memberships = all_sizes[block], approximation.regions(index, block)
        sums += [_fuzzy_sums(region, sizes) for region in memberships]
        core, boundary = ((region * (_BINS - MARGIN)).astype(np.int32) for region in memberships)
        histogram += np.bincount(core * _BINS + boundary, sizes, len(histogram))
    over_all = approximation.model.entropy == "all"
    regions = [
        _Region(size, entropy / (all_sizes.sum() if over_all else partial or 1))
        for size, entropy, partial in sums
    ]
    bins = np.flatnonzero(histogram)
    centres = {"core": (bins // _BINS + 0.5) / _BINS, "boundary": (bins % _BINS + 0.5) / _BINS}
    return regions, [{"class": np.full(len(bins), index), **centres, "size": histogram[bins]}]


def _fuzzy_sums(memberships: np.ndarray, sizes: np.ndarray) -> tuple[float, float, float]:
    """A fuzzy set's size, its summed entropy, and how many rows are partly in it."""
    size = (memberships * sizes).sum()
    is_partial = (memberships > MARGIN) & (memberships < 1 - MARGIN)
    inside, sizes = memberships[is_partial], sizes[is_partial]
    outside = 1 - inside
    entropy = -((inside * np.log(inside) + outside * np.log(outside)) * sizes).sum() / np.log(10)
    return size, entropy, sizes.sum()


def shuffled_baseline(approximation: Approximation, shuffles: int, seed: int) -> pl.DataFrame:
    """Each class's mean measures when the same labels are dealt to the rows at random."""
    if approximation.table.sizes.sum() >= 1e9:
        raise InputError("Labels can be shuffled among fewer than a billion rows. Leave out --shuffles.")
    measures = []
    with bar("Shuffling labels", shuffles, "shuffles") as progress:
        for table in _dealt(approximation.table, shuffles, np.random.default_rng(seed)):
            complexity = measure(Approximation(table, approximation.model)).complexity
            measures.append(complexity.select(pl.col(MEASURES).name.suffix("_shuffled")))
            progress.update()
    means = np.ma.masked_invalid([frame.to_numpy() for frame in measures]).mean(axis=0).filled(np.nan)
    return pl.DataFrame(means, measures[0].columns, orient="row").fill_nan(None)


def _dealt(table: DecisionTable, shuffles: int, random: np.random.Generator) -> Iterator[DecisionTable]:
    totals = np.bincount(table.cell_classes, table.cell_sizes).astype(np.int64)
    for _ in range(shuffles):
        left, cells = table.sizes.astype(np.int64), []
        for index, total in enumerate(totals):
            dealt = random.multivariate_hypergeometric(left, total)
            left -= dealt
            points = np.flatnonzero(dealt)
            cells.append((points, np.full(len(points), index), dealt[points].astype(float)))
        points, classes, sizes = map(np.concatenate, zip(*cells, strict=True))
        yield replace(table, cell_points=points, cell_classes=classes, cell_sizes=sizes)


def blind_spot(approximation: Approximation) -> str | None:
    """Why this model can tell little about this table, if so, and what to try instead."""
    table, model = approximation.table, approximation.model
    rows = table.sizes.sum()
    if len(table.classes) == 1:
        return "All rows are of one class, so there is nothing to tell apart."
    if model.is_binned and table.sizes.max() > 0.9 * rows:
        fix = "quantile binning, your own cuts" if model.binning == "width" else "more levels"
        return f"One block holds over 90% of the rows, so the model tells little. Try {fix} or frs."
    if model.is_fuzzy and table.sizes[approximation.to_rival >= 1].sum() > rows / 2:
        fix = "fewer conditions or the min t-norm" if model.t_norm == "lukasiewicz" else "fewer conditions"
        return (
            "Most rows are at the distance cap from every other class, which can happen with random labels "
            f"too, so Def tells little. Try {fix}."
        )
    return None
