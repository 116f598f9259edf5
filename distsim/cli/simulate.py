"""`distsim simulate`."""

from typing import Annotated

import typer

import distsim
from distsim.cli.options import Address, Agents, Out, Overrides, Threads


def simulate(
    out: Out,
    scenario: Annotated[str | None, typer.Argument(help="A TOML file. Every key has a default.")] = None,
    overrides: Overrides = None,
    agents: Agents = None,
    threads: Threads = None,
    partitions: Annotated[int | None, typer.Option(help="Run on this many Ray actors.")] = None,
    address: Address = None,
    checkpoint_every: Annotated[
        int | None, typer.Option(metavar="TICKS", help="Default: when it costs little. 0 turns it off.")
    ] = None,
) -> None:
    """Simulate how private and public beliefs move through a network."""
    result = distsim.simulate(
        scenario,
        overrides=overrides,
        agents=agents,
        out=out,
        threads=threads,
        partitions=partitions,
        address=address,
        checkpoint_every=checkpoint_every,
    )
    print(result)
