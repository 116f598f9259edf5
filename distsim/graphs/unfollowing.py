"""Agents drop the speaker they disagree with most and follow another, all at once from the old links.

Every draw is a pure function of the seed, the tick and the agent, and a replacement is the first try that
succeeds. So it does not matter which partition or thread makes the tries, or how many at a time.
"""

from typing import Any

import numpy as np

from distsim.collective import Collective, Rank, all_gather
from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import prefetch
from distsim.compiled.random import Stream, run_key, subkey, uniform
from distsim.compiled.vectors import opaque
from distsim.graphs.adjacency import Graph
from distsim.graphs.arrays import frozen, in_row_spans
from distsim.graphs.layout import Ownership
from distsim.graphs.routing import Delivery

TRIES = 32
"""Draws in search of a replacement, after which the link stays."""
CANDIDATES = {"random": 1, "similar": 5}
_ROUNDS = (0, 2), (2, 8), (8, TRIES)  # most searches end early, so partitions ask for few tries at first
_TAKING_PART, _TIES, _TRYING = range(3)
_NOBODY = np.uint32(2**32 - 1)
_AHEAD = 4


def unfollow(
    graph: Graph,
    layout: Ownership,
    believed: np.ndarray,
    stated: np.ndarray,
    rate: float | np.ndarray,
    distance: float | np.ndarray,
    replacement: str,
    seed: int,
    tick: int,
    rank: Rank,
) -> Collective[int]:
    """Change `graph.speakers` in place after that tick. Returns the changes in the whole graph.

    `believed` is the own rows' belief in the truth, NaN for those who do not unfollow now. `stated` is what
    everyone last stated, NaN for the removed, who are neither dropped nor followed.
    """
    if graph.complete:  # there is nobody else to follow
        return 0
    links = frozen(graph.starts), frozen(graph.speakers), frozen(graph.agents)
    believed, stated = frozen(believed, np.float32), frozen(stated, np.float32)
    rates, distances = frozen(rate, np.float64), frozen(distance, np.float64)

    def search(first: int, stop: int) -> tuple[np.ndarray, ...]:
        rows, dropped = _drop(*links, believed, stated, rates, distances, seed, tick, first, stop)
        if replacement in CANDIDATES:
            found = _strangers(*links, rows, believed, stated, CANDIDATES[replacement], seed, tick)
        elif rank.count == 1:
            found = _friends_of_friends(*links, rows, stated, seed, tick)
        else:
            found = np.full(len(rows), _NOBODY)
        return rows, dropped, found

    pieces = in_row_spans(search, graph.starts, rank.threads)
    rows, dropped, found = pieces[0] if len(pieces) == 1 else map(np.concatenate, zip(*pieces, strict=True))
    if rank.count == 1:
        return int(_follow(graph.speakers, dropped, found))
    if replacement not in CANDIDATES:
        for first, stop in _ROUNDS:
            seeking = np.flatnonzero(found == _NOBODY)
            questions = _questions(*links, rows[seeking], seed, tick, first, stop)
            delivery = Delivery(layout.owner_of(questions[:, 0]), rank)
            asked = yield from delivery.send(questions)
            asked[:, 0] = graph.rows_of(asked[:, 0])
            answers = yield from delivery.answer(_answers(*links[:2], asked))
            found[seeking] = _first_allowed(*links, rows[seeking], stated, questions, answers, stop - first)
    return sum((yield from all_gather(int(_follow(graph.speakers, dropped, found)), rank)))


@inlined
def _key(seed: int, tick: int, purpose: int) -> Any:
    return subkey(subkey(run_key(seed, Stream.UNFOLLOWING.value), tick), purpose)


@inlined
def _draw(key: Any, agent: Any, attempt: int) -> Any:
    """Two random 32-bit numbers."""
    drawn = subkey(subkey(key, agent), attempt)
    return np.uint32(drawn >> np.uint64(32)), np.uint32(drawn)


@inlined
def _anyone(key: Any, agent: Any, attempt: int, nodes: int) -> Any:
    return np.uint32(subkey(subkey(key, agent), attempt) % np.uint64(nodes))


@inlined
def _links(starts: Any, row: Any) -> Any:
    return range(np.uint64(starts[row]), np.uint64(starts[row + 1]))


@inlined
def _any_speaker(starts: Any, speakers: Any, row: Any, drawn: Any) -> Any:
    count = np.uint64(starts[row + 1] - starts[row])
    return speakers[np.uint64(starts[row]) + (count * drawn >> np.uint64(32))] if count else _NOBODY


@inlined
def _may_follow(starts: Any, speakers: Any, agents: Any, row: Any, stated: Any, other: Any) -> bool:
    if other == _NOBODY:
        return False
    is_known = other == agents[row]
    for link in _links(starts, row):
        is_known |= speakers[opaque(link)] == other
    return not (is_known or np.isnan(stated[other]))


@kernel
def _drop(
    starts: np.ndarray,
    speakers: np.ndarray,
    agents: np.ndarray,
    believed: np.ndarray,
    stated: np.ndarray,
    rates: np.ndarray,
    distances: np.ndarray,
    seed: int,
    tick: int,
    first: int,
    stop: int,
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that want to drop a link, and those links. A lone rate or distance is everyone's."""
    rows, count, key = np.empty(stop - first + 1, np.uint32), 0, _key(seed, tick, _TAKING_PART)
    for row in range(first, stop):
        rows[count] = row
        count += uniform(key, agents[row]) < rates[min(row, len(rates) - 1)]
    dropped, kept, key = np.empty(count, np.int64), 0, _key(seed, tick, _TIES)
    for at in range(count):
        prefetch(starts, rows[min(at + 3 * _AHEAD, count - 1)])
        prefetch(speakers, starts[rows[min(at + 2 * _AHEAD, count - 1)]])
        coming = rows[min(at + _AHEAD, count - 1)]
        for link in _links(starts, coming):
            prefetch(stated, speakers[opaque(link)])
        row = rows[at]
        belief, widest, furthest, ties = np.float64(believed[row]), -1.0, np.uint64(0), 0
        for link in _links(starts, row):
            gap = abs(stated[speakers[opaque(link)]] - belief)
            widest = gap if gap > widest else widest
        if not widest > distances[min(row, len(distances) - 1)]:
            continue
        for link in _links(starts, row):
            is_furthest = abs(stated[speakers[opaque(link)]] - belief) == widest
            furthest, ties = max(furthest, link * np.uint64(is_furthest)), ties + is_furthest
        if ties > 1:  # usual where opinions are 0 or 1; the first of them would be the oldest account
            best, lots = np.uint64(0), subkey(key, agents[row])
            for link in _links(starts, row):
                lot = subkey(lots, speakers[link]) * np.uint64(abs(stated[speakers[link]] - belief) == widest)
                best, furthest = max(lot, best), np.uint64(link) if lot > best else furthest
        rows[kept], dropped[kept] = row, furthest
        kept += 1
    return rows[:kept], dropped[:kept]


@kernel
def _strangers(
    starts: np.ndarray,
    speakers: np.ndarray,
    agents: np.ndarray,
    rows: np.ndarray,
    believed: np.ndarray,
    stated: np.ndarray,
    candidates: int,
    seed: int,
    tick: int,
) -> np.ndarray:
    """For each row, the most similar of the first few random agents whom it may follow."""
    found, key = np.full(len(rows), _NOBODY), _key(seed, tick, _TRYING)
    for at, row in enumerate(rows):
        coming = rows[min(at + _AHEAD, len(rows) - 1)]
        prefetch(speakers, starts[coming])
        for attempt in range(candidates):
            prefetch(stated, _anyone(key, agents[coming], attempt, len(stated)))
        nearest, best, seen = np.inf, _NOBODY, 0
        for attempt in range(TRIES):
            other = _anyone(key, agents[row], attempt, len(stated))
            if _may_follow(starts, speakers, agents, row, stated, other):
                gap = abs(stated[other] - np.float64(believed[row]))
                nearest, best = min(gap, nearest), other if gap < nearest else best
                seen += 1
                if seen == candidates:
                    break
        found[at] = best
    return found


@kernel
def _friends_of_friends(
    starts: np.ndarray,
    speakers: np.ndarray,
    agents: np.ndarray,
    rows: np.ndarray,
    stated: np.ndarray,
    seed: int,
    tick: int,
) -> np.ndarray:
    """For each row of a whole graph, a random speaker of a random speaker.

    The next three kernels are its steps, between which partitions exchange messages.
    """
    found, key = np.full(len(rows), _NOBODY), _key(seed, tick, _TRYING)
    for at, row in enumerate(rows):
        for attempt in range(TRIES):
            near, far = _draw(key, agents[row], attempt)
            friend = _any_speaker(starts, speakers, row, near)
            other = _any_speaker(starts, speakers, friend, far)
            if not np.isnan(stated[friend]) and _may_follow(starts, speakers, agents, row, stated, other):
                found[at] = other
                break
    return found


@kernel
def _questions(
    starts: np.ndarray,
    speakers: np.ndarray,
    agents: np.ndarray,
    rows: np.ndarray,
    seed: int,
    tick: int,
    first: int,
    stop: int,
) -> np.ndarray:
    """For each row and try, a friend and the number that picks one of its speakers."""
    questions, key = np.empty((len(rows), stop - first, 2), np.uint32), _key(seed, tick, _TRYING)
    for at, row in enumerate(rows):
        for attempt in range(first, stop):
            near, far = _draw(key, agents[row], attempt)
            questions[at, attempt - first, 0] = _any_speaker(starts, speakers, row, near)
            questions[at, attempt - first, 1] = far
    return questions.reshape(-1, 2)


@kernel
def _answers(starts: np.ndarray, speakers: np.ndarray, asked: np.ndarray) -> np.ndarray:
    answers = np.empty(len(asked), np.uint32)
    for at in range(len(asked)):
        answers[at] = _any_speaker(starts, speakers, asked[at, 0], asked[at, 1])
    return answers


@kernel
def _first_allowed(
    starts: np.ndarray,
    speakers: np.ndarray,
    agents: np.ndarray,
    rows: np.ndarray,
    stated: np.ndarray,
    questions: np.ndarray,
    answers: np.ndarray,
    tries: int,
) -> np.ndarray:
    found = np.full(len(rows), _NOBODY)
    for at, row in enumerate(rows):
        for attempt in range(at * tries, (at + 1) * tries):
            friend, other = questions[attempt, 0], answers[attempt]
            if not np.isnan(stated[friend]) and _may_follow(starts, speakers, agents, row, stated, other):
                found[at] = other
                break
    return found


@kernel
def _follow(speakers: np.ndarray, dropped: np.ndarray, found: np.ndarray) -> int:
    changes = 0
    for at in range(len(found)):
        if found[at] != _NOBODY:
            speakers[dropped[at]] = found[at]
            changes += 1
    return changes
