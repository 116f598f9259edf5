"""Options that several commands share."""

from typing import Annotated

import typer

Out = Annotated[str, typer.Option(metavar="DIR", help="Result folder: a local path or an s3:// URL.")]
Address = Annotated[
    str | None, typer.Option(help="A Ray cluster to join (HOST:PORT or auto), or local for an embedded Ray.")
]
Threads = Annotated[int | None, typer.Option(help="Threads to use. Default: every core.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting, such as graph.nodes=1000000."),
]
