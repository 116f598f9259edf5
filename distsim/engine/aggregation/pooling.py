"""Weighted means of the voices that each agent hears.

Links are added in their stored order, so the sum is the same however the graph is partitioned.
"""

from functools import cache
from typing import Any

from numba import float32, float64, int64, uint32, uint64

from distsim.compiled.functions import LOWEST_EXPONENT, exp, log
from distsim.compiled.jit import inlined
from distsim.compiled.memory import load, prefetch, prefetch_once, store
from distsim.compiled.vectors import any_lane, convert, filled, maximum, multiply_add, opaque, total, where
from distsim.models.block import StageKind, of_row, stage

_OWN_VOICE: dict[str, Any] = {
    "starts": int64[::1],
    "loop_weights": float32[::1],
    "self_odds": float64[::1],  # the own weight over the links' total; negative when it is not fixed
}
LINKS: dict[str, Any] = _OWN_VOICE | {
    "slots": uint32[::1],  # where among the voices each link's speaker is
    "weights": float32[::1],
}

SHORT_ROW = 64
"""Links that are added in float32. Longer rows go on in float64, which keeps hubs exact."""
_LOOK_AHEAD = 160  # links; enough to keep every memory request slot busy
_STREAM_AHEAD = 512
_FAINT = 2.0 ** (LOWEST_EXPONENT * 1.44 + 24)  # a sum this small has felt the floor of `exp`


@inlined
def own_weight(self_odds: float, loop_weight: float, links: int, links_weight: float) -> float:
    if links == 0:
        return 1.0
    if self_odds >= 0:
        return self_odds * links_weight
    return loop_weight if loop_weight >= 0 else links_weight / links


@cache
def mean(width: int, weighted: bool, prefetches: bool, fixed_share: bool) -> StageKind:
    """With fixed weights."""

    @stage(**LINKS)
    def pool(parameters: Any, block: Any) -> bool:
        starts, slots, weights = parameters.starts, parameters.slots, parameters.weights
        spoken, heard = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        ahead, link = look_ahead(parameters, block), starts[block.first]
        own_voice = parameters.self_odds, parameters.loop_weights
        for row in range(block.first, block.first + block.size):
            stop = starts[uint64(row + 1)]
            if stop - link <= SHORT_ROW:
                if prefetches:
                    prefetch_once(slots, link + _STREAM_AHEAD)
                said, weight = _add_up(spoken, slots, weights, link, stop, ahead, width, weighted, prefetches)
            else:
                long_sum, long_weight = filled(0, float64, width), 0.0
                for first in range(link, stop, SHORT_ROW):
                    last = min(stop, first + SHORT_ROW)
                    said, weight = _add_up(
                        spoken, slots, weights, first, last, ahead, width, weighted, prefetches
                    )
                    long_sum, long_weight = long_sum + convert(said, float64), long_weight + weight
                said, weight = convert(long_sum, float32), float32(long_weight)
            pooled = _mean(said, weight, spoken, row, stop - link, own_voice, width, weighted, fixed_share)
            store(heard, row * width, pooled)
            link = stop
        return True

    return pool


@cache
def mean_of_row_block(width: int, weighted: bool, fixed_share: bool) -> StageKind:
    """The same from the sums that a row block has added up, which it clears for the next."""

    @stage(**_OWN_VOICE, sums=float32[:, ::1], first_sums=int64[::1], row_weights=float32[::1])
    def pool(parameters: Any, block: Any) -> bool:
        starts, sums, at = (
            parameters.starts,
            parameters.sums[block.thread],
            parameters.first_sums[block.index] * width,
        )
        spoken, heard = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        own_voice, row_weights = (parameters.self_odds, parameters.loop_weights), parameters.row_weights
        for row in range(block.first, block.first + block.size):
            links = starts[uint64(row + 1)] - starts[uint64(row)]
            said = _take(sums, at, width)
            if links > SHORT_ROW:
                long_sum = convert(said, float64)
                for _ in range(SHORT_ROW, links, SHORT_ROW):
                    at += width
                    long_sum += convert(_take(sums, at, width), float64)
                said = convert(long_sum, float32)
            at += width
            weight = row_weights[uint64(row)] if weighted else float32(links)
            pooled = _mean(said, weight, spoken, row, links, own_voice, width, weighted, fixed_share)
            store(heard, row * width, pooled)
        return True

    return pool


@inlined
def _take(sums: Any, at: int, width: int) -> Any:
    said = load(sums, at, width)
    store(sums, at, filled(0, float32, width))
    return said


@inlined
def _mean(
    said: Any,
    weight: float,
    spoken: Any,
    row: int,
    links: int,
    own_voice: Any,
    width: int,
    weighted: bool,
    fixed_share: bool,
) -> Any:
    own, (self_odds, loop_weights) = float32(1), own_voice
    if weighted or fixed_share:
        loop_weight = loop_weights[uint64(row)] if weighted else 1.0
        own = float32(own_weight(of_row(self_odds, row) if fixed_share else -1.0, loop_weight, links, weight))
    return multiply_add(load(spoken, row * width, width), own, said) / (own + weight)


@inlined
def look_ahead(parameters: Any, block: Any) -> int:
    return min(_LOOK_AHEAD, len(parameters.slots) - parameters.starts[block.first + block.size])


@inlined
def hear(spoken: Any, slots: Any, link: int, ahead: int, width: int, prefetches: bool) -> Any:
    if prefetches:
        prefetch(spoken, int64(slots[uint64(link + ahead)]) * width)
    return load(spoken, int64(slots[uint64(link)]) * width, width)


@inlined
def _add_up(
    spoken: Any,
    slots: Any,
    weights: Any,
    link: int,
    stop: int,
    ahead: int,
    width: int,
    weighted: bool,
    prefetches: bool,
) -> Any:
    said_sum, weight_sum = filled(0, float32, width), float32(0 if weighted else stop - link)
    while link < stop:
        said = hear(spoken, slots, link, ahead, width, prefetches)
        if weighted:
            said_sum = multiply_add(said, weights[uint64(link)], said_sum)
            weight_sum += weights[uint64(link)]
        else:
            said_sum += said
        link = opaque(link + 1)
    return said_sum, weight_sum


@cache
def selective(width: int, weighted: bool, prefetches: bool, linear: bool, biased: bool) -> StageKind:
    """Pooling in which each link's weight is scaled: to 0 for a removed account, or by confirmation bias.

    Terms are summed as exp(exponent − shift). The shift is 0 at first; when that underflows, the row is
    summed again with its highest exponent as the shift. With `repairs`, only the rows that `mean` left as NaN
    are pooled, so that a removal changes no bit of those who never heard the account.
    """

    @stage(**LINKS, last_private=float32[::1], sharpness=float64[::1], repairs=int64)
    def pool(parameters: Any, block: Any) -> bool:
        starts, slots, weights = parameters.starts, parameters.slots, parameters.weights
        spoken, heard = block.voices[block.tick & 1], block.voices[~block.tick & 1]
        rows = range(block.first, block.first + block.size)
        ahead = look_ahead(parameters, block)
        zero = filled(0, float32, width)
        repairs, sharpnesses, self_odds = parameters.repairs, parameters.sharpness, parameters.self_odds
        for row in rows:
            if repairs and heard[uint64(row * width)] == heard[uint64(row * width)]:
                continue
            sharpness = float32(-of_row(sharpnesses, row)) if biased else float32(0)
            start, stop = starts[uint64(row)], starts[uint64(row + 1)]
            prefetch_once(slots, start + _STREAM_AHEAD)
            own_said = load(spoken, row * width, width)
            view = exp(load(parameters.last_private, row * width, width)) if biased else zero
            shift, is_shifted = zero, False
            while True:
                said_sum = weight_sum = filled(0, float64, width)
                top, links_weight, link = zero - 3e38, float64(0), start
                while link < stop:
                    run_stop, run_said, run_weight = min(stop, link + SHORT_ROW), zero, zero
                    while link < run_stop:
                        said = hear(spoken, slots, link, ahead, width, prefetches)
                        weight = weights[uint64(link)] if weighted else float32(1)
                        said, scaled, top = _weigh(said, weight, view, sharpness, shift, top, linear, biased)
                        run_said, run_weight = multiply_add(said, scaled, run_said), run_weight + scaled
                        if weighted:
                            links_weight += weight
                        link = opaque(link + 1)
                    said_sum += convert(run_said, float64)
                    weight_sum += convert(run_weight, float64)
                links_weight = links_weight if weighted else stop - start
                loop_weight = parameters.loop_weights[row] if weighted else 1.0
                own = own_weight(of_row(self_odds, row), loop_weight, stop - start, links_weight)
                if own > 0:
                    said, scaled, top = _weigh(
                        own_said, float32(own), view, sharpness, shift, top, linear, biased
                    )
                    said_sum += convert(said * scaled, float64)
                    weight_sum += convert(scaled, float64)
                if is_shifted or not any_lane(weight_sum < _FAINT * (own + links_weight)):
                    break
                shift, is_shifted = top, True
            if linear:
                pooled = log(convert(weight_sum * (1 / (own + links_weight)), float32)) + shift
            else:
                pooled = convert(said_sum / weight_sum, float32)
            store(heard, row * width, where(weight_sum > 0, pooled, own_said))
        return True

    return pool


@inlined
def bias(said: Any, view: Any, sharpness: float) -> Any:
    """What confirmation bias adds to the logarithm of a link's weight. `sharpness` is negative."""
    gap = exp(said) - view
    return total(gap * gap) * sharpness


@inlined
def _weigh(
    said: Any, weight: float, view: Any, sharpness: float, shift: Any, top: Any, linear: bool, biased: bool
) -> Any:
    """A link's log-belief, its scaled weight (times the belief itself, if linear), and the top exponent."""
    is_present = said == said
    said = where(is_present, said, 0)
    exponent = said if linear else shift - shift
    if biased:
        exponent += bias(said, view, sharpness)
    top = where(is_present, maximum(exponent, top), top)
    scaled = exp(exponent - shift) * weight if linear or biased else exponent + weight
    return said, where(is_present, scaled, 0), top
