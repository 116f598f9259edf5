"""Each agent hears one of its voices, drawn with the chances W."""

from functools import cache
from typing import Any

from numba import float64, int64, uint64

from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, prefetch, store
from distsim.compiled.random import Stream, run_key, subkey, uniform
from distsim.engine.aggregation.pooling import LINKS, own_weight
from distsim.models.block import StageKind, of_row, stage


@cache
def one_voice(width: int, weighted: bool) -> StageKind:
    """Links are drawn, then their slots read, then the voices, so that the cache misses of each overlap."""

    @stage(**LINKS, picks=int64[:, ::1])
    def pick(parameters: Any, block: Any) -> bool:
        starts, slots, weights = parameters.starts, parameters.slots, parameters.weights
        spoken, heard = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        key = subkey(run_key(block.seed, Stream.ONE_VOICE.value), block.tick)
        first_key, agents, first, picks = (
            subkey(key, 0),
            block.agents,
            block.first,
            parameters.picks[block.thread],
        )
        self_odds, loop_weights = parameters.self_odds, parameters.loop_weights
        for at in range(block.size):
            row = uint64(first + at)
            start, stop = starts[row], starts[row + uint64(1)]
            links_weight = _weight_of(weights, start, stop, weighted)
            loop_weight = loop_weights[row] if weighted else 1.0
            own = own_weight(of_row(self_odds, first + at), loop_weight, stop - start, links_weight)
            mark, link = uniform(first_key, agents[row]) * (links_weight + own), start
            if weighted:
                for other in range(start, stop):
                    mark -= weights[uint64(other)]
                    link += mark >= 0
            else:
                link += int64(mark if mark < links_weight else links_weight)
            link = min(link, stop - (own <= 0))
            picks[uint64(at)] = link | -int64(link == stop)  # −1 is the own voice
            if not weighted:
                prefetch(slots, link)
        for at in range(block.size):
            link = picks[uint64(at)]
            other = int64(slots[uint64(max(link, 0))]) if len(slots) else 0
            picks[uint64(at)] = other + ((first + at - other) & link >> 63)
            prefetch(spoken, picks[uint64(at)] * width)
        for at in range(block.size):
            slot = picks[uint64(at)]
            if spoken[uint64(slot * width)] != spoken[uint64(slot * width)]:
                luck = uniform(subkey(key, 1), agents[first + at])
                slot = _among_present(parameters, spoken, first + at, luck, width, weighted)
            store(heard, (first + at) * width, load(spoken, slot * width, width))
        return True

    return pick


@inlined
def _weight_of(weights: Any, start: int, stop: int, weighted: bool) -> float:
    whole = float64(0 if weighted else stop - start)
    for link in range(start, stop if weighted else start):
        whole += weights[uint64(link)]
    return whole


@inlined
def _among_present(parameters: Any, spoken: Any, row: int, luck: float, width: int, weighted: bool) -> int:
    """Draw again for one who drew a removed account, which leaves everyone else's draw as it was."""
    start, stop, weights = parameters.starts[row], parameters.starts[row + 1], parameters.weights
    loop_weight = parameters.loop_weights[row] if weighted else 1.0
    odds, links_weight = of_row(parameters.self_odds, row), _weight_of(weights, start, stop, weighted)
    so_far, slot = own_weight(odds, loop_weight, stop - start, links_weight), row
    whole = so_far
    for link in range(start, stop):
        said = spoken[int64(parameters.slots[link]) * width]
        whole += (weights[link] if weighted else 1.0) * (said == said)
    for link in range(start, stop):
        said = spoken[int64(parameters.slots[link]) * width]
        if said == said and so_far <= luck * whole:
            so_far, slot = so_far + (weights[link] if weighted else 1.0), int64(parameters.slots[link])
    return slot
