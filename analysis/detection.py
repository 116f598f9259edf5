"""How soon and how reliably the test of change, and each rough-set model, notice a known campaign.

python analysis/detection.py [--replicates N] [--out DIR]
"""

import argparse
from datetime import timedelta
from pathlib import Path

import polars as pl

import distsim
from distsim.engine.results.shares import FIRST_DAY
from distsim.progress import bar

WINDOW, START, TICKS = 5, 41, 70
SIZES = (0.01, 0.03, 0.1)
FALSE_ALARMS = 0.05
BACKGROUND = {
    "ticks": TICKS,
    "graph": {"kind": "barabasi-albert", "nodes": 2000},
    "conspirators": {"fraction": 0.05},
    "bots": {"fraction": 0.05},
    "shares": {"stories": 10, "reach": 0.03},
}
ALL_INSTANTS = [FIRST_DAY + timedelta(days=day) for day in range(0, TICKS + 1, WINDOW)]
INSTANTS = ALL_INSTANTS[START // WINDOW :]
VERDICT, CHANGE = "The paper's verdict, at p < 0.05", "The test of change"


def readings(size: float, seed: int) -> pl.DataFrame:
    """For each window from the start on: what each detector reads, as (detector, dial, day, value)."""
    shares = distsim.simulate(
        BACKGROUND | {"seed": seed, "campaigns.new": {"fraction": size, "start": START}}
    ).shares
    analysis = distsim.disorder(shares.drop("tick"), at=INSTANTS)
    day = (pl.col("instant") - INSTANTS[0]).dt.total_days()
    changes = (
        analysis.complexity.unpivot(["def", "ic", "ec"], index=["instant", "model", "group"])
        .select(detector="model", dial=pl.format("{} {}", "group", "variable"), day=day, value="value")
        .with_columns(pl.col("value").diff().over("detector", "dial", order_by="day"))
    )
    fake = shares.filter(pl.col("tick") >= START, label="fake")
    counts = fake.group_by(day=((pl.col("tick") - START) // WINDOW + 1) * WINDOW).agg(
        pl.len().alias("Counting fake shares"),
        (pl.len() / pl.col("news_id").n_unique()).alias("Counting shares per fake story"),
    )
    verdicts = (
        analysis.verdicts.rename({"end": "instant"})
        .group_by(day=day)
        .agg(((pl.col("p_value") < 0.05) & (pl.col("verdict") == "increases")).any().alias(VERDICT))
    )
    # The test learns what is usual from the log itself, so it gets windows from the log's start.
    tested = distsim.disorder(shares.drop("tick"), at=ALL_INSTANTS, models="rs", sentiment=False).changes
    tested = tested.rename({"end": "instant"}).select(
        (pl.col("change") == "increases").alias(CHANGE), day=day
    )
    simple = [
        table.unpivot(index="day", variable_name="detector").with_columns(
            pl.col("value").cast(pl.Float64), dial=pl.lit("")
        )
        for table in (counts, verdicts, tested)
    ]
    return (
        pl.concat([changes, *simple], how="diagonal_relaxed")
        .filter(pl.col("day") > 0)
        .with_columns(size=size, seed=seed)
    )


def alarms(calibration: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    """The day of each trial's first alarm, or null.

    A detector sounds when any of its dials lies further from its usual value for that window, in standard
    deviations, than happens in all but 5% of the calibration runs.
    """
    keys = ["detector", "dial", "day"]
    usual = calibration.group_by(keys).agg(mean=pl.mean("value"), spread=pl.std("value"))
    distance = ((pl.col("value") - pl.col("mean")).abs() / (pl.col("spread") + 1e-9)).alias("distance")
    extremes = calibration.join(usual, on=keys).group_by("detector", "seed").agg(distance.max())
    limits = extremes.group_by("detector").agg(limit=pl.col("distance").quantile(1 - FALSE_ALARMS, "higher"))
    sounds = (
        pl.when(pl.col("detector").is_in([VERDICT, CHANGE]))
        .then(pl.col("value") > 0)
        .otherwise(distance > pl.col("limit"))
    )
    scored = trials.join(usual, on=keys).join(limits, on="detector")
    return scored.group_by("detector", "size", "seed").agg(day=pl.col("day").filter(sounds).min())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--out", type=Path, default=Path("results/detection"))
    options = parser.parse_args()
    count = options.replicates
    runs = [(0.0, seed) for seed in range(count, 3 * count)]
    runs += [(size, seed) for size in (0.0, *SIZES) for seed in range(count)]
    tables = []
    with bar("Simulating and measuring", len(runs), "runs") as progress:
        for size, seed in runs:
            tables.append(readings(size, seed))
            progress.update()
    everything = pl.concat(tables)
    first = alarms(everything.filter(pl.col("seed") >= count), everything.filter(pl.col("seed") < count))
    summary = first.group_by("detector", "size").agg(
        noticed=pl.col("day").is_not_null().mean(), median_day=pl.median("day")
    )
    options.out.mkdir(parents=True, exist_ok=True)
    everything.write_parquet(options.out / "readings.parquet")
    summary.sort("detector", "size").write_csv(options.out / "summary.csv")

    print("| Detector | False alarms |", " | ".join(f"{size:.0%} campaign" for size in SIZES), "|")
    for (detector,), rows in summary.sort("detector", "size").group_by("detector", maintain_order=True):
        cells = [
            f"{noticed:.0%}" + (f", day {day:g}" if size and day else "")
            for size, noticed, day in rows.select("size", "noticed", "median_day").iter_rows()
        ]
        print("|", " | ".join([detector, *cells]), "|")


if __name__ == "__main__":
    main()
