"""Simulate and measure disinformation at the scale of a real platform."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from distsim.errors import InputError as InputError
from distsim.errors import RunError as RunError

if TYPE_CHECKING:
    from distsim.engine.run import Run as Run
    from distsim.parallel.session import connect as connect
    from distsim.results import load as load
    from distsim.results import report as report
    from distsim.roughsets.api import approximate as approximate
    from distsim.sharelogs.api import disorder as disorder
    from distsim.sharelogs.coordination.api import coordination as coordination
    from distsim.simulation.api import simulate as simulate
    from distsim.simulation.api import start as start
    from distsim.simulation.checks import check_model as check_model
    from distsim.starters import example as example
    from distsim.studies.planning.api import plan as plan
    from distsim.studies.planning.tipping import tipping as tipping
    from distsim.studies.sweeps.api import sweep as sweep
    from distsim.studies.sweeps.tuning import trainable as trainable

# Each export loads on first use, so that `import distsim` and `distsim --help` stay instant.
_HOMES = {
    "start": "distsim.simulation.api",
    "Run": "distsim.engine.run",
    "simulate": "distsim.simulation.api",
    "check_model": "distsim.simulation.checks",
    "plan": "distsim.studies.planning.api",
    "approximate": "distsim.roughsets.api",
    "disorder": "distsim.sharelogs.api",
    "coordination": "distsim.sharelogs.coordination.api",
    "sweep": "distsim.studies.sweeps.api",
    "tipping": "distsim.studies.planning.tipping",
    "trainable": "distsim.studies.sweeps.tuning",
    "connect": "distsim.parallel.session",
    "report": "distsim.results",
    "load": "distsim.results",
    "example": "distsim.starters",
}

__all__ = ["InputError", "RunError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'distsim' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
