"""What a link's other columns or attributes mean: its weight, its relation, or nothing to a simulation."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from distsim.collective import Collective, Rank, all_gather
from distsim.errors import InputError, suggest
from distsim.graphs.options import GraphOptions
from distsim.graphs.reading.arcs import Arcs, total
from distsim.progress import counted
from distsim.tables.cells import MISSING
from distsim.tables.header import is_number, key

SAMPLE = 1000
_MOST_KINDS = 20
IS_MUTUAL = {"directed": False, "undirected": True, "mutual": True}
"""By what Gephi calls a link's type."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


WEIGHTS = ("weight", "weights")
OTHER_WEIGHTS = _words("value count counts strength frequency freq intensity w wt edgeweight linkweight")
SIGNS = _words("sign signs signed polarity valence sentiment stance trust")
_RELATIONS = _words(
    "relation relations relationship relationtype relationshiptype rel reltype layer layerid layername "
    "interaction interactiontype edgetype linktype tietype predicate"
)
_KINDS = _words("type kind action tie")
_UNRELATED = _words(
    "id ids idx index key no label name type kind text url code directed color colour r g b x y z lat lon "
    "lng latitude longitude t ts time timestamp timeset date datetime epoch utc at since until start end "
    "onset terminus created updated year month week day hour wave period step tick round part partition "
    "shard batch"
)
_ENDS = _words("source target src dst from to unnamed")
ATTENTION = re.compile(
    r"(?i)(re)?(follow|friend|like|share|tweet|post|mention|repl|quote|comment|forward|subscri|cit|link|read"
    r"|know|trust|listen|talk|call|email|message|colleague|coworker|family|work|contact|advice|neighbou?r)"
    r"(e?s|e?d|ing|e[ds]?|y|ie[sd]|bes?|ship|er)?([ _-]?to)?"
)
"""Kinds of link that all mean that one account hears another."""
_TIME = re.compile(r"\d{9,}(\.\d*)?|\d+[-/]\d+[-/].*|\d+\.\d+\.\d+.*|.*\d:\d\d.*")


@dataclass
class LinkAttributes:
    """Cells come as text. The first of them are cheap, while `distinct` may take a pass over a file."""

    names: Sequence[str]
    head: Callable[[str], pl.Series]
    distinct: Callable[[str], pl.Series]
    """Up to `SAMPLE` values."""


def filled(cells: pl.Series) -> list[str]:
    return [text for cell in cells.drop_nulls().to_list() if (text := cell.strip()) not in MISSING]


def mostly(test: Callable[[str], object], cells: Sequence[str]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells) > len(cells)


def are_times(cells: Sequence[str]) -> bool:
    return mostly(_TIME.fullmatch, cells)


def are_amounts(cells: Sequence[str]) -> bool:
    return mostly(is_number, cells) and not are_times(cells)


def is_unrelated(name: str) -> bool:
    """Whether a name is that of an id, a time, a drawing or one end's own property."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()) or [""]
    return (
        words[0] in _ENDS or words[-1] in _UNRELATED or words[-1].endswith(("id", "time", "date", "edgekey"))
    )


def names_relation(name: str) -> bool:
    return key(name) in _RELATIONS or key(name) in _KINDS


def choose_weight(attributes: LinkAttributes, source: str) -> str | None:
    """The one attribute that weighs the links, where the user has not said."""
    for name in attributes.names:
        if key(name) in SIGNS:
            signs = attributes.distinct(name).drop_nulls().sort()
            if len(signs) > 1 or signs.str.contains(r"(?i)^(-|neg)").any():
                raise InputError(
                    f"{name!r} gives the links of {source} a sign ({_listed(signs)}), and a negative link "
                    f'is not listening. Set graph.relation_column = "{name}" and graph.relation to the sign '
                    "to keep. Or count them all, with graph.weight = false or the name of their weight."
                )
    for wanted in WEIGHTS:
        if named := sorted((name for name in attributes.names if key(name) == wanted), reverse=True):
            name, is_alone = named[0], len(attributes.names) == 1
            if is_alone or filled(attributes.head(name)) or filled(attributes.distinct(name)):
                return name
    rivals = [name for name in attributes.names if _could_weigh(name, attributes)]
    if len(rivals) == 1 and key(rivals[0]) in OTHER_WEIGHTS:
        return rivals[0]
    if rivals:
        raise InputError(
            f"The links of {source} have numbers in {_listed(rivals)}, which could be weights, or something "
            f'else such as ratings or distances. Set graph.weight = "{rivals[0]}" to weigh links by that, '
            "or graph.weight = false."
        )
    return None


def _could_weigh(name: str, attributes: LinkAttributes) -> bool:
    if is_unrelated(name) or names_relation(name):
        return False
    cells = filled(attributes.head(name)) or filled(attributes.distinct(name))
    if key(name) in OTHER_WEIGHTS:
        return any(map(is_number, cells)) and not are_times(cells)
    return are_amounts(cells) and (len(set(cells)) > 1 or len(filled(attributes.distinct(name))) > 1)


def weight_note(weight: str | None) -> str:
    return "Links have no weights." if weight is None else f"Weights are from {weight!r}."


def choose_relations(
    arcs: Arcs, candidates: Mapping[str, pl.Series], options: GraphOptions, rank: Rank
) -> Collective[np.ndarray | None]:
    """Which links to keep, given the columns that may say what kind each is. None for all."""
    given = options.relation
    wanted = None if given is None else [str(one) for one in (given if isinstance(given, tuple) else [given])]
    known: list[str] = []
    for name, cells in candidates.items():
        own = cells.filter(arcs.has_both_ends).unique().fill_null("").sort().head(SAMPLE)
        kinds = pl.concat((yield from all_gather(own, rank))).unique().sort()
        known += kinds.to_list()
        if wanted is not None and set(wanted) <= set(kinds):
            kept = cells.fill_null("").is_in(wanted).to_numpy()
            count = yield from total(len(kept) - kept.sum(), rank)
            arcs.notes.append(f"Kept the relation {_listed(wanted)}, and left out {counted(count, 'link')}.")
            arcs.choices |= {"relation": given, "relation_column": name}
            return kept
        is_vague = key(name) not in _RELATIONS and options.relation_column is None
        is_prose = mostly(lambda kind: kind.count(" ") > 3, kinds.to_list())
        if len(kinds) < 2 or (len(kinds) > _MOST_KINDS and (is_vague or is_prose)):
            continue
        if given == "all" or (
            given is None and is_vague and all(map(ATTENTION.fullmatch, filter(None, kinds)))
        ):
            arcs.notes.append(f"Links of every kind in {name!r} count alike: {_listed(kinds)}.")
            arcs.choices |= {"relation": "all", "relation_column": name}
        elif given is None:
            raise InputError(
                f"{arcs.name} holds several relations in {name!r}: {_listed(kinds)}. Set graph.relation to "
                f'the one that means listening, such as "{kinds[-1]}", to a list of them, or to "all".'
            )
    if wanted is not None and given != "all":
        absent = next((one for one in wanted if one not in known), wanted[0])
        fix = suggest(absent, known) if known else "Name the column that holds it in graph.relation_column."
        raise InputError(f"No link of {arcs.name} has the relation {absent!r}. {fix}")
    if options.relation_column is not None:
        arcs.choices["relation_column"] = next(iter(candidates))
    return None


def _listed(items: Sequence[str] | pl.Series) -> str:
    return ", ".join(f"{item!r:.40}" for item in items[:8]) + ", …" * (len(items) > 8)
