"""Every setting of a simulation, with its default."""

import re
from collections.abc import Callable, Mapping, Set
from datetime import date
from functools import cache
from inspect import iscoroutinefunction, isgeneratorfunction
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from distsim.errors import InputError
from distsim.graphs.settings import GraphSettings
from distsim.per_agent import Column, PerAgent
from distsim.scenarios.rosters import Roster
from distsim.scenarios.settling import long_run_start
from distsim.scenarios.signal_settings import SignalSettings
from distsim.settings import Settings, dotted, in_order
from distsim.tables.options import FileOptions

MOST_CAMPAIGNS = 250
MOST_TICKS = 10**8
_FIRM_BELIEF = 0.97
_PER_AGENT_TABLES = "agents", "graph", "signals", "learning", "pooling", "unfollowing"


def _listed(values: Any) -> Any:
    """Arrays, series and ranges serve as lists."""
    if hasattr(values, "__array__"):
        return np.asarray(values).tolist()
    return (
        [getattr(value, "item", lambda v=value: v)() for value in in_order(values)]
        if isinstance(values, _LISTS)
        else values
    )


_LISTS = (list, tuple, range, Set)
Ids = Annotated[tuple[int | str, ...] | Roster, BeforeValidator(_listed)]
Numbers = float | tuple[float, ...] | str
Chance = Annotated[float | str, PerAgent(ge=0, le=1)]


def _conditions(where: Any) -> Any:
    """A column's name may hold dots, at which an override has split it."""
    if not isinstance(where, Mapping):
        return where
    listed = {name: _listed(wanted) for name, wanted in dotted(where).items()}
    return {
        name: tuple(map(_dated, wanted)) if isinstance(wanted, list) else _dated(wanted)
        for name, wanted in listed.items()
    }


def _dated(value: Any) -> Any:
    return str(value) if isinstance(value, date) else value


def lacks_column(key: str, name: str, advice: str | None = None) -> InputError:
    advice = advice or "They have no columns at all: put it in the agents table, agents.path."
    keywords = ' The keywords are "random" and "uniform".' * (key == "initial")
    return InputError(f"{key} names the column {name!r}, which the agents lack. {advice}{keywords}")


class Group(Settings):
    """Accounts that speak for a cause from tick `start` to tick `stop`, both included."""

    fraction: float = Field(0, ge=0, le=1)
    nodes: Ids = ()
    drop_unknown: bool = False
    """Leave out the `nodes` that the graph lacks, and do not refuse them."""
    where: Annotated[dict[str, Any], BeforeValidator(_conditions)] = {}
    """The value, or a tuple of values, that a member has in each of these columns."""
    placement: Literal["random", "degree", "pagerank"] = "random"
    start: int = Field(1, ge=1)
    stop: int | None = Field(None, ge=0)
    before: Literal["regular", "removed"] = "regular"
    after: Literal["regular", "removed"] = "regular"

    @property
    def is_empty(self) -> bool:
        return not (self.fraction or self.nodes)

    def head_count(self, agents: int) -> int:
        """`agents` counts those whom `where` holds for. Listed members may turn out to be fewer."""
        return len(self.nodes) or round(self.fraction * agents)

    @property
    def is_ever_off_duty(self) -> bool:
        """Whether `before` or `after` removes its members at some tick."""
        return (self.after == "removed" and self.stop is not None) or (
            self.before == "removed" and self.start > 1
        )

    @property
    def is_ever_removed(self) -> bool:
        return not self.is_empty and self.is_ever_off_duty

    def is_removed_at(self, tick: int) -> bool:
        """Tick 0 counts as the first."""
        if max(tick, 1) < self.start:
            return self.before == "removed"
        return self.after == "removed" and self.stop is not None and max(tick, 1) > self.stop


class Believers(Group):
    """A group with a fixed belief: a weight for each hypothesis, or the share that `hypothesis` gets."""

    belief: Annotated[Numbers, PerAgent(gt=0, lt=1), BeforeValidator(_listed)] = _FIRM_BELIEF
    hypothesis: int | None = Field(None, ge=1)

    def belief_vector(self, hypotheses: int, favoured: int) -> np.ndarray:
        """`favoured`, from 0, is the hypothesis to push when the settings name none.

        For a column, which each member has its own share of, this is the belief of a firm one.
        """
        if isinstance(self.belief, tuple):
            return np.array(self.belief) / sum(self.belief)
        share = _FIRM_BELIEF if isinstance(self.belief, str) else self.belief
        vector = np.full(hypotheses, (1 - share) / (hypotheses - 1))
        vector[favoured if self.hypothesis is None else self.hypothesis - 1] = share
        return vector


class Bots(Group):
    concentration: Annotated[Numbers, PerAgent(ge=1e-3, le=1e4), BeforeValidator(_listed)] = 1.0


class Rewiring(Settings):
    fraction: float = Field(0, ge=0, le=1)


class Unfollowing(Settings):
    rate: Chance = 0
    distance: Chance = 0.5
    replacement: Literal["random", "friend-of-friend", "similar"] = "random"


class ModelSettings(Settings):
    """Its further keys are the model's own parameters, which `models.catalogue` checks."""

    model_config = ConfigDict(extra="allow")

    name: str | type = "social-learning"
    """One of ours, or in Python the user's own class."""

    @field_validator("name")
    @classmethod
    def _as_spelt(cls, name: str | type) -> str | type:
        return re.sub(r"[\s_–-]+", "-", name.strip().lower()) if isinstance(name, str) else name


class AgentSettings(FileOptions):
    path: Any = None
    """A file or a frame, in whose place `Inputs` puts the `AgentTable`."""
    drop_unknown: bool = False
    """Leave out the rows that the graph lacks, and do not refuse them."""
    activity: Chance = 1


class Policy(Settings):
    rule: Callable[..., Any] | None = None
    every: int = Field(1, ge=1)

    @field_validator("rule")
    @classmethod
    def _acts_when_called(cls, rule: Any) -> Any:
        if isgeneratorfunction(rule) or iscoroutinefunction(rule):
            raise ValueError(
                "policy.rule would never run: it must be a plain function, without yield or async."
            )
        return rule


class Learning(Settings):
    """public ∝ likelihood^evidence · private^memory, or the user's own `rule`."""

    evidence: Annotated[float | str, PerAgent(ge=0, le=1000)] = 1
    memory: Chance = 1
    rule: Callable[..., Any] | None = None


class Pooling(Settings):
    rule: Literal["geometric", "linear"] | Callable[..., Any] = "geometric"
    confirmation_scale: Annotated[float | str | None, PerAgent(ge=0.01)] = None
    """How far another's belief can lie before it is discounted. None turns confirmation bias off."""

    @property
    def is_plain(self) -> bool:
        """A fixed weighted mean of log-beliefs, as in the base model."""
        return self.rule == "geometric" and self.confirmation_scale is None


class Truth(Settings):
    schedule: tuple[tuple[int, int], ...] = ()
    """(tick, hypothesis) pairs. The last hypothesis is true until the first of them."""


class RecordSettings(Settings):
    log_beliefs: bool = False
    hypotheses: tuple[int, ...] = ()
    trajectories: Ids = ()
    snapshot_every: int | None = Field(None, ge=1)
    by: str | None = None
    final_links: bool = False
    echo_chamber: bool = False


class Shares(Settings):
    """The share log that the run emits when `stories` is above 0."""

    stories: int = Field(0, ge=0, le=100_000)
    fake_fraction: float = Field(0.5, ge=0, le=1)
    reach: float = Field(0.01, gt=0, le=1)


def _each(numbers: float | tuple[float, ...]) -> tuple[float, ...]:
    return numbers if isinstance(numbers, tuple) else (numbers,)


def _usual(table: type[Settings]) -> Any:
    """One frozen default serves every scenario, since a sweep parses one for each point."""
    return Field(default_factory=cache(lambda: table()))


class Scenario(Settings):
    seed: int = Field(1, ge=0, lt=2**63)
    ticks: int = Field(150, ge=1, le=MOST_TICKS)
    initial: Annotated[Literal["random", "uniform"] | float | str, PerAgent(ge=0, le=1)] = "random"
    """A keyword, or the first belief in the truth."""
    model: ModelSettings = _usual(ModelSettings)
    agents: AgentSettings = _usual(AgentSettings)
    graph: GraphSettings = _usual(GraphSettings)
    signals: SignalSettings = _usual(SignalSettings)
    conspirators: Believers = _usual(Believers)
    debunkers: Believers = _usual(Believers)
    bots: Bots = _usual(Bots)
    campaigns: dict[str, Believers] = Field(default_factory=dict, max_length=MOST_CAMPAIGNS)
    rewiring: Rewiring = _usual(Rewiring)
    unfollowing: Unfollowing = _usual(Unfollowing)
    policy: Policy = _usual(Policy)
    learning: Learning = _usual(Learning)
    pooling: Pooling = _usual(Pooling)
    truth: Truth = _usual(Truth)
    record: RecordSettings = _usual(RecordSettings)
    shares: Shares = _usual(Shares)

    @property
    def groups(self) -> dict[str, Group]:
        """By settings key. A group's position here, from 1, is its members' code; 0 is a regular agent."""
        campaigns = {f"campaigns.{name}": self.campaigns[name] for name in sorted(self.campaigns)}
        return {
            "conspirators": self.conspirators,
            "debunkers": self.debunkers,
            "bots": self.bots,
            **campaigns,
        }

    @property
    def id_lists(self) -> dict[str, tuple[int | str, ...] | Roster]:
        lists = {f"{key}.nodes": group.nodes for key, group in self.groups.items()}
        return lists | {"record.trajectories": self.record.trajectories}

    @property
    def columns(self) -> dict[str, Column]:
        """By dotted key, the columns that give a setting's numbers. Any text of the model's may be one."""
        tables = {"": self, **{key: getattr(self, key) for key in _PER_AGENT_TABLES}, **self.groups}
        named = {
            f"{key}.{name}".lstrip("."): value
            for key, table in tables.items()
            if table.model_fields_set
            for name, value in vars(table).items()
            if type(value) is Column
        }
        for name, value in (self.model.model_extra or {}).items():
            if column := PerAgent().column(value):
                named[f"model.{name}"] = column
        return named

    @property
    def long_run_start(self) -> int:
        return long_run_start(self.ticks)

    @property
    def truths(self) -> list[tuple[int, int, int]]:
        """The first tick, the last tick and the true hypothesis, from 0, of each stretch of one truth."""
        changes = {1: self.signals.hypotheses, **dict(self.truth.schedule)}
        return [
            (start * (start > 1), end - 1, changes[start] - 1) for start, end in pairwise([*changes, 2**62])
        ]

    @property
    def epochs(self) -> list[tuple[int, int, int]]:
        """`truths`, from tick 1 to the last tick."""
        return [
            (max(first, 1), min(last, self.ticks), k) for first, last, k in self.truths if first <= self.ticks
        ]

    def truth_at(self, tick: int) -> int:
        return [truth for first, _, truth in self.truths if first <= tick][-1]

    def require_regular_agents(self, agents: int, found: dict[str, int] | None = None) -> None:
        """`found` counts the members of the groups whose size only the graph or its attributes can tell."""
        sizes = {
            key: group.head_count(agents)
            for key, group in self.groups.items()
            if not (group.where or (group.nodes and group.drop_unknown))
        }
        counts = {key: count for key, count in (sizes | (found or {})).items() if count}
        if sum(counts.values()) >= agents:
            listed = ", ".join(f"{count:,} {key}" for key, count in counts.items())
            raise InputError(
                f"No regular agent is left to measure: {listed} among {agents:,} agents. Use fewer."
            )

    @model_validator(mode="after")
    def _check(self) -> Self:
        fractions = {
            key: group.fraction for key, group in self.groups.items() if group.fraction and not group.where
        }
        if sum(fractions.values()) > 1 + 1e-12:
            listed = " + ".join(f"{key}.fraction ({fraction:g})" for key, fraction in fractions.items())
            raise ValueError(f"{listed} is more than 1. Roles do not overlap, so lower them.")
        for key, group in self.groups.items():
            self._check_group(key, group)
        for hypothesis in self.record.hypotheses:
            self._check_hypothesis("record.hypotheses", hypothesis)
        for _, hypothesis in self.truth.schedule:
            self._check_hypothesis("truth.schedule", hypothesis)
        if any(early >= late for early, late in pairwise([0, *(tick for tick, _ in self.truth.schedule)])):
            raise ValueError("The ticks in truth.schedule must rise, from 1 up: [[50, 2], [100, 4]].")
        return self

    def _check_group(self, key: str, group: Group) -> None:
        if group.nodes != () and group.fraction:
            raise ValueError(f"Give {key}.nodes or {key}.fraction, not both: set {key}.fraction = 0.")
        if group.stop is not None and group.stop < group.start - (group.before == "regular"):
            raise ValueError(f"{key}.stop = {group.stop} comes before {key}.start = {group.start}.")
        if group.where:
            self._check_conditions(key, group)
        if isinstance(group, Bots) and not isinstance(group.concentration, str):
            self._check_weights(f"{key}.concentration", group.concentration)
            if not all(1e-3 <= one <= 1e4 for one in _each(group.concentration)):
                raise ValueError(f"{key}.concentration must lie between 0.001 and 10,000.")
        elif isinstance(group, Believers):
            if not isinstance(group.belief, str):
                self._check_weights(f"{key}.belief", group.belief)
            if isinstance(group.belief, float) and group.belief >= 1:
                raise ValueError(
                    f"{key}.belief = {group.belief:g} leaves no doubt: use less than 1, such as 0.9999."
                )
            if group.hypothesis is not None:
                self._check_hypothesis(f"{key}.hypothesis", group.hypothesis)
                if isinstance(group.belief, tuple):
                    raise ValueError(
                        f"{key}.belief already weighs every hypothesis: remove {key}.hypothesis."
                    )

    def _check_conditions(self, key: str, group: Group) -> None:
        if not {"fraction", "nodes"} & group.model_fields_set:
            raise ValueError(
                f"{key}.where only says whom to draw from, so the group would be empty. "
                f"Set {key}.fraction = 1 for all of them, or less for a share."
            )
        for name, wanted in group.where.items():
            values = wanted if isinstance(wanted, tuple) else [wanted]
            if not values or not all(isinstance(value, int | float | str) for value in values):
                raise ValueError(
                    f"{key}.where.{name} = {wanted!r:.60} is not valid: give a value or a list of values, "
                    'such as ["red", "blue"].'
                )

    def _check_weights(self, key: str, weights: float | tuple[float, ...]) -> None:
        hypotheses = self.signals.hypotheses
        if isinstance(weights, tuple) and len(weights) != hypotheses:
            raise ValueError(
                f"{key} has {len(weights)} numbers: give one for each of {hypotheses} hypotheses."
            )
        if min(_each(weights)) <= 0:
            raise ValueError(f"{key} must be positive: in place of 0, use a small number such as 1e-6.")

    def _check_hypothesis(self, key: str, hypothesis: int) -> None:
        if not 1 <= hypothesis <= self.signals.hypotheses:
            raise ValueError(
                f"{key} names hypothesis {hypothesis}: choose from 1 to {self.signals.hypotheses}."
            )
