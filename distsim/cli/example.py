"""`distsim example`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

import distsim


def example(folder: Annotated[str, typer.Argument(metavar="[DIR]", help="Where to put them.")] = ".") -> None:
    """Write a starter scenario, study and data files. Files that are there already are left alone."""
    for path in distsim.example(folder):
        print(f"Wrote {path}")
    scenario = shlex.quote(str(Path(folder) / "scenario.toml"))
    print(f"Next: distsim simulate {scenario} --out first-run, then distsim report first-run")
