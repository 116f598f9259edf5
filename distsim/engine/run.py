"""The one object that drives a run: in memory or on actors, for a user, a job, a sweep or a plan."""

import time
import weakref
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any, NoReturn, Self

import numpy as np
import polars as pl

from distsim.collective import Collective, Control, LocalTeam, Rank, Store, Team, TeamLost
from distsim.compiled.random import Stream
from distsim.engine import interventions, queries
from distsim.engine.arguments import group_code, read_pairs
from distsim.engine.history import Intervention
from distsim.engine.partition import Partition
from distsim.engine.results.result import Simulation
from distsim.engine.results.summary import finish, summarise
from distsim.engine.results.tables import groups_table, metrics_table
from distsim.engine.specification import RunSpecification
from distsim.errors import InputError, RunError
from distsim.graphs.adjacency import Graph
from distsim.jobs.folder import Out
from distsim.jobs.record import JobRecord
from distsim.jobs.result import Tables
from distsim.scenarios.roster_reading import read_ids
from distsim.scenarios.scenario import MOST_TICKS, Policy, Scenario
from distsim.settings import plain

_keys = count()


class Run:
    """A simulation between two ticks. Interventions hold from the next tick on."""

    def __init__(
        self,
        specification: RunSpecification,
        team: Team,
        graph: Callable[[], Graph | None],
        control: Control | None = None,
        conclude: Callable[["Run", Out | None], Simulation] | None = None,
        groups: np.ndarray | None = None,
    ) -> None:
        """`graph` gives the user's own, or None. `groups` replaces the scenario's placement of each agent."""
        self.specification = (
            specification.with_code_as_it_is_now() if specification.is_open else specification
        )
        self.team, self.scenario, self._graph, self._groups = team, specification.scenario, graph, groups
        self._control, self._conclude = control or Control(), conclude
        self._policy, self._began = self.scenario.policy.rule, time.perf_counter()
        self._seed, self._tick, self._policed_at, self._is_in_policy = specification.seed, 0, 0, False
        self.history: list[Intervention] = []
        """All that has been done to it. With the seed, that is enough to build it again after a loss."""
        self._built_at: int | None = None
        self._family, self._dropped = weakref.WeakSet[Run](), list[int]()
        self._policy_mark: str | None = None
        """For checkpoints: see `Stamp`."""
        self._policy_attributes: frozenset[str] = frozenset()
        """Those that the policy has set on the run."""
        self._enter()
        self._begin()

    @classmethod
    def in_memory(
        cls,
        scenario: Scenario,
        seed: int,
        graph: Graph | None = None,
        threads: int = 1,
        groups: Any = None,
        **options: Any,
    ) -> Self:
        """A run that gives only its measures, with `simulate`'s bits. `options` go to its specification."""
        specification = RunSpecification(scenario, seed, records=False, **options)
        if specification.is_open:  # a policy may read all that it could in `simulate`
            specification = replace(specification, first_measured_tick=0, records=True)
        return cls(specification, LocalTeam(1, threads), lambda: graph, groups=groups)

    def __repr__(self) -> str:
        return f"<A distsim run after tick {self._tick:,}>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("A run cannot be pickled or copied. Use fork() for a copy, and result() to keep one.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def tick(self) -> int:
        """The last one that has been run."""
        return self._tick

    @property
    def agents(self) -> pl.DataFrame:
        """A row for each agent, as a result's `agents` has."""
        return pl.concat(self._call(queries.agents)).sort("node")

    @property
    def links(self) -> pl.DataFrame:
        """Who listens (`source`) to whom (`target`) now."""
        return pl.concat(self._call(queries.links)).sort("source", "target")

    @property
    def metrics(self) -> pl.DataFrame:
        """A row for each tick so far."""
        columns, _, sums = self._sums(1)
        return metrics_table(self.scenario, columns, sums)

    @property
    def groups(self) -> pl.DataFrame | None:
        """The same for each category of `record.by`."""
        columns, categories, sums = self._sums(1)
        return None if categories is None else groups_table(columns, sums, categories)

    @property
    def random(self) -> np.random.Generator:
        """For a policy's own draws. It is set by the seed and the tick, so that the run can be repeated."""
        if self._drawn_at != (self._seed, self._tick):
            self._drawn_at = self._seed, self._tick
            self._random = np.random.default_rng([Stream.POLICY, *self._drawn_at])
        return self._random

    _drawn_at: tuple[int, int] | None = None

    def advance(self, ticks: int | None = None) -> Self:
        """Run so many more ticks; by default, up to the scenario's last."""
        if ticks is not None and (
            isinstance(ticks, bool) or not isinstance(ticks, int | np.integer) or ticks < 0
        ):
            raise InputError(f"advance() takes a whole number of ticks, from 0 up, not {ticks!r}.")
        if self._is_in_policy:
            raise InputError("A policy cannot advance its own run. To look ahead, use run.fork().advance().")
        target = self.scenario.ticks if ticks is None else self._tick + int(ticks)
        if target > MOST_TICKS:
            raise InputError(f"A run has at most {MOST_TICKS:,} ticks.")
        self._skip_towards(target)
        every, has_stopped = self.scenario.policy.every, False
        while True:
            if self._policy and self._tick % every == 0 and self._tick > self._policed_at:
                self._police(self._policy)
            if self._tick >= target or has_stopped:
                return self
            stop = min(target, (self._tick // every + 1) * every) if self._policy else target
            self._tick, has_stopped = self._call(Partition.advance, stop, self._policy_mark)[0]

    def fork(self) -> "Run":
        """A copy that draws the same random numbers, so that any difference comes from what is done to it."""
        vars(twin := Run.__new__(Run)).update(vars(self))
        twin.specification = self.specification.without_folder()
        twin.history, twin._control, twin._drawn_at = list(self.history), Control(), None
        twin._policy, twin._is_in_policy = None if self._is_in_policy else self._policy, False
        if twin._policy:  # or advancing one branch would change what the policy does in the other
            from distsim.usercode.packing import afresh

            names = ["_policy", *self._policy_attributes & vars(self).keys()]
            vars(twin).update(afresh({name: getattr(self, name) for name in names}))
        twin._enter()
        self._call(None, twin._key)
        twin._built_at = self._built_at
        return twin

    def remove(self, ids: Any) -> Self:
        """Nobody hears these accounts any more. They keep their state, and leave the measures."""
        return self._intervene("remove", read_ids("remove()", ids))

    def restore(self, ids: Any) -> Self:
        """Bring removed accounts back, as they were."""
        return self._intervene("restore", read_ids("restore()", ids))

    def assign(self, ids: Any, group: str) -> Self:
        """Move agents to "conspirators", "debunkers", "bots", a campaign by its name, or "regular"."""
        return self._intervene("assign", read_ids("assign()", ids), group_code(self.scenario, group))

    def add_links(self, pairs: Any) -> Self:
        """Each (listener, speaker) pair is one link, one way. A third item is its weight."""
        return self._intervene("add_links", *read_pairs("add_links()", pairs))

    def remove_links(self, pairs: Any) -> Self:
        return self._intervene("remove_links", *read_pairs("remove_links()", pairs)[:2])

    def result(self, out: Out | None = None) -> Simulation:
        """The run so far, as `simulate` returns it. The run can go on.

        out: a folder to write it to. By default that of `start`, which a fork does not share.
        """
        if not self._tick:
            raise InputError("The run has no tick yet. Call advance() before result().")
        if self._conclude:
            return self._conclude(self, out)
        if out is not None:
            raise InputError("Only a run from start() can write its result. Leave out out=.")
        summary, tables = self.outcome()
        settings = plain(self.scenario.model_dump() | {"seed": self._seed, "ticks": self._tick})
        return Simulation(
            JobRecord(command=Simulation.COMMAND, settings=settings, inputs={}, summary=plain(summary)),
            tables,
        )

    def close(self) -> None:
        """Free its memory and, once its forks are closed too, any actors."""
        self._family.discard(self)
        self._on_drop()
        if not self._family:
            self.team.close()

    def outcome(self) -> tuple[dict[str, Any], Tables]:
        """The summary, and the tables that are not yet in the run's folder."""
        results, (columns, categories, sums) = self._call(finish), self._sums(0)
        metrics = metrics_table(self.scenario, columns, sums, first_tick=0)
        pieces: dict[str, list[pl.LazyFrame]] = {"metrics": [metrics[1:].lazy()]}
        if categories is not None:
            pieces["groups"] = [groups_table(columns, sums[1:], categories).lazy()]
        for file, piece in sorted(item for result in results for item in result.tables.items()):
            pieces.setdefault(file.partition("/")[0], []).append(piece.lazy())
        summary = summarise(self.scenario, results, metrics) | {"threads": self.team.threads}
        if not isinstance(self.team, LocalTeam):
            summary |= {"on_ray": True, "restarts": self.team.restarts}
        summary |= {"seconds": time.perf_counter() - self._began, "notes": results[0].notes}
        self.graph_choices = results[0].graph_choices
        return summary, {name: pl.concat(frames) for name, frames in pieces.items()}

    def restart(self, seed: int, groups: np.ndarray | None = None) -> Self:
        """Back to tick 0 with another seed: far quicker than a new `in_memory` run, with the same bits."""
        self._seed, self._groups, self._tick, self._policed_at, self._drawn_at = seed, groups, 0, 0, None
        is_untouched, self.history = not self.history and self._built_at is not None, []
        if not (is_untouched and self._call(Partition.restart, seed, self._graph(), groups)[0]):
            self._built_at = None
        return self

    def measures(self, first_tick: int) -> np.ndarray:
        """From that tick on, as [tick, measure], in the order of `measure_names`."""
        columns, _, sums = self._sums(first_tick)
        return columns.means(sums[:, columns.tally : columns.tally + columns.tally_width], only_main=True)

    def beliefs_in_truth(self) -> np.ndarray:
        """Of each agent who is measured. It needs `keeps_beliefs`."""
        return np.concatenate(self._call(queries.beliefs_in_truth))

    def _sums(self, first_tick: int) -> tuple[Any, Any, np.ndarray]:
        (columns, categories, sums), *others = self._call(queries.sums, first_tick)
        return columns, categories, sum((other[2] for other in others), sums)

    def _police(self, policy: Callable[[Self], Any]) -> None:
        self._policed_at, self._is_in_policy = self._tick, True
        names = {*vars(self), "_drawn_at", "_random"}
        try:
            policy(self)
        finally:
            self._policy_attributes |= vars(self).keys() - names
            self._is_in_policy, self._drawn_at = False, None  # a script draws alike if the policy is skipped

    def _intervene(self, action: str, *arguments: Any) -> Self:
        if len(arguments[0]):
            self._apply(intervention := Intervention(self._tick, action, arguments, self._is_in_policy))
            self.history.append(intervention)
        return self

    def _apply(self, intervention: Intervention) -> None:
        self._call(interventions.apply, intervention)

    def _begin(self) -> None:
        self._call(queries.nothing)

    def _skip_towards(self, target: int) -> None:
        """Pass over any ticks that need not be run."""

    def _usable_ticks(self, until: int) -> list[int]:
        """Of the checkpoints that it can go on from."""
        return []

    def _enter(self) -> None:
        """Its partitions are kept under a key of its own, and dropped at the family's first call after it."""
        self._key = next(_keys)
        self._family.add(self)
        self._on_drop = weakref.finalize(self, self._dropped.append, self._key)

    def _call(self, method: Callable[..., Collective[Any]] | None, *arguments: Any) -> list[Any]:
        """On every partition. They are built again if they were lost, or stopped in the middle of a tick."""
        if not self._on_drop.alive:
            raise RunError("This run has been closed.")
        while True:
            try:
                self._make_ready(arguments[0] if method is Partition.advance else self._tick)
                return self._send(method, *arguments)
            except TeamLost:
                continue
            except BaseException as error:
                if method is Partition.advance or not isinstance(error, InputError):
                    self._built_at = None
                raise

    def _send(
        self, method: Callable[..., Collective[Any]] | None, *arguments: Any, control: Control | None = None
    ) -> list[Any]:
        dropped = [self._dropped.pop() for _ in range(len(self._dropped))] if self._dropped else ()
        work = partial(_on_partition, self._key, dropped, method, arguments)
        return self.team.run(work, control or self._control)

    def _make_ready(self, until: int) -> None:
        """`until` is the tick that the next call is to end at."""
        if self._built_at == self.team.restarts:
            return
        self._built_at, specification = None, replace(self.specification, seed=self._seed)
        if self._policy:  # it runs here, so it need not travel
            scenario = specification.scenario.model_copy(update={"policy": Policy()})
            specification = replace(specification, scenario=scenario, is_held=True)
        set_up = partial(_set_up, self._key, specification, self._groups, self._usable_ticks(until))
        resumed, done = self.team.run(set_up, self._control, self._graph)[0]
        self._replay(resumed, done)
        self._tick, self._built_at = max(self._tick, resumed), self.team.restarts

    def _replay(self, tick: int, done: int) -> None:
        """Bring the partitions here from that tick, by which so many interventions had been made."""
        steady = Control()  # a request to stop would put the next intervention at the wrong tick
        for intervention in self.history[done:]:
            if tick < intervention.tick:
                self._send(Partition.advance, tick := intervention.tick, self._policy_mark, control=steady)
            self._send(interventions.apply, intervention)
        if tick < self._tick:
            self._send(Partition.advance, self._tick, self._policy_mark, control=steady)


def _set_up(
    key: int,
    specification: RunSpecification,
    groups: Any,
    usable: list[int],
    store: Store,
    rank: Rank,
    control: Control,
    whole: Graph | None,
) -> Collective[tuple[int, int]]:
    store[key] = Partition(specification, rank, control)
    return store[key].set_up(whole, groups, usable)


def _on_partition(
    key: int,
    dropped: Any,
    method: Any,
    arguments: tuple[Any, ...],
    store: Store,
    _: Rank,
    control: Control,
    __: None,
) -> Collective[Any]:
    for other in dropped:
        store.pop(other, None)
    store[key].control = control
    return method(store[key], *arguments) if method else _fork(store, key, *arguments)


def _fork(store: Store, key: int, new_key: int) -> Collective[None]:
    store[new_key] = yield from store[key].fork()
