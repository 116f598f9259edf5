"""One sample of a cascade: which links are live, whom they reach, and through whom.

An agent is converted if its reverse-reachable set, all who have a live path to it, holds a seed in time. To
save it, every such path must be cut, so one pick saves it only by lying on them all: by dominating it. All
targets share each sample of the links. One pass from the seeds then finds every set that holds a seed, and
one dominator tree serves them all, where a pass back from each target would cross the same links again.
"""

import heapq
import math
from typing import Any, NamedTuple

import numpy as np

from distsim.compiled.jit import inlined, kernel
from distsim.compiled.memory import prefetch
from distsim.compiled.random import subkey, uniform

UNIT = 2.0**20  # sums are integers, so that it cannot matter which thread takes which sample
UNTOUCHED, IMMUNE = -1, -2
_ROOT = 0  # stands before all seeds
_AGENT_BITS = 32
_LOOK_AHEAD = 4


class LiveLinkChances(NamedTuple):
    starts: np.ndarray
    listeners: np.ndarray
    """Row i lists those who hear agent i."""
    transmission_scale: np.ndarray
    recovery_scale: np.ndarray
    """`waiting_scale` of each chance: one for all speakers, or one for each."""
    first_scored_tick: int
    ticks: int


class _Outbreak(NamedTuple):
    """Those who are reached have places, from 1, in order of time. Live links are in order of speaker."""

    agents: np.ndarray
    converted_at: np.ndarray
    speakers: np.ndarray
    listeners: np.ndarray
    heard_at: np.ndarray


def waiting_scale(chance: float | np.ndarray) -> np.ndarray:
    """Times the log of a uniform number, and rounded down, it gives the failures before a success."""
    with np.errstate(divide="ignore"):
        each = np.atleast_1d(np.asarray(chance, np.float64))
        return np.where(each > 0, 1 / np.log1p(-each), -np.inf)


@kernel
def add_samples(
    chances: LiveLinkChances,
    seeds: np.ndarray,
    seeded_at: np.ndarray,
    places: np.ndarray,
    key: int,
    first: int,
    stop: int,
    sums: np.ndarray,
) -> int:
    """Add each agent's exposure to `sums[:, 0]` and, if there are three columns, what it dominates and
    what it carries. Returns how many agents and live links were visited.

    `seeded_at` ascends. `places` holds UNTOUCHED or IMMUNE, and is left so.
    """
    most, links = len(places) + 1, len(chances.listeners)
    outbreak = _Outbreak(
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(links, np.int32),
        np.empty(links, np.int32),
        np.empty(links, np.int32),
    )
    scored, visited = chances.ticks - chances.first_scored_tick + 1, 0
    for sample in range(first, stop):
        reached, live = _spread(chances, seeds, seeded_at, places, subkey(key, sample), outbreak)
        visited += reached + live
        lost = np.zeros(reached)
        for place in range(1, reached):
            if places[outbreak.agents[place]] != IMMUNE:
                lost[place] = UNIT * min(1.0, (chances.ticks - outbreak.converted_at[place] + 1) / scored)
                sums[outbreak.agents[place], 0] += round(lost[place])
        if sums.shape[1] > 1:
            for link in range(live):
                outbreak.listeners[link] = places[outbreak.listeners[link]]
            carried, dominated = _carried(outbreak, live, lost), _dominated(outbreak, live, lost)
            for place in range(1, reached):
                sums[outbreak.agents[place], 1] += round(dominated[place])
                sums[outbreak.agents[place], 2] += round(carried[place])
        for agent in outbreak.agents[1:reached]:
            places[agent] = min(places[agent], UNTOUCHED)
    return visited


@kernel
def _spread(
    chances: LiveLinkChances,
    seeds: np.ndarray,
    seeded_at: np.ndarray,
    places: np.ndarray,
    key: int,
    outbreak: _Outbreak,
) -> tuple[int, int]:
    """Dijkstra's search, in which the links that take one tick need no heap."""
    starts, listeners, transmission_scale, recovery_scale, _, ticks = chances
    agents, converted_at = outbreak.agents, outbreak.converted_at
    later = [np.int64(ticks + 1) << _AGENT_BITS]
    turn, reached, live, seeded = 1, 1, 0, 0
    while True:
        tick = converted_at[turn] + 1 if turn < reached else later[0] >> _AGENT_BITS
        if seeded < len(seeds):
            tick = min(tick, seeded_at[seeded])
        if tick > ticks:
            return reached, live
        while seeded < len(seeds) and seeded_at[seeded] == tick:
            agents[reached], converted_at[reached] = seeds[seeded], tick
            reached, seeded = reached + 1, seeded + 1
        while later[0] >> _AGENT_BITS == tick:
            reached = _convert(heapq.heappop(later) & (2**_AGENT_BITS - 1), tick, places, outbreak, reached)
        while turn < reached and converted_at[turn] < tick:
            speaker = agents[turn]
            prefetch(starts, agents[min(turn + 2 * _LOOK_AHEAD, reached - 1)])
            prefetch(listeners, starts[agents[min(turn + _LOOK_AHEAD, reached - 1)]])
            # A speaker's draws are its own, so a sample is the same whoever is picked.
            own, row = subkey(key, speaker), starts[speaker]
            recovery, transmission = _of(recovery_scale, speaker), _of(transmission_scale, speaker)
            duration = 1.0
            if recovery:
                duration = min(1 + np.floor(recovery * math.log(uniform(own, 0))), ticks)
            # Each link gets one try at each tick of the same duration. Jump to the next that succeeds.
            link = 0
            while True:
                failures = np.floor(transmission * math.log(uniform(own, link + 1)))
                if failures >= (starts[speaker + 1] - row - link) * duration:
                    break
                skipped = np.floor(failures / duration)
                listener = listeners[row + link + int(skipped)]
                link, heard_at = link + int(skipped) + 1, tick + int(failures - skipped * duration)
                if heard_at > ticks or places[listener] == IMMUNE:
                    continue
                outbreak.speakers[live], outbreak.listeners[live] = turn, listener
                outbreak.heard_at[live], live = heard_at, live + 1
                if heard_at == tick:
                    reached = _convert(listener, tick, places, outbreak, reached)
                elif places[listener] == UNTOUCHED:
                    heapq.heappush(later, np.int64(heard_at) << _AGENT_BITS | np.int64(listener))
            turn += 1


@inlined
def _of(values: Any, agent: Any) -> Any:
    return values[min(agent, len(values) - 1)]


@inlined
def _convert(agent: Any, tick: Any, places: Any, outbreak: Any, reached: int) -> int:
    if places[agent] != UNTOUCHED:
        return reached
    places[agent], outbreak.agents[reached], outbreak.converted_at[reached] = reached, agent, tick
    return reached + 1


@kernel
def _carried(outbreak: _Outbreak, live: int, lost: np.ndarray) -> np.ndarray:
    """By place: the losses of all whom it converts, and whom they do. Those who tie take equal parts."""
    speakers, listeners = outbreak.speakers, outbreak.listeners
    ties, carried = np.zeros(len(lost), np.int32), np.zeros(len(lost))
    is_first = np.empty(live, np.bool_)
    for link in range(live):
        is_first[link] = outbreak.heard_at[link] == outbreak.converted_at[listeners[link]]
        ties[listeners[link]] += is_first[link]
    for link in range(live - 1, -1, -1):
        if is_first[link]:
            listener = listeners[link]
            carried[speakers[link]] += (lost[listener] + carried[listener]) / ties[listener]
    return carried


@kernel
def _dominated(outbreak: _Outbreak, live: int, lost: np.ndarray) -> np.ndarray:
    """By place: the losses of those to whom every live path leads through it. Uses the links up.

    From a spanning tree, each listener moves up until it hangs from an ancestor of all its speakers.
    """
    speakers, listeners = outbreak.speakers, outbreak.listeners
    parents = np.full(len(lost), _ROOT, np.int32)
    for link in range(live - 1, -1, -1):
        parents[listeners[link]] = speakers[link]
    has_moved = True
    while has_moved:
        has_moved, kept = False, 0
        for link in range(live):
            speaker, listener = speakers[link], listeners[link]
            common, other = parents[listener], speaker
            while common != other and common != _ROOT:
                if common > other:
                    common = parents[common]
                else:
                    other = parents[other]
            has_moved |= common != parents[listener]
            parents[listener] = common
            speakers[kept], listeners[kept] = speaker, listener
            kept += common != _ROOT
        live = kept
    dominated = np.zeros(len(lost))
    for place in range(len(lost) - 1, 0, -1):
        dominated[parents[place]] += lost[place] + dominated[place]
    return dominated
