"""`distsim plan`."""

from typing import Annotated

import typer

import distsim
from distsim.cli.options import Agents, Out, Overrides, Threads


def plan(
    out: Out,
    scenario: Annotated[
        str | None, typer.Argument(help="A TOML file with the graph and its conspirators.")
    ] = None,
    debunkers: Annotated[
        int | None, typer.Option(metavar="K", help="Turn K regular accounts into debunkers.")
    ] = None,
    remove: Annotated[int | None, typer.Option(metavar="K", help="Remove K conspirators instead.")] = None,
    overrides: Overrides = None,
    agents: Agents = None,
    replicates: Annotated[
        int | None,
        typer.Option(help="Runs of each strategy in the check. Default: 20, fewer on large graphs."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Choose the accounts whose conversion or removal raises truthfulness most."""
    result = distsim.plan(
        scenario,
        debunkers=debunkers,
        remove=remove,
        overrides=overrides,
        agents=agents,
        replicates=replicates,
        out=out,
        threads=threads,
    )
    print(result)
