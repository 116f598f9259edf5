"""Options that several commands share."""

from typing import Annotated

import typer

Out = Annotated[str, typer.Option(metavar="DIR", help="Result folder: a local path or an s3:// URL.")]
Address = Annotated[
    str | None, typer.Option(help="A Ray cluster to join (HOST:PORT or auto), or local for an embedded Ray.")
]
Agents = Annotated[
    str | None, typer.Option(metavar="FILE", help="A table with a row for each agent, and its id in node.")
]
Threads = Annotated[int | None, typer.Option(help="Threads to use. Default: every core.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting, such as graph.nodes=1000000."),
]
