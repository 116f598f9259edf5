"""`distsim report`."""

from typing import Annotated

import typer

import distsim


def report(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The result folder of any other command.")],
    out: Annotated[
        str | None, typer.Option(metavar="DIR", help="Write there instead of into the result folder.")
    ] = None,
    figures: Annotated[str | None, typer.Option(metavar="png|svg|pdf", help="Also save each figure.")] = None,
    csv: Annotated[bool, typer.Option("--csv", help="Also export each table as CSV.")] = False,
    show_ids: Annotated[bool, typer.Option("--show-ids", help="Name accounts, and not stand-ins.")] = False,
) -> None:
    """Write report.html: one self-contained page with a result's finding, figures and settings."""
    print(distsim.report(folder, out=out, figures=figures, csv=csv, show_ids=show_ids))
