"""`distsim coordination`."""

from typing import Annotated, Any

import typer

import distsim
from distsim.cli.logs import LOG_OPTIONS, log_keywords
from distsim.cli.options import Address, Out
from distsim.cli.reading import with_options


@with_options(LOG_OPTIONS)
def coordination(
    events: Annotated[
        str, typer.Argument(metavar="LOG", help="The log: user_id, timestamp, and what was shared.")
    ],
    out: Out,
    within: Annotated[
        str, typer.Option(metavar="60s", help="How close in time two shares are to be together.")
    ] = "60s",
    objects: Annotated[
        list[str] | None,
        typer.Option(
            "--object", metavar="COLUMN", help="What is shared, such as URLs. Repeat it. Default: news_id."
        ),
    ] = None,
    address: Address = None,
    **reading: Any,
) -> None:
    """Find rings of accounts that share the same things at the same moments, beyond chance."""
    keywords = log_keywords(reading)
    print(distsim.coordination(events, within=within, objects=objects, out=out, address=address, **keywords))
