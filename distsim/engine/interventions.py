"""What can be done to a paused run. Each collective checks everything before it changes anything."""

from dataclasses import replace
from typing import Any

import numpy as np

from distsim.collective import Collective, all_gather
from distsim.engine.history import Intervention
from distsim.engine.membership import Membership
from distsim.engine.partition import Partition
from distsim.errors import InputError
from distsim.graphs.editing import with_links, without_links
from distsim.scenarios.matching import agent_numbers, find_ids, first_id
from distsim.scenarios.roles import role_names


def apply(partition: Partition, intervention: Intervention) -> Collective[None]:
    actions: dict[str, Any] = {
        act.__name__: act for act in (remove, restore, assign, add_links, remove_links)
    }
    yield from actions[intervention.action](partition, *intervention.arguments)
    if partition.checkpoints and partition.rank.index == 0:
        partition.checkpoints.history.append(intervention)


def remove(partition: Partition, ids: Any) -> Collective[None]:
    rows = yield from find_ids(ids, "remove()", partition.links.graph, partition.rank)
    yield from _take_effect(partition, _with_removed(partition.members, rows, True))


def restore(partition: Partition, ids: Any) -> Collective[None]:
    rows = yield from find_ids(ids, "restore()", partition.links.graph, partition.rank)
    yield from _refuse_off_duty(partition, rows, "restore()")
    yield from _take_effect(partition, _with_removed(partition.members, rows, False))


def assign(partition: Partition, ids: Any, code: int) -> Collective[None]:
    rows, members = (
        (yield from find_ids(ids, "assign()", partition.links.graph, partition.rank)),
        partition.members,
    )
    yield from _refuse_off_duty(partition, rows, "assign()")
    if code:  # a model that has no such groups says so now
        key, group = list(partition.scenario.groups.items())[code - 1]
        partition.model.campaign(key, role_names(partition.scenario)[code], group)
    codes = members.codes.copy()
    codes[rows] = code
    yield from _take_effect(partition, replace(members, codes=codes, in_use=members.in_use | {code} - {0}))


def add_links(
    partition: Partition, listeners: Any, speakers: Any, weights: np.ndarray | None
) -> Collective[None]:
    ends = yield from _numbered(partition, listeners, speakers, "add_links()")
    yield from partition.relink(with_links(partition.links.graph, *ends, weights))


def remove_links(partition: Partition, listeners: Any, speakers: Any) -> Collective[None]:
    ends = yield from _numbered(partition, listeners, speakers, "remove_links()")
    yield from partition.relink(without_links(partition.links.graph, *ends))


def _numbered(partition: Partition, listeners: Any, speakers: Any, what: str) -> Collective[tuple[Any, Any]]:
    graph, rank = partition.links.graph, partition.rank
    first = yield from agent_numbers(listeners, what, graph, rank)
    return first, (yield from agent_numbers(speakers, what, graph, rank))


def _with_removed(members: Membership, rows: np.ndarray, is_removed: bool) -> Membership:
    flags = np.zeros(len(members.codes), bool) if members.is_removed is None else members.is_removed.copy()
    flags[rows] = is_removed
    return replace(members, is_removed=flags)


def _refuse_off_duty(partition: Partition, rows: np.ndarray, what: str) -> Collective[None]:
    members = partition.members
    rows = rows[np.isin(members.codes[rows], members.off_duty(partition.scenario, partition.tick))]
    if (node := (yield from first_id(partition.links.graph, rows, partition.rank))) is not None:
        raise InputError(
            f"{what} lists {node!r}, whom its group's before or after keeps removed. Leave it out."
        )


def _take_effect(partition: Partition, members: Membership) -> Collective[None]:
    if not any((yield from all_gather(bool(members.is_measured().any()), partition.rank))):
        raise InputError("That would leave no regular agent to measure. List fewer agents.")
    partition.regroup(members)
