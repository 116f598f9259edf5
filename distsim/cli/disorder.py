"""`distsim disorder`."""

from typing import Annotated, Any

import typer

import distsim
from distsim.cli.approximate import DropMissing, Nominal, Numeric, Seed
from distsim.cli.options import Address, Out
from distsim.cli.reading import pairs, with_reading_options

TableOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KEY=VALUE", help="A reading option for that table, such as sheet=2 or header=false."
    ),
]


@with_reading_options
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
    users: Annotated[
        str | None, typer.Option(metavar="TABLE", help="The users' group and attributes.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME",
            help="Your name for a column: user_id=author, news_id=channel+message, stories.news_id=id.",
        ),
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE=MEANING", help="What a label means: fake, real or skip."),
    ] = None,
    valid_times: Annotated[
        str | None, typer.Option(metavar="DATE,DATE", help="Times outside these two count as undated.")
    ] = None,
    stories_option: TableOption = None,
    users_option: TableOption = None,
    drop_missing: DropMissing = False,
    drop_conflicts: Annotated[
        bool, typer.Option("--drop-conflicts", help="Leave out and count stories with two labels.")
    ] = False,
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
    sentiment: Annotated[
        bool, typer.Option(help="Use the comments' scores or text, which verdicts need.")
    ] = True,
    milestone_radius: Annotated[
        float, typer.Option(help="How near in sentiment similar stories are.")
    ] = 0.09,
    shuffles: Annotated[int, typer.Option(help="The most label shuffles behind a p-value.")] = 999,
    seed: Seed = 1,
    address: Address = None,
    **reading: Any,
) -> None:
    """Follow groups of users through a share log, and say when information disorder grew."""
    options = dict(locals())
    options |= options.pop("reading")
    for table in ("stories", "users"):
        options[f"{table}_options"] = pairs(options.pop(f"{table}_option"), f"--{table}-option", "sheet=2")
    options["columns"] = pairs(options.pop("column"), "--column", "user_id=author")
    options["labels"] = pairs(options.pop("label"), "--label", "false=fake")
    print(distsim.disorder(**options))
