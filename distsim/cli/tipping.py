"""`distsim tipping`."""

from typing import Annotated

import typer

import distsim
from distsim.cli.options import Address, Agents, Out, Overrides, Threads


def tipping(
    key: Annotated[str, typer.Option(help="A numeric scenario key, such as conspirators.fraction.")],
    between: Annotated[tuple[float, float], typer.Option(metavar="LOW HIGH", help="Where to search.")],
    scenario: Annotated[str | None, typer.Argument(help="A TOML file. Every key has a default.")] = None,
    level: Annotated[float, typer.Option(help="The level to cross.")] = 0.5,
    measure: Annotated[
        str, typer.Option(help="Or polarisation, or another of the model's.")
    ] = "truthfulness",
    replicates: Annotated[int, typer.Option(help="Runs at each value near the crossing.")] = 500,
    confidence: Annotated[float, typer.Option(help="Of the interval.")] = 0.95,
    step: Annotated[float | None, typer.Option(help="How far apart the values that are tried lie.")] = None,
    out: Out = None,  # type: ignore[assignment]
    overrides: Overrides = None,
    agents: Agents = None,
    threads: Threads = None,
    address: Address = None,
) -> None:
    """Find the value of a setting at which truthfulness crosses a level, with an interval."""
    result = distsim.tipping(
        scenario,
        key=key,
        between=between,
        level=level,
        measure=measure,
        replicates=replicates,
        confidence=confidence,
        step=step,
        overrides=overrides,
        agents=agents,
        out=out,
        threads=threads,
        address=address,
    )
    print(result)
