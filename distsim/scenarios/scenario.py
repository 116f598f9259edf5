"""Every setting of a simulation, with its default."""

from collections.abc import Callable, Set
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from distsim.errors import InputError
from distsim.graphs.settings import GraphSettings
from distsim.scenarios.per_agent import PerAgent
from distsim.scenarios.rosters import Roster
from distsim.scenarios.settling import long_run_start
from distsim.scenarios.signal_settings import SignalSettings
from distsim.settings import Settings, in_order

MOST_CAMPAIGNS = 250
_FIRM_BELIEF = 0.97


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
Numbers = Annotated[float | tuple[float, ...], BeforeValidator(_listed)]
Chance = Annotated[float | str, PerAgent(ge=0, le=1)]


class Group(Settings):
    """Accounts that speak for a cause from tick `start` to tick `stop`, both included."""

    fraction: float = Field(0, ge=0, le=1)
    nodes: Ids = ()
    drop_unknown: bool = False
    """Leave out the `nodes` that the graph lacks, and do not refuse them."""
    placement: Literal["random", "degree", "pagerank"] = "random"
    start: int = Field(1, ge=1)
    stop: int | None = Field(None, ge=0)
    before: Literal["regular", "removed"] = "regular"
    after: Literal["regular", "removed"] = "regular"

    @property
    def is_empty(self) -> bool:
        return not (self.fraction or self.nodes)

    def head_count(self, agents: int) -> int:
        return len(self.nodes) or round(self.fraction * agents)

    @property
    def is_ever_removed(self) -> bool:
        leaves = self.after == "removed" and self.stop is not None
        return not self.is_empty and (leaves or (self.before == "removed" and self.start > 1))


class Believers(Group):
    """A group with a fixed belief: a weight for each hypothesis, or the share that `hypothesis` gets."""

    belief: Numbers = _FIRM_BELIEF
    hypothesis: int | None = Field(None, ge=1)

    def belief_vector(self, hypotheses: int, favoured: int) -> np.ndarray:
        """`favoured`, from 0, is the hypothesis to push when the settings name none."""
        if isinstance(self.belief, tuple):
            return np.array(self.belief) / sum(self.belief)
        vector = np.full(hypotheses, (1 - self.belief) / (hypotheses - 1))
        vector[favoured if self.hypothesis is None else self.hypothesis - 1] = self.belief
        return vector


class Bots(Group):
    concentration: Numbers = 1.0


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


class AgentSettings(Settings):
    activity: Chance = 1


class Policy(Settings):
    rule: Callable[..., Any] | None = None
    every: int = Field(1, ge=1)


class Learning(Settings):
    """public ∝ likelihood^evidence · private^memory, or the user's own `rule`."""

    evidence: Annotated[float | str, PerAgent(ge=0, le=1000)] = 1
    memory: Chance = 1
    rule: Callable[..., Any] | None = None


class Pooling(Settings):
    rule: Literal["geometric", "linear"] | Callable[..., Any] = "geometric"
    confirmation_scale: float | None = Field(None, ge=0.01)
    """How far another's belief can lie before it is discounted. None turns confirmation bias off."""

    @property
    def is_plain(self) -> bool:
        """A fixed weighted mean of log-beliefs, as in the base model."""
        return self.rule == "geometric" and self.confirmation_scale is None


class Truth(Settings):
    schedule: tuple[tuple[int, int], ...] = ()
    """(tick, hypothesis) pairs. The last hypothesis is true until the first of them."""


class Record(Settings):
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


class Scenario(Settings):
    seed: int = Field(1, ge=0, lt=2**63)
    ticks: int = Field(150, ge=1, le=10**8)
    initial: Literal["random", "uniform"] = "random"
    model: ModelSettings = Field(default_factory=ModelSettings)
    agents: AgentSettings = Field(default_factory=AgentSettings)
    graph: GraphSettings = Field(default_factory=GraphSettings)
    signals: SignalSettings = Field(default_factory=SignalSettings)
    conspirators: Believers = Field(default_factory=Believers)
    debunkers: Believers = Field(default_factory=Believers)
    bots: Bots = Field(default_factory=Bots)
    campaigns: dict[str, Believers] = Field(default_factory=dict, max_length=MOST_CAMPAIGNS)
    rewiring: Rewiring = Field(default_factory=Rewiring)
    unfollowing: Unfollowing = Field(default_factory=Unfollowing)
    policy: Policy = Field(default_factory=Policy)
    learning: Learning = Field(default_factory=Learning)
    pooling: Pooling = Field(default_factory=Pooling)
    truth: Truth = Field(default_factory=Truth)
    record: Record = Field(default_factory=Record)
    shares: Shares = Field(default_factory=Shares)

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
    def long_run_start(self) -> int:
        return long_run_start(self.ticks)

    @property
    def epochs(self) -> list[tuple[int, int, int]]:
        """The first tick, the last tick and the true hypothesis, from 0, of each stretch of one truth."""
        changes = {1: self.signals.hypotheses, **dict(self.truth.schedule)}
        starts = [tick for tick in changes if tick <= self.ticks]
        return [(start, end - 1, changes[start] - 1) for start, end in pairwise([*starts, self.ticks + 1])]

    def truth_at(self, tick: int) -> int:
        return [truth for first, _, truth in self.epochs if first <= tick][-1]

    def require_regular_agents(self, agents: int, found: dict[str, int] | None = None) -> None:
        """`found` counts each group's listed members, once they have been looked for in the graph."""
        sizes = {
            key: group.head_count(agents)
            for key, group in self.groups.items()
            if not (group.nodes and group.drop_unknown)
        }
        counts = {key: count for key, count in (sizes | (found or {})).items() if count}
        if sum(counts.values()) >= agents:
            listed = ", ".join(f"{count:,} {key}" for key, count in counts.items())
            raise InputError(
                f"No regular agent is left to measure: {listed} among {agents:,} agents. Use fewer."
            )

    @model_validator(mode="after")
    def _check(self) -> Self:
        fractions = {key: group.fraction for key, group in self.groups.items() if group.fraction}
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
        if isinstance(group, Bots):
            self._check_weights(f"{key}.concentration", group.concentration)
            if not 1e-3 <= np.min(group.concentration) <= np.max(group.concentration) <= 1e4:
                raise ValueError(f"{key}.concentration must lie between 0.001 and 10,000.")
        elif isinstance(group, Believers):
            self._check_weights(f"{key}.belief", group.belief)
            if not isinstance(group.belief, tuple) and group.belief >= 1:
                raise ValueError(
                    f"{key}.belief = {group.belief:g} leaves no doubt: use less than 1, such as 0.9999."
                )
            if group.hypothesis is not None:
                self._check_hypothesis(f"{key}.hypothesis", group.hypothesis)
                if isinstance(group.belief, tuple):
                    raise ValueError(
                        f"{key}.belief already weighs every hypothesis: remove {key}.hypothesis."
                    )

    def _check_weights(self, key: str, weights: float | tuple[float, ...]) -> None:
        hypotheses = self.signals.hypotheses
        if isinstance(weights, tuple) and len(weights) != hypotheses:
            raise ValueError(
                f"{key} has {len(weights)} numbers: give one for each of {hypotheses} hypotheses."
            )
        if np.min(weights) <= 0:
            raise ValueError(f"{key} must be positive: in place of 0, use a small number such as 1e-6.")

    def _check_hypothesis(self, key: str, hypothesis: int) -> None:
        if not 1 <= hypothesis <= self.signals.hypotheses:
            raise ValueError(
                f"{key} names hypothesis {hypothesis}: choose from 1 to {self.signals.hypotheses}."
            )
