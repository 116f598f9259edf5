"""`distsim sweep`."""

from typing import Annotated

import typer

import distsim
from distsim.cli.options import Address, Agents, Out, Overrides, Threads


def sweep(
    study: Annotated[str, typer.Argument(help="A TOML file: a scenario with a sweep table.")],
    out: Out,
    overrides: Overrides = None,
    agents: Agents = None,
    threads: Threads = None,
    address: Address = None,
) -> None:
    """Run a scenario many times at each of many settings."""
    result = distsim.sweep(
        study, overrides=overrides, agents=agents, out=out, threads=threads, address=address
    )
    print(result)
    if failed := result.summary["failed"]:
        raise distsim.RunError(
            f"{failed:,} of the runs failed: see {out}/failures. The same command tries only those again."
        )
