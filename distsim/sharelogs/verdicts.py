"""Whether information disorder grew in each window, by the paper's rule, and that in plain words."""

import polars as pl

from distsim.progress import moment
from distsim.roughsets.complexity import MEASURES
from distsim.roughsets.metrics import MARGIN

SIGNIFICANT = 0.05
NEEDS_SENTIMENT = "a verdict needs polarity and subjectivity columns, or comment text"


def decide(
    complexity: pl.DataFrame,
    contrasts: pl.DataFrame,
    windows: pl.DataFrame,
    tested: pl.DataFrame,
    has_sentiment: bool,
) -> pl.DataFrame:
    """A verdict for each window, model and group. `tested` is the table of changes."""
    cases = complexity.select("model", "group").unique(maintain_order=True)
    cases = cases.sort(pl.int_range(pl.len()).min().over("model"), "group")
    table = windows.join(cases, how="cross", maintain_order="left_right")
    for side in ("start", "end"):
        measured = complexity.select(
            "model", "group", pl.col(MEASURES).name.suffix(f"_{side}"), **{side: "instant"}
        )
        table = table.join(measured, on=[side, "model", "group"], how="left", maintain_order="left")
    table = table.join(_adjusted(contrasts), on="period", how="left", maintain_order="left")
    table = table.join(tested.select("period", "change"), on="period", maintain_order="left")
    changes = {f"{name}_change": pl.col(f"{name}_end") - pl.col(f"{name}_start") for name in MEASURES}
    contrast = pl.col("fake_milestone") - pl.col("real_milestone")
    obstacles = {
        NEEDS_SENTIMENT: pl.lit(not has_sentiment),
        "the group is not measured at both ends of the window": changes["def_change"].is_null(),
        "Def and IC did not both fall": (changes["def_change"] > -MARGIN) | (changes["ic_change"] > -MARGIN),
        "the window lacks new fake or new real stories with comments": contrast.is_null(),
        "fake and real stories are characterised equally well": contrast.abs() <= MARGIN,
    }
    obstacle = pl.coalesce(pl.when(applies).then(pl.lit(words)) for words, applies in obstacles.items())
    is_decided = obstacle.is_null()
    winner, direction = (
        pl.when(contrast > 0).then(pl.lit(if_fake)).otherwise(pl.lit(if_real))
        for if_fake, if_real in (("fake", "real"), ("increases", "decreases"))
    )
    return table.select(
        *("start", "end", "model", "group"),
        *(change.alias(name) for name, change in changes.items()),
        *("fake_milestone", "real_milestone"),
        pl.when(is_decided).then(direction).otherwise(pl.lit("inconclusive")).alias("verdict"),
        *("p_value", "p_adjusted"),
        (is_decided & (pl.col("p_value") < SIGNIFICANT) & (pl.col("change") == direction)).alias("headline"),
        obstacle.fill_null(
            pl.format("Def and IC fell, and {} stories are better characterised", winner)
        ).alias("reason"),
    )


def _adjusted(contrasts: pl.DataFrame) -> pl.DataFrame:
    """With Holm's correction for the number of windows tested."""
    p_value = pl.col("p_value")
    stepped = (p_value * (p_value.count() - pl.int_range(pl.len()))).cum_max().clip(upper_bound=1)
    return contrasts.sort("p_value", nulls_last=True).with_columns(p_adjusted=stepped)


def describe_window(verdicts: pl.DataFrame) -> str:
    """One window's verdicts, with where the models and groups disagree."""
    first, decided = verdicts.row(0, named=True), verdicts.filter(pl.col("verdict") != "inconclusive")
    span = f"{moment(first['start'])} to {moment(first['end'])}"
    if decided.is_empty():
        return f"{span}: inconclusive ({'; '.join(verdicts['reason'].unique(maintain_order=True))})."
    verdict = decided["verdict"][0]
    doubt = "chance could too" if first["p_value"] >= SIGNIFICANT else "the test of change does not agree"
    claim = f"the rule says '{verdict}'" + f", but {doubt}" * (not decided["headline"][0])
    by_group = decided.group_by("group", maintain_order=True).agg(pl.col("model").str.join(", "))
    where = "; ".join(f"{group!r} under {models}" for group, models in by_group.head(4).rows())
    rest = " The rest are inconclusive." * (len(decided) < len(verdicts))
    return (
        f"{span}: {claim} (p = {first['p_value']:.2g}; milestones: fake {first['fake_milestone']:.2f}, "
        f"real {first['real_milestone']:.2f}).\n    Def and IC fell in {len(decided)} of {len(verdicts)} "
        f"cases: {where}{'; …' * (len(by_group) > 4)}.{rest}"
    )
