"""The ways in which an agent may combine the voices that it hears. The engine finds the route for each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Mean:
    """The mean of the voices by the weights W. An agent who hears no one hears itself."""

    own_voice: bool = True
    """False gives the agent's own voice no weight."""
    trust: Callable[[float, float, float], float] | None = None
    """Multiplies each weight: a function of the own voice, the other voice and the agent's `scale`."""
    scale: str | None = None
    """The name of the parameter that `trust` is given."""
    is_binary: bool = False
    """Every voice is 0 or 1. That may choose a quicker route, and changes no result."""


@dataclass(frozen=True)
class OneVoice:
    """One of the voices, the agent's own included, drawn with the chances W."""


@dataclass(frozen=True)
class Total:
    """The sum of the speakers' voices, whatever the links' weights, in exact steps of 2⁻³² up to 2³¹."""

    is_fleeting: bool = False
    """Most voices are back at 0 after one tick. That chooses a quicker route, and changes no result."""


@dataclass(frozen=True)
class LogPooling:
    """For voices that are log-probabilities, up to a constant. What is heard is in the same form."""

    rule: str | Callable[..., Any] = "geometric"
    confirmation_scale: Any = None
    """A number, or an array by agent."""


Pooling = Mean | OneVoice | Total | LogPooling
