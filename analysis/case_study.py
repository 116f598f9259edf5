"""The rough-set case study of Gaeta, Loia, Lomasto and Orciuoli, on any share log.

    python analysis/case_study.py [LOG] [--every 3mo] [--min-users 3] [--min-stories 3] [--out DIR]

Writes the analysis with its report page, and case_study.md: the paper's tables for this log, then two checks
on the verdicts. Without a log, it uses the synthetic example.
"""

import argparse
from importlib.resources import files
from pathlib import Path

import polars as pl

import distsim
from distsim.cli.approximate import pairs

RADII = (0.045, 0.09, 0.18)


def section(title: str, table: pl.DataFrame) -> str:
    layout = {
        "tbl_formatting": "MARKDOWN",
        "tbl_hide_column_data_types": True,
        "tbl_hide_dataframe_shape": True,
    }
    with pl.Config(
        **layout, tbl_rows=-1, tbl_cols=-1, tbl_width_chars=-1, float_precision=3, fmt_str_lengths=200
    ):
        return f"## {title}\n\n{table.with_columns(pl.col(pl.Datetime).dt.strftime('%Y-%m-%d %H:%M'))}"


def by_window(verdicts: pl.DataFrame) -> pl.DataFrame:
    is_decided = pl.col("verdict") != "inconclusive"
    return verdicts.group_by("start", "end", maintain_order=True).agg(
        pl.col("fake_milestone", "real_milestone", "p_value").first(),
        verdict=pl.col("verdict").filter(is_decided).first().fill_null("inconclusive"),
        agreeing=pl.format("{} of {}", is_decided.sum(), pl.len()),
        headline=pl.col("headline").any(),
    )


def by_radius(log: str, options: dict) -> pl.DataFrame:
    """Do the verdicts depend on how near in sentiment two similar stories must be?"""
    runs = {radius: distsim.disorder(log, **options, milestone_radius=radius) for radius in RADII}
    return pl.concat(
        by_window(run.verdicts).select(pl.lit(r).alias("radius"), pl.all()) for r, run in runs.items()
    )


def with_random_labels(log: str, options: dict, stories: pl.DataFrame, times: int) -> pl.DataFrame:
    """How often does the rule speak, and how often beyond chance, when the labels mean nothing?"""
    options = options | {
        "columns": (options["columns"] or {}) | {"label": "random_label"},
        "drop_missing": True,
    }
    runs = []
    for seed in range(times):
        dealt = stories.select("news_id", random_label=pl.col("label").shuffle(seed))
        runs.append(by_window(distsim.disorder(log, **options, stories=dealt, seed=seed).verdicts))
    tested = pl.concat(runs).drop_nulls("p_value")
    return tested.select(
        windows_tested=pl.len(),
        share_with_a_verdict=(pl.col("verdict") != "inconclusive").mean(),
        share_beyond_chance=((pl.col("verdict") != "inconclusive") & (pl.col("p_value") < 0.05)).mean(),
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("log", nargs="?", default=str(files("distsim") / "examples" / "shares.csv"))
    parser.add_argument("--every", default="3mo")
    parser.add_argument("--min-users", type=int, default=3)
    parser.add_argument("--min-stories", type=int, default=3)
    parser.add_argument("--column", action="append", metavar="ROLE=NAME")
    parser.add_argument("--label", action="append", metavar="VALUE=MEANING")
    parser.add_argument("--relabellings", type=int, default=20, help="runs with random labels")
    parser.add_argument("--out", type=Path, default=Path("results/case_study"))
    given = parser.parse_args()
    options = {"every": given.every, "min_users": given.min_users, "min_stories": given.min_stories}
    options["filter"] = "whole-log"
    options["columns"] = pairs(given.column, "--column", "user_id=author")
    options["labels"] = pairs(given.label, "--label", "false=fake")

    result = distsim.disorder(given.log, **options, out=given.out / "disorder")
    distsim.report(given.out / "disorder")
    moved = result.movement.filter(
        pl.col("from") != pl.col("to"), pl.col("from") != "absent", model="rs:levels=4"
    )
    sections = [
        f"# Case study\n\n{result.summary['finding']}",
        section("Left out", result.left_out),
        section(
            "Complexity",
            result.complexity.select("model", "group", "instant", "def", "ic", "ec").sort(pl.all()),
        ),
        section("Users who changed region, under rs with 4 levels", moved.drop("model")),
    ]
    if result.summary["sentiment"]:
        control = with_random_labels(given.log, options, result.stories, given.relabellings)
        sections += [
            section("Milestones", result.milestones),
            section(
                "Verdicts, at the paper's radius and at half and twice that", by_radius(given.log, options)
            ),
            section(f"The same log under {given.relabellings} random labellings", control),
        ]
    (page := given.out / "case_study.md").write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    print(f"{result}\nWrote {page}")


if __name__ == "__main__":
    try:
        main()
    except distsim.InputError as error:
        raise SystemExit(f"error: {error}") from None
