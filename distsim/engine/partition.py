"""One partition's part in a run. Every method that is a collective is called on all partitions at once."""

import time
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from distsim.collective import Collective, Control, Rank, all_gather
from distsim.engine.aggregation.aggregator import needs_every_link
from distsim.engine.checkpoints import Checkpoints, Stamp
from distsim.engine.exchange import Exchange
from distsim.engine.links import PartitionLinks, links_move
from distsim.engine.membership import Membership
from distsim.engine.restoring import Checkpoint
from distsim.engine.results.recording import Recorder
from distsim.engine.results.tables import Pause
from distsim.engine.specification import RunSpecification
from distsim.engine.stages.tick import StepOptions
from distsim.engine.step import Stepper
from distsim.engine.sums import UNFOLLOWS, SumColumns, Sums
from distsim.graphs.adjacency import Graph
from distsim.graphs.distributing import distribute
from distsim.graphs.echo_chamber import ECHO_SUMS, echo_sums
from distsim.graphs.editing import spelt_out
from distsim.graphs.generators import generate
from distsim.graphs.layout import Ownership
from distsim.models.block import REFUSED_SWAPS, UNMEASURED, padded_with
from distsim.models.catalogue import model_of
from distsim.models.interface import Population
from distsim.scenarios.attributes import attributes_of
from distsim.scenarios.matching import listing_notes
from distsim.scenarios.roles import REGULAR, assign_groups

_WORK_BETWEEN_REPORTS = 30_000_000  # links and agents: about a tenth of a second


class _Wishes(NamedTuple):
    checkpoint: bool
    stop: bool
    next_change: int
    """0 unless nothing can change before that tick."""


class Partition:
    """Between calls it is paused after `tick`."""

    def __init__(self, specification: RunSpecification, rank: Rank, control: Control) -> None:
        self.specification, self.scenario, self.seed = (
            specification,
            specification.scenario,
            specification.seed,
        )
        self.rank, self.control = rank, control
        self.tick = self.resumed_from = self._changed_at = self.ticks_run = 0
        self.seconds, self._has_edited_links = 0.0, False
        self._listed_groups: np.ndarray | None = None
        self.recorder: Recorder | None = None
        self.checkpoints: Checkpoints | None = None
        self.notes: list[str] = []

    def set_up(
        self, whole: Graph | None, groups: np.ndarray | None, usable: list[int]
    ) -> Collective[tuple[int, int]]:
        """`whole` is a graph that the driver has read, for the first partition only. `usable` are the ticks
        of checkpoints to go on from. Returns the tick, and how many interventions had been made by then.
        """
        scenario, rank, specification = self.scenario, self.rank, self.specification
        locality = 0 if links_move(scenario) else scenario.ticks
        graph, layout = yield from distribute(scenario.graph, self.seed, rank, whole, locality)
        del whole
        self._numbers = padded_with(graph.agents, 0)
        graph = replace(graph, agents=self._numbers[: len(graph.agents)])  # one copy is enough
        yield from self._populate(graph, layout, groups)
        if specification.records:
            self.notes = [*graph.notes, *self.model.attributes.notes]
            self.notes += yield from listing_notes(scenario, graph, rank)
            self.recorder = Recorder(specification.folder, scenario, rank)
            self.notes += yield from self.recorder.begin(graph)
        saved = None
        if specification.folder:
            self.checkpoints = Checkpoints(specification.folder, rank)
            saved = yield from self.checkpoints.find(graph.agents, usable, not specification.is_retracing)
        building = self._build(graph, layout)
        del graph  # so that its links can be freed once they are sorted
        yield from building
        self.stepper.begin()
        yield from self._measure_echo_chamber()
        if saved:
            yield from self._restore(saved)
        if self.recorder and rank.index == 0 and not specification.is_retracing:
            self.recorder.discard_after(self.tick)
        if specification.folder:
            yield from all_gather(None, rank)  # nobody writes before that is done
        return self.tick, saved.manifest.get("interventions", 0) if saved else 0

    def _populate(self, graph: Graph, layout: Ownership, groups: np.ndarray | None) -> Collective[None]:
        scenario, rank = self.scenario, self.rank
        attributes = yield from attributes_of(scenario, self.seed, graph, rank)
        self.model = model_of(scenario)(Population(scenario, attributes, graph.agents, rank.threads))
        in_use = frozenset(
            code for code, group in enumerate(scenario.groups.values(), 1) if not group.is_empty
        )
        self.members = Membership((yield from self._placed(graph, layout, attributes, groups)), in_use)
        self.categories, self._places = None, None
        if scenario.record.by and self.specification.records:
            self.categories, self._places = yield from attributes.categories(
                "record.by", scenario.record.by, rank
            )
        columns = SumColumns(scenario, 0 if self.categories is None else len(self.categories))
        self.sums = Sums(columns, scenario.ticks, rank.threads)

    def _placed(
        self, graph: Graph, layout: Ownership, attributes: Any, groups: np.ndarray | None
    ) -> Collective[np.ndarray]:
        if groups is None and (groups := self._listed_groups) is None:
            groups = yield from assign_groups(self.scenario, self.seed, graph, layout, self.rank, attributes)
            if not any(group.fraction for group in self.scenario.groups.values()):
                self._listed_groups = groups  # no seed changes them, and looking ids up can outlast a run
        if (left_out := self.specification.unmeasured) is not None:
            groups = groups.copy()
            groups[left_out[groups[left_out] == REGULAR]] = UNMEASURED
        return groups

    def _build(self, graph: Graph, layout: Ownership) -> Collective[None]:
        """Make the compiled tick for these links."""
        scenario, specification = self.scenario, self.specification
        if needs_every_link(self.model):
            graph = spelt_out(graph)
        is_needed = specification.is_open or self.sums.columns.has_echo or scenario.record.final_links
        self.links = PartitionLinks(graph, layout, self.rank, scenario, is_needed)
        del graph
        if self.rank.count > 1:
            yield from self.links.plan(self.seed)
        keeps_beliefs = specification.keeps_beliefs or self.sums.columns.has_echo
        first_measured = 0 if self.sums.columns.has_echo else specification.first_measured_tick
        options = self.rank.threads, self.links.move, specification.is_open, first_measured, keeps_beliefs
        links = self.links
        self.stepper = Stepper(
            self.model,
            self.seed,
            self._numbers,
            links.graph,
            links.halo,
            self.members,
            self.sums,
            StepOptions(*options, self._places, specification.route),
        )
        if self.stepper.aggregator.has_own_links:
            self.links.release()
        self.exchange = Exchange(self.stepper, self.rank) if self.rank.count > 1 else None
        if self.exchange:
            yield from self.exchange.follow(self.links.halo)

    def restart(self, seed: int, whole: Graph | None, groups: np.ndarray | None) -> Collective[bool]:
        """Back to tick 0 with another seed, on the only partition. False if that needs a new one."""
        scenario, attributes, links = self.scenario, self.model.attributes, self.links
        graph = whole or generate(scenario.graph, seed, None, self.rank.threads)
        may_differ = whole is None and graph.attributes is not None and scenario.graph.shuffled
        if may_differ and (attributes.is_read or self.specification.is_open):
            return False
        self.seed, self.tick = seed, 0
        self.members = Membership(
            (yield from self._placed(graph, links.layout, attributes, groups)), self.members.in_use
        )
        is_new = (whole is None and not graph.complete) or links.move
        if is_new:
            graph = graph if links.graph.complete else spelt_out(graph)
            self.links = PartitionLinks(graph, links.layout, self.rank, scenario, is_kept=True)
        if not self.stepper.restart(seed, self.links.graph if is_new else None, self.members):
            return False
        self.stepper.begin()
        if self.sums.columns.has_echo:
            yield from self._measure_echo_chamber()
        return True

    def advance(self, target: int, policy: str | None = None) -> Collective[tuple[int, bool]]:
        """Run up to that tick, or until the driver asks to stop. Returns the tick, and whether it did ask."""
        stepper, every = self.stepper, self.specification.checkpoint_every
        began, first = time.perf_counter(), self.tick
        stride = max(1, _WORK_BETWEEN_REPORTS // (int(self.links.graph.starts[-1]) + stepper.rows + 1))
        stride = 1 if self.exchange else min(stride, stepper.most_ticks_at_once)
        self.sums.make_room(target)
        is_paused, looks_at_each_tick = True, self.sums.columns.has_echo
        wishes, is_new = _Wishes(False, False, 0), not self.specification.is_retracing
        while self.tick < target and not wishes.stop:
            if is_paused:
                stepper.resume(self.tick)
            self.control.report(self.tick)
            wishes = yield from self._prepare_tick()
            recorded = self.recorder.next_pause(self.tick) if self.recorder and is_new else None
            pause = self.tick + 1 if looks_at_each_tick else min(recorded or target, target)
            limit = min(pause, (self.tick // every + 1) * every) if every else pause
            if wishes.next_change:
                self._rest(min(limit, wishes.next_change))
            last = min(self.tick + stride, limit)
            saves = is_new and (wishes.checkpoint or bool(every and last % every == 0))
            saves &= last < self.scenario.ticks or self.specification.is_open
            is_paused = saves or last == pause or wishes.stop
            stepper.advance(self.tick + 1, last, is_paused)
            self.tick = last
            if looks_at_each_tick or (self.exchange and self.links.move):
                yield from self._move_links()
            if self.recorder and last == recorded:
                self.recorder.record(self.pause)
            if saves and self.checkpoints:
                yield from self.save(Stamp(policy))
        self.seconds += time.perf_counter() - began
        self.ticks_run += self.tick - first
        return self.tick, wishes.stop

    def _prepare_tick(self) -> Collective[_Wishes]:
        """Fill the halo, and agree on whether to rest, and whether to save or stop after this stride."""
        every, stop = self.specification.checkpoint_every, self.control.interrupted
        checkpoints = self.checkpoints
        is_due = bool(
            checkpoints and every != 0 and (stop or (every is None and checkpoints.is_due(self.stepper)))
        )
        next_change = self.stepper.next_change(self.tick) if self.tick > self._changed_at else 0
        if not self.exchange:
            return _Wishes(is_due, stop, next_change)
        if self.links.move:
            yield from self.links.plan_again()
            yield from self.exchange.follow(self.links.halo)
        wishes = yield from self.exchange.swap(self.tick + 1, (is_due, stop, next_change))
        return _Wishes(wishes[0][0], wishes[0][1], min(wish[2] for wish in wishes))

    def _rest(self, until: int) -> None:
        """Skip ticks before that one. An even number of them leaves the voices in the right half."""
        skipped = (until - 1 - self.tick) // 2 * 2
        self.sums.by_tick[self.tick + 1 : self.tick + 1 + skipped] = self.sums.by_tick[self.tick]
        self.tick += skipped

    def _move_links(self) -> Collective[None]:
        counts, is_first = self.sums.by_tick[self.tick], self.rank.index == 0
        if self.exchange and self.scenario.rewiring.fraction:
            counts[REFUSED_SWAPS] = (yield from self.links.rewire(self.tick)) * is_first
        if self.scenario.unfollowing.rate:
            believed, stated, is_active = self.beliefs()
            deciding = np.where(is_active, believed, np.float32(np.nan))
            changes = yield from self.links.unfollow(self.model, deciding, stated, self.seed, self.tick)
            counts[UNFOLLOWS] = changes * is_first
        yield from self._measure_echo_chamber()

    def _measure_echo_chamber(self) -> Collective[None]:
        if (columns := self.sums.columns).has_echo:
            tallies = columns.tallies(self.sums.by_tick[self.tick : self.tick + 1])[0]
            how = self.links.graph, self.beliefs()[0], self.members.is_measured(), self.rank
            if self._places is None:
                tallies[0, -ECHO_SUMS:] = yield from echo_sums(*how)
            else:
                tallies[1:, -ECHO_SUMS:] = yield from echo_sums(*how, (self._places, columns.categories))
                tallies[0, -ECHO_SUMS:] = tallies[1:, -ECHO_SUMS:].sum(axis=0)

    def beliefs(self) -> np.ndarray:
        """`Stepper.beliefs`, with NaN for accounts that are removed."""
        assert self.stepper.beliefs is not None
        beliefs = self.stepper.beliefs[:, : self.stepper.rows]
        if not self.stepper.has_removed:
            return beliefs
        is_absent = self.members.is_absent(self.scenario, self.tick, slice(None))
        return beliefs if is_absent is None else np.where(is_absent, np.float32(np.nan), beliefs)

    @property
    def pause(self) -> Pause:
        return Pause(self.tick, self.seed, self.stepper, self.links.graph, self.members)

    def regroup(self, members: Membership) -> None:
        self.members, self._changed_at = members, self.tick
        self.stepper.regroup(members, self.tick)

    def relink(self, graph: Graph) -> Collective[None]:
        """Go on along other links."""
        self._has_edited_links, self._changed_at = True, self.tick
        yield from self._rebuild(graph, self.stepper.arrays(self.tick))

    def _rebuild(self, graph: Graph, arrays: dict[str, np.ndarray]) -> Collective[None]:
        yield from self._build(graph, self.links.layout)
        self.stepper.prepare()
        for name, array in self.stepper.arrays(self.tick).items():
            array[:] = arrays[name]

    def fork(self) -> Collective[Self]:
        """A copy that shares only what never changes, and has no folder."""
        twin = copy(self)
        twin.specification = self.specification.without_folder()
        twin.checkpoints, twin.recorder = None, self.recorder and self.recorder.fork(self.tick)
        twin.sums = deepcopy(self.sums)
        twin.model = type(self.model)(
            Population(self.scenario, self.model.attributes, self.stepper.agents, self.rank.threads)
        )
        yield from twin._rebuild(self.links.graph, self.stepper.arrays(self.tick))
        return twin

    def save(self, stamp: Stamp) -> Collective[None]:
        assert self.checkpoints and self.recorder
        self.recorder.flush(self.tick)
        pieces = self.recorder.take_written()
        yield from self.checkpoints.save(self.pause, self._changed_links, self.sums.by_tick, pieces, stamp)

    def save_state(self, stamp: Stamp) -> Collective[None]:
        assert self.checkpoints
        return self.checkpoints.save_state(self.pause, self._changed_links, self.sums.by_tick, stamp)

    def bookmark(self, stamp: Stamp) -> Collective[None]:
        """A script looks at the run here, and so will need this tick's state if it is run again."""
        checkpoints = self.checkpoints
        assert checkpoints
        is_due = self.specification.checkpoint_every is None and checkpoints.is_due(self.stepper, True)
        if (yield from all_gather(is_due, self.rank))[0] and checkpoints.latest_tick < self.tick:
            yield from self.save(stamp)
        checkpoints.pin_latest()

    @property
    def _changed_links(self) -> Graph | None:
        return self.links.graph if self.links.move or self._has_edited_links else None

    def _restore(self, saved: Checkpoint) -> Collective[None]:
        self.tick = self.resumed_from = self._changed_at = saved.tick
        self.members = saved.members(self.members, self.specification.is_open)
        if (graph := saved.links(self.links.graph, self.links.move)) is None:
            self.stepper.take_members(self.members)
        else:
            self._has_edited_links = True
            yield from self._build(graph, self.links.layout)
            self.stepper.prepare()
        saved.load(self.stepper.arrays(self.tick))
        regular = sum((yield from all_gather(int(np.count_nonzero(self.members.is_measured())), self.rank)))
        self.sums.make_room(self.tick)
        if self.rank.index == 0:
            self.sums.by_tick[1 : self.tick + 1] = saved.sums(self.sums.columns, regular)[1:]
