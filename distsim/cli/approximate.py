"""`distsim approximate`."""

from typing import Annotated, Any

import typer

import distsim
from distsim.cli.options import Address, Out
from distsim.cli.reading import READING_OPTIONS, pairs, with_options

Seed = Annotated[int, typer.Option(help="Seed of the random draws.")]
Nominal = Annotated[
    str | None, typer.Option(metavar="A,B", help="Columns whose numbers, amounts or dates are categories.")
]
Numeric = Annotated[str | None, typer.Option(metavar="A,B", help="Columns that must be read as numbers.")]
DropMissing = Annotated[
    bool,
    typer.Option("--drop-missing", help="Leave out and count rows with missing values, instead of stopping."),
]


@with_options(READING_OPTIONS)
def approximate(
    table: Annotated[str, typer.Argument(help="A table's file, a glob, a folder or a URL.")],
    decision: Annotated[str, typer.Option(metavar="COLUMN", help="The column of classes.")],
    out: Out,
    conditions: Annotated[str | None, typer.Option(metavar="A,B", help="Default: all other columns.")] = None,
    model: Annotated[str, typer.Option(help="rs, prs, nrs, frs or fvprs.")] = "rs",
    levels: Annotated[
        int | None, typer.Option(help="rs, prs: levels of a numeric column. Default: 6.")
    ] = None,
    binning: Annotated[str | None, typer.Option(help="rs, prs: width (the default) or quantile.")] = None,
    cuts: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN=A,B", help="Your own cuts of the decision or (rs, prs) a condition."),
    ] = None,
    alpha: Annotated[float | None, typer.Option(help="Default: 0.7 for prs, 0.05 for fvprs.")] = None,
    beta: Annotated[float | None, typer.Option(help="prs. Default: 0.3.")] = None,
    radius: Annotated[float | None, typer.Option(help="nrs: how far apart neighbours may be.")] = None,
    scale: Annotated[bool, typer.Option("--scale", help="nrs: scale each column to a range of 1.")] = False,
    t_norm: Annotated[str | None, typer.Option(help="frs, fvprs: lukasiewicz (the default) or min.")] = None,
    entropy: Annotated[
        str | None, typer.Option(help="frs, fvprs: average over all rows (the default) or partial members.")
    ] = None,
    nominal: Nominal = None,
    numeric: Numeric = None,
    count: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How many rows each row stands for.")
    ] = None,
    id: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="An id (or A+B), copied to the memberships.")
    ] = None,
    drop_missing: DropMissing = False,
    memberships: Annotated[bool, typer.Option("--memberships", help="Write each row's memberships.")] = False,
    reduct: Annotated[bool, typer.Option("--reduct", help="Rank the conditions and find a reduct.")] = False,
    rules: Annotated[bool, typer.Option("--rules", help="Induce certain and possible rules.")] = False,
    max_rules: Annotated[int, typer.Option(help="The most rules of each kind for a class.")] = 100,
    shuffles: Annotated[int, typer.Option(help="Also measure under this many shuffles of the labels.")] = 0,
    seed: Seed = 1,
    address: Address = None,
    **reading: Any,
) -> None:
    """Measure how well a table's columns define each of its classes, with rough sets."""
    options = dict(locals())
    options |= options.pop("reading")
    if own_cuts := pairs(cuts, "--cuts", "followers=100,1000"):
        options["cuts"] = {name: values.split(",") for name, values in own_cuts.items()}
    print(distsim.approximate(**options))
