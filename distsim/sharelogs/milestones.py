"""Each window's new stories: how well their comments' sentiment tells fake from real, and whether by chance."""

from dataclasses import replace

import numpy as np
import polars as pl

from distsim.progress import bar
from distsim.roughsets.approximation import Approximation
from distsim.roughsets.complexity import measure
from distsim.roughsets.model import Model
from distsim.roughsets.table import CLASS, COUNT, DecisionTable
from distsim.sharelogs.log import SCORES
from distsim.sharelogs.settings import DisorderSettings

_ENOUGH_AS_EXTREME = 20
_MARGIN = 1e-12

_CLASS = {"period": pl.UInt32, "label": pl.String, "topic": pl.String}
_SCHEMAS = {
    "milestones": _CLASS
    | {"stories": pl.Int64}
    | dict.fromkeys(("lower_size", "upper_size", "value"), pl.Float64),
    "milestone_parts": _CLASS
    | {"region": pl.String, "size": pl.Int64, "members": pl.Int64}
    | {f"at_{score}": pl.Float64 for score in SCORES},
    "contrasts": {"period": pl.UInt32}
    | dict.fromkeys(("fake_milestone", "real_milestone", "p_value"), pl.Float64),
}


def find_milestones(stories: pl.DataFrame, settings: DisorderSettings) -> dict[str, pl.DataFrame]:
    """milestones, milestone_parts and contrasts, from stories with period, label, topic and both scores."""
    model = Model.parse({"model": "nrs", "radius": settings.milestone_radius})
    topics = stories["topic"].unique().sort()
    topic = pl.col("topic").replace_strict(topics, range(len(topics)), return_dtype=pl.Int64)
    # A class is 2 * topic, plus 1 if fake.
    named = {"label": pl.lit(pl.Series(["real", "fake"])).gather(pl.col("class") % 2)}
    named["topic"] = pl.lit(topics).gather(pl.col("class") // 2)
    pieces = {name: [pl.DataFrame(schema=schema)] for name, schema in _SCHEMAS.items()}
    windows = stories.sort("period", "story").partition_by("period", as_dict=True)
    with bar("Testing milestones", len(windows), "windows") as progress:
        for (period,), window in windows.items():
            classes = (2 * topic + (pl.col("label") == "fake")).alias(CLASS)
            table = DecisionTable.from_counts(window.select(*SCORES, classes, pl.lit(1).alias(COUNT)))
            approximation = Approximation(table, model)
            complexity, parts, _ = measure(approximation)
            assert parts is not None
            fake, real = _values(approximation)
            random = np.random.default_rng([settings.seed, period])
            p_value = _p_value(approximation, fake - real, settings.shuffles, random)
            value = pl.col("lower_size") / pl.col("upper_size")
            found = {
                "milestones": complexity.with_columns(**named, stories="size", value=value),
                "milestone_parts": parts.with_columns(**named),
                "contrasts": pl.DataFrame(
                    {"fake_milestone": fake, "real_milestone": real, "p_value": p_value}
                ),
            }
            for name, frame in found.items():
                pieces[name].append(
                    frame.with_columns(period=pl.lit(period, pl.UInt32)).select(*_SCHEMAS[name])
                )
            progress.update()
    return {name: pl.concat(frames).fill_nan(None) for name, frames in pieces.items()}


def _values(approximation: Approximation) -> tuple[float, float]:
    """|lower| / |upper| of the fake and the real stories, summed over topics. NaN for a label that is absent."""
    table, sums = approximation.table, np.zeros((2, 2))
    for index, code in enumerate(table.classes):
        sums[code % 2] += [table.sizes[inside].sum() for inside in approximation.memberships(index)]
    real, fake = (lower / upper if upper else np.nan for lower, upper in sums)
    return fake, real


def _p_value(
    approximation: Approximation, contrast: float, shuffles: int, random: np.random.Generator
) -> float:
    """Twice the chance that labels shuffled within each topic give a contrast as far in this direction.

    Shuffling stops once enough were as extreme, which is Besag and Clifford's exact sequential test.
    """
    if np.isnan(contrast) or abs(contrast) <= _MARGIN:
        return np.nan if np.isnan(contrast) else 1.0
    table, as_extreme = approximation.table, 0
    topics = table.classes.to_numpy()[table.cell_classes] // 2
    by_topic = np.argsort(topics, kind="stable")
    for done in range(1, shuffles + 1):
        classes = np.empty_like(table.cell_classes)
        classes[by_topic] = table.cell_classes[np.argsort(topics + random.random(len(topics)) / 2)]
        fake, real = _values(Approximation(replace(table, cell_classes=classes), approximation.model))
        as_extreme += np.sign(contrast) * (fake - real) >= abs(contrast) - _MARGIN
        if as_extreme == _ENOUGH_AS_EXTREME:
            return min(1.0, 2 * as_extreme / done)
    return min(1.0, 2 * (as_extreme + 1) / (shuffles + 1))
