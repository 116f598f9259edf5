"""What a model declares. The engine gives it groups, timing, threads, partitions and checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.models.pooling import Mean, Pooling
from distsim.models.rules import Steps
from distsim.scenarios.attributes import Attributes
from distsim.scenarios.scenario import Group, Scenario


class Parameter(NamedTuple):
    """A key of `[model]`: a number within these bounds, or a column. Rules read it as `me.NAME`."""

    default: float | None
    least: float | None = 0
    most: float | None = 1


class Campaign(NamedTuple):
    """What a group's members do from its `start` to its `stop`."""

    says: Steps = None
    """In place of the model's `say`. They then stop listening, and `adopt` what they say."""
    joins: Steps = None
    """Changes a member's state once, before its first tick."""
    leaves: Steps = None
    """The same after its last."""


class Forecastable(NamedTuple):
    """How the planner may forecast a model, and the keys or tables that the forecast allows for."""

    method: Literal["linear", "reverse-reachable"]
    covers: tuple[str, ...]
    """Those that may differ from their defaults. `groups.KEY` is any group's; `KEY=TEXT` is one value."""


@dataclass
class Population:
    """The agents of one partition."""

    scenario: Scenario
    attributes: Attributes
    numbers: np.ndarray
    """Their positions among the whole graph's sorted ids."""
    threads: int


class Snapshot(NamedTuple):
    """Some agents after a tick. `heard` and `voice` are [agent, component]."""

    state: dict[str, np.ndarray]
    heard: np.ndarray
    voice: np.ndarray


class Model:
    """At each tick every agent speaks (`say`), hears its speakers (`pooling`), and changes (`update`)."""

    parameters: ClassVar[dict[str, Parameter]] = {}
    state: ClassVar[tuple[str, ...]] = ()
    """The numbers that each agent keeps, which start at 0. With none, its state is what it last heard."""
    measures: ClassVar[tuple[str, ...]] = ("truthfulness",)
    """What `measure` sets, each from 0 to 1. The first is the agent's own belief in the truth."""
    stated_measure: ClassVar[str] = "truthfulness"
    """The one that others can see, and unfollow it for."""
    says_its_state: ClassVar[bool] = False
    """The voice follows from the state alone, so an inactive agent's last voice need not be kept."""
    rereads_voice: ClassVar[bool] = True
    """Whether `say` or `update` reads what the agent last said. False saves a pass over the agents."""
    comes_to_rest: ClassVar[bool] = False
    """`update` returns which agents may change if they hear this again. Once none may, ticks cost nothing."""
    forecast: ClassVar[Forecastable | None] = None

    pooling: Pooling = Mean()
    prepare: Steps = None
    """Works out what never changes, whenever a run starts or resumes."""
    begin: Steps = None
    say: Steps = None
    update: Steps = None
    measure: Steps = None
    adopt: Steps = None
    """Makes the state of a group's member follow from its `voice`."""
    before_tick: Callable[[int, int], None] | None = None
    """Python that is called with the seed and the tick, before `say`."""

    def __init__(self, population: Population) -> None:
        self.scenario, self.attributes = population.scenario, population.attributes
        given = self.scenario.model.model_extra or {}
        self.values: dict[str, Any] = {
            name: self.numbers(f"model.{name}", value)
            for name, parameter in self.parameters.items()
            if (value := given.get(name, parameter.default)) is not None
        }
        """What every rule can read beside the state: for each name, a float or an array by agent."""

    def numbers(self, key: str, value: float | str) -> Any:
        """A setting's number, or the column that it names."""
        return self.attributes.numbers(key, value) if isinstance(value, str) else float(value)

    @classmethod
    def components(cls, scenario: Scenario) -> int | None:
        """How many numbers a voice has, as `me.voice[k]`. None for one plain number."""
        return None

    @classmethod
    def recorded_measures(cls, scenario: Scenario) -> tuple[str, ...]:
        """The columns of `metrics` that are means over agents."""
        return cls.measures

    @classmethod
    def tick_columns(cls, scenario: Scenario, ticks: np.ndarray) -> dict[str, np.ndarray]:
        """Further columns of `metrics`."""
        return {}

    def campaign(self, key: str, role: str, group: Group) -> Campaign:
        """`role` is conspirator, debunker or bot, and `key` names the group's table."""
        raise InputError(f"The model {type(self).__name__} has no campaign(), so {key} must stay empty.")

    def columns(self, agents: Snapshot) -> list[pl.Series]:
        """The model's part of the table `agents`."""
        return [pl.Series(name, values) for name, values in agents.state.items()]

    def belief_in_truth(self, agents: Snapshot, tick: int) -> np.ndarray | None:
        """For histograms, where `columns` gives it more exactly than `measure` does."""
        return None

    def story_beliefs(self, agents: Snapshot, is_fake: np.ndarray, tick: int) -> tuple[np.ndarray, ...]:
        """For a share log: each agent's private and public belief in the story, and how sure it sounds."""
        raise InputError(f"The model {type(self).__name__} emits no share log. Set shares.stories = 0.")
