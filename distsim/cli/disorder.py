"""`distsim disorder`."""

from typing import Annotated, Any

import typer

import distsim
from distsim.cli.approximate import Nominal, Numeric, Seed
from distsim.cli.logs import LABEL_OPTIONS, log_keywords
from distsim.cli.options import Address, Out
from distsim.cli.reading import with_options
from distsim.cli.sentiment import SENTIMENT_OPTIONS


@with_options(LABEL_OPTIONS | SENTIMENT_OPTIONS)
def disorder(
    events: Annotated[
        str, typer.Argument(help="The log: user_id, news_id, timestamp, label, and any sentiment.")
    ],
    out: Out,
    every: Annotated[str | None, typer.Option(metavar="3mo", help="The length of the windows.")] = None,
    at: Annotated[
        str | None, typer.Option(metavar="DATE,DATE", help="The instants, instead of --every.")
    ] = None,
    models: Annotated[
        list[str] | None,
        typer.Option("--model", help="Such as frs or rs:levels=4. Repeat it. Default: the paper's six."),
    ] = None,
    stories: Annotated[
        str | None, typer.Option(metavar="TABLE", help="The stories' labels and topics.")
    ] = None,
    domains: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Labels for the stories of whole sites.")
    ] = None,
    users: Annotated[
        str | None, typer.Option(metavar="TABLE", help="The users' group and attributes.")
    ] = None,
    filter: Annotated[
        str,
        typer.Option(
            metavar="past|whole-log",
            help="Apply the next two to the log up to each instant, or to all of it.",
        ),
    ] = "past",
    min_users: Annotated[int, typer.Option(help="Keep stories that this many users shared.")] = 3,
    min_stories: Annotated[int, typer.Option(help="Keep users who shared this many stories.")] = 3,
    balance: Annotated[
        bool, typer.Option("--balance", help="Keep as many fake stories as real ones.")
    ] = False,
    keep_silent: Annotated[
        bool, typer.Option("--keep-silent", help="Count users from the start, before their first share.")
    ] = False,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Your own groups. Default: mostly fake, or real.")
    ] = None,
    attributes: Annotated[
        str | None, typer.Option(metavar="A,B", help="More columns that describe users.")
    ] = None,
    nominal: Nominal = None,
    numeric: Numeric = None,
    user_tables: Annotated[
        bool, typer.Option("--user-tables", help="Write each user's counts at each instant.")
    ] = False,
    rank_after: Annotated[
        int | None, typer.Option(metavar="N", help="Score each unlabelled story as of its Nth share.")
    ] = None,
    milestone_radius: Annotated[
        float, typer.Option(help="How near in sentiment similar stories are.")
    ] = 0.09,
    shuffles: Annotated[int, typer.Option(help="The most label shuffles behind a p-value.")] = 999,
    seed: Seed = 1,
    address: Address = None,
    **reading: Any,
) -> None:
    """Say whether information disorder changed in a share log, when, and who drove it."""
    options = dict(locals())
    options |= log_keywords(options.pop("reading"))
    print(distsim.disorder(**options))
