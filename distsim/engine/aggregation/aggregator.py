"""The stages that combine voices as a model declares, along the route that suits the graph."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from distsim.engine.aggregation import complete, extreme_weights, pooling, pushing, routes, trust
from distsim.engine.aggregation.cache_blocking import plan_cache_blocking
from distsim.engine.aggregation.one_voice import one_voice
from distsim.engine.aggregation.propagation_blocking import plan_propagation_blocking
from distsim.engine.aggregation.routes import Route
from distsim.engine.aggregation.row_blocks import SortedLinks
from distsim.engine.stages.program import Program, When
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen
from distsim.graphs.halo import Halo
from distsim.models.block import BLOCK_ROWS, HEARD, VOICE, Stage, aligned_zeros, padded, row_width
from distsim.models.columns import normalise, read_columns, write_columns
from distsim.models.interface import Model
from distsim.models.pooling import LogPooling, Mean, OneVoice, Total

_NOTHING = np.zeros(0, np.float32)
_SORTERS = {Route.CACHE_BLOCKED: plan_cache_blocking, Route.PROPAGATION_BLOCKED: plan_propagation_blocking}
_FEWEST_TICKS_TO_SORT = 10


class Outlook(NamedTuple):
    """What may happen to the links and their speakers."""

    links_move: bool
    is_open: bool
    """Someone may intervene, so every link is still needed after it has been sorted."""
    has_scheduled_removals: bool
    route: Route | None = None
    """One that was asked for."""


def has_fixed_weights(model: Model) -> bool:
    way = model.pooling
    if isinstance(way, LogPooling):
        return way.rule == "geometric" and way.confirmation_scale is None
    return isinstance(way, Mean) and way.trust is None


def needs_every_link(model: Model) -> bool:
    """Even of a complete graph, where otherwise one total serves everyone."""
    share = model.scenario.graph.self_weight
    varies = isinstance(share, str) and np.ndim(model.numbers("graph.self_weight", share)) > 0
    return not has_fixed_weights(model) or varies or not getattr(model.pooling, "own_voice", True)


def _self_odds(model: Model) -> np.ndarray:
    """The own weight over the links' total, for everyone or by row. Negative where it is not fixed."""
    share = model.scenario.graph.self_weight if getattr(model.pooling, "own_voice", True) else 0
    if share is None:
        return np.array([-1.0])
    share = model.numbers("graph.self_weight", share)
    return np.array(share / (1 - share), np.float64, ndmin=1)


class Aggregator:
    def __init__(
        self, model: Model, graph: Graph, halo: Halo, is_deaf: Any, outlook: Outlook, threads: int
    ) -> None:
        """`is_deaf()` tells whose links may be left out. Unless the outlook is open, sorting may overwrite
        the slots of a halo that has several partitions."""
        self._model, self._way, self._outlook = model, model.pooling, outlook
        self._components = model.components(model.scenario) or 1
        self._width, self._blocks = row_width(self._components), -(-len(graph.agents) // BLOCK_ROWS)
        self._trust = getattr(self._way, "trust", None)
        if self._width > 1 and (isinstance(self._way, Total) or self._trust):
            raise InputError("Total() and Mean(trust=...) are for voices of one number, with no components.")
        self._values = self._fixed_values(len(graph.agents), threads) | _links(graph, halo.slots)
        self._nodes, self._is_weighted = graph.nodes, graph.weights is not None
        self.totals = complete.new_totals(self._components) if graph.complete else None
        self._limits = self._weight_limits(graph)
        may_sort = (
            has_fixed_weights(model) or bool(self._trust)
        ) and model.scenario.ticks >= _FEWEST_TICKS_TO_SORT
        may_sort &= not (outlook.links_move or outlook.has_scheduled_removals)
        may_push = not (outlook.links_move or self._width > 1) and pushing.can_push(self._way, graph)
        route = routes.choose_route(graph.starts, halo, self._width, may_sort, may_push)
        if outlook.route and routes.is_allowed(
            outlook.route, len(halo.slots), self._width, may_sort, may_push
        ):
            route = outlook.route
        self.route = Route.PREFETCHED if self._limits else route
        self._pools: list[Stage] = []
        self._pushing: pushing.Pushing | None = None
        self._sorted: SortedLinks | None = None
        if self.route == Route.PUSHED:
            self._pushing = pushing.Pushing(self._way, graph.starts, halo.slots, halo.bounds[-1], threads)
        elif sort := _SORTERS.get(self.route):
            own_halo = replace(halo, slots=frozen(halo.slots)) if outlook.is_open else halo
            is_left_out = np.zeros(len(graph.agents), bool) if outlook.is_open else is_deaf()
            self._sorted = sort(graph, own_halo, is_left_out, self._width, threads, self._trust)
            if self._trust:
                self._values["links_weights"] = trust.links_weights(
                    *map(frozen, (graph.starts, self._values["weights"]))
                )
        self.leaves_out_links = bool(self._sorted) and not outlook.is_open
        self.has_own_links = bool(self._sorted or self._pushing)
        """It has its own copy of them, in another order."""
        if self.has_own_links and not outlook.is_open:
            self._values |= {"slots": np.zeros(0, np.uint32), "weights": _NOTHING}
        self.origins = self._sorted.origins if self._sorted else None

    def _fixed_values(self, rows: int, threads: int) -> dict[str, Any]:
        way = self._way
        scale = way.confirmation_scale if isinstance(way, LogPooling) else None
        needs_last = isinstance(way, LogPooling) and (scale is not None or callable(way.rule))
        values = {
            "self_odds": _self_odds(self._model),
            "sharpness": np.array(0 if scale is None else scale**-2, np.float64, ndmin=1),
            "last_private": aligned_zeros(1, padded(rows) * self._width)[0] if needs_last else _NOTHING,
            "width": self._width,
        }
        if isinstance(way, OneVoice):
            values["picks"] = np.empty((threads, BLOCK_ROWS), np.int64)
        if isinstance(way, Mean) and way.trust:
            values["scales"] = np.array(
                self._model.values[way.scale] if way.scale else 0, np.float32, ndmin=1
            )
        return values

    def _weight_limits(self, graph: Graph) -> extreme_weights.Limits | None:
        """If some rows' weights lie beyond what float32 can add up. The other kernels use float64."""
        way, odds = self._way, self._values["self_odds"]
        is_in_float32 = has_fixed_weights(self._model) or (
            isinstance(way, LogPooling) and not callable(way.rule)
        )
        if graph.complete or not is_in_float32 or (graph.weights is None and (odds < 0).all()):
            return None
        limits = (
            extreme_weights.FIXED_WEIGHTS
            if has_fixed_weights(self._model)
            else extreme_weights.SCALED_WEIGHTS
        )
        links = _links(graph, graph.speakers)
        rows = *(frozen(links[name]) for name in ("starts", "weights", "loop_weights")), odds
        return limits if extreme_weights.has_extreme_rows(rows, tuple(limits)) else None

    def add_hearing(self, program: Program, voices: np.ndarray, has_removed: bool) -> None:
        """Fill the plane of what each agent hears."""
        if self.totals is not None:
            share = self._model.scenario.graph.self_weight
            own = 1 / self._nodes if share is None else self._model.numbers("graph.self_weight", share)
            weights = {"own_weight": own, "link_weight": (1 - own) / max(self._nodes - 1, 1)}
            program.add(When.LISTEN, read_columns(voices, 0, self._width, VOICE))
            program.add(When.LISTEN, complete.pool_everyone(totals=self.totals, **weights))
            return
        if self._pushing:
            program.add(When.LISTEN, self._pushing.read)
            return
        if self._sorted:
            if self._trust:
                program.add(When.LISTEN, trust.open_tallies(**self._values, **self._sorted.pooling))
            program.add(When.LISTEN, self._sorted.add_up)
        self._pools = self._pooling_stages(has_removed)
        for pool in self._pools:
            program.add(When.LISTEN, pool)
        if not isinstance(self._way, Total):
            program.add(When.LISTEN, read_columns(voices, 1, self._width, HEARD))

    def _pooling_stages(self, has_removed: bool) -> list[Stage]:
        way, values, form = self._way, self._values, (self._width, self._is_weighted)
        if isinstance(way, Total):
            return [pushing.pull(**values)]
        if isinstance(way, OneVoice):
            return [one_voice(*form)(**values)]
        if self._trust and self._sorted:
            return [trust.trusting_mean_of_row_block(self._trust, values | self._sorted.pooling)]
        if self._trust:
            return [trust.trusting_mean(self._trust, self._is_weighted, values)]
        rule = way.rule if isinstance(way, LogPooling) else "geometric"
        if callable(rule):
            from distsim.engine.aggregation.user_pooling import user_pooling

            return [user_pooling(rule, self._components, self._model.attributes, values)]
        prefetches, fixed_share = self.route != Route.CACHED, bool((values["self_odds"][:1] >= 0).all())
        is_biased, stages = bool(values["sharpness"].any()), []
        if self._sorted:
            stages.append(pooling.mean_of_row_block(*form, fixed_share)(**values, **self._sorted.pooling))
        elif has_fixed_weights(self._model) and not self._outlook.has_scheduled_removals:
            stages.append(pooling.mean(*form, prefetches, fixed_share)(**values))
        if has_removed or not stages:
            selective = pooling.selective(*form, prefetches, rule == "linear", is_biased)
            stages.append(selective(**values, repairs=len(stages)))
        if self._limits:
            again = extreme_weights.pool_extreme_rows(self._width, rule == "linear")
            stages.append(again(**values, **self._limits._asdict()))
        return stages

    def add_remembering(self, program: Program) -> None:
        """Before an agent speaks, keep the view from which it will judge what it hears next."""
        if len(last := self._values["last_private"]):
            program.add(When.SPEAK, normalise(True)(plane=HEARD))
            program.add(When.SPEAK, write_columns(last[None], 1, self._width, VOICE))

    def add_normalising(self, program: Program, when: int) -> None:
        if isinstance(self._way, LogPooling):
            program.add(when, normalise(not has_fixed_weights(self._model))(plane=VOICE))

    def add_speaking(self, program: Program, voices: np.ndarray) -> None:
        if self.totals is not None:
            program.add(When.SPEAK, complete.tally(totals=self.totals))
        program.add(When.SPEAK, write_columns(voices, 1, self._width, VOICE))

    def add_phases(self, program: Program) -> None:
        """Send every block through the stages added so far, after what the route must do first."""
        each_block = range(len(program))
        if self._pushing:
            program.add_phase(program.add(When.LISTEN, self._pushing.push), self._pushing.blocks)
        for row_blocks, post, chunks in self._sorted.rounds if self._sorted else ():
            if post:
                program.add_phase(program.add(When.LISTEN, post), chunks)
            program.add_phase(each_block, row_blocks)
        if not self._sorted:
            program.add_phase(each_block, self._blocks)

    def restart(self, graph: Graph | None) -> bool:
        """Forget what was said and, if that is possible, listen along another whole graph like the first."""
        if self.totals is not None:
            self.totals[:] = 0
        if self._pushing:
            self._pushing.restart(graph)
        if graph is None or self._pushing:
            return True
        if self.has_own_links or self._weight_limits(graph) != self._limits:
            return False
        self._values |= (links := _links(graph, graph.speakers))
        for pool in self._pools:
            pool.parameters.update(links)
        return True


def _links(graph: Graph, slots: np.ndarray) -> dict[str, np.ndarray]:
    return {
        "starts": graph.starts,
        "slots": slots,
        "weights": _NOTHING if graph.weights is None else graph.weights,
        "loop_weights": _NOTHING if graph.loop_weights is None else graph.loop_weights,
    }
