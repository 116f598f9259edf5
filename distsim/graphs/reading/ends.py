"""Which columns hold a link's listener and its speaker."""

import re

from distsim.errors import InputError
from distsim.graphs.account_columns import RESHARED, RESHARERS, reshare_ends
from distsim.graphs.options import Column, GraphOptions
from distsim.graphs.reading.attributes import (
    OTHER_WEIGHTS,
    SIGNS,
    WEIGHTS,
    are_times,
    filled,
    mostly,
    names_relation,
)
from distsim.graphs.reading.head import Head
from distsim.tables.header import key, unnamed
from distsim.tables.table import Table


def _spellings(names: str, endings: str = "id node nodeid") -> list[str]:
    return [name + ending for name in names.split() for ending in ("", *endings.split())]


LISTENERS = _spellings("listener follower source src from u i node1 user1 id1")
SPEAKERS = _spellings(
    "speaker followee followed following target dst dest destination to v j node2 user2 id2"
)
_OWNERS = "user userid username account accountid author authorid name screenname handle"
_LONGER_PAIRS = [
    (listener + owner, speaker + owner)
    for listener, speaker in (("from", "to"), ("source", "target"), ("src", "dst"), ("follower", "followee"))
    for owner in _OWNERS.split()
] + [("vertex1", "vertex2")]
"""These count only as pairs: beside `user_id`, a `source_user_id` is the one who is heard."""
NEVER_ENDS = {*WEIGHTS, "edgeid", "index", "unnamed:0", "type", "label", "time", "timestamp", "date"}
USUAL_NAMES = frozenset(
    [
        *LISTENERS,
        *SPEAKERS,
        *_spellings("user friend"),
        "weight",
        *RESHARERS,
        *RESHARED,
        *(name for pair in _LONGER_PAIRS for name in pair),
    ]
)

_ACCOUNT = re.compile("user|author|account|screenname|handle|person|actor|member|customer|student|poster")
_PERSON = re.compile(rf".*({_ACCOUNT.pattern}).*|(uid|reader|viewer|voter|director|woman|player|fan)s?(id)?")
_THING = re.compile(
    r"(item|movie|film|story|news|article|tweet|post|message|status|video|url|domain|(hash)?tag|topic|product"
    r"|book|song|paper|event|group|club|board|company|course|page|subreddit|thread|business|artist|album|track"
    r"|repo|repository|project|outlet|organi[sz]ation|forum|community|venue|place|location|game|team|bill)"
    r"s?(id|name|title)?"
)
_APP = re.compile(r"(?i)<a href=.*|(twitter|x) (for \w+|web \w+|lite).*")
_DEVICE = re.compile("(?i)web|android|iphone|ipad|ios|mobile|desktop|api|tweetdeck")
_MEASURE = re.compile(
    r"(?i)(n|num|total)[ _].+|.*[ _](count|weight|score)|rating|score|stars|distance|duration|amount"
)


def usual_names(options: GraphOptions) -> frozenset[str]:
    """The names that mark a header: the usual ones, and those of the columns that the user has chosen."""
    chosen = (options.source, options.target, options.weight, options.relation_column)
    names = (name for one in chosen for name in (one if isinstance(one, tuple) else [one]))
    return USUAL_NAMES | {
        key(part) for name in names if isinstance(name, str) for part in (name, *name.split("+"))
    }


def is_like_heading(cell: str) -> bool:
    return bool(
        _ACCOUNT.fullmatch(key(cell).removesuffix("id")) or re.fullmatch("node.?|col(umn)?1", key(cell))
    )


def chosen_column(table: Table, given: Column, setting: str) -> str:
    columns = table.first.columns
    if isinstance(given, str):
        return table.require(given, fix=f"Check graph.{setting}.")
    if given > len(columns):
        raise InputError(f"graph.{setting} = {given}, but {table.name} has only the columns {columns[:9]}.")
    return columns[given - 1]


def _given_end(table: Table, given: Column | tuple[Column, ...] | None, setting: str) -> list[str]:
    if isinstance(given, str):
        return table.require_id(given, fix=f"Check graph.{setting}.")
    return [
        chosen_column(table, one, setting) for one in (given if isinstance(given, tuple) else [given]) if one
    ]


def find_ends(
    table: Table, options: GraphOptions, head: Head, taken: list[str | None]
) -> tuple[list[str], list[str]]:
    ends = [_given_end(table, options.source, "source"), _given_end(table, options.target, "target")]
    if not all(ends):
        free = [name for name in table.columns if name not in (*taken, *ends[0], *ends[1])]
        ends = _usual_ends(table, ends, free, head, options)
    listener, speaker = ends
    if len(listener) != len(speaker) or listener == speaker:
        raise InputError(
            f"graph.source is {listener} and graph.target is {speaker}. They must be different columns, "
            "and equally many."
        )
    if options.two_mode is None and len(listener) == 1:
        check_kinds(table.name, listener[0], speaker[0])
    return listener, speaker


def check_kinds(table: str, one: str, other: str) -> None:
    """Whether two columns are named for accounts and for things."""
    for account, thing in (one, other), (other, one):
        if _PERSON.fullmatch(key(account)) and _THING.fullmatch(key(thing)):
            raise two_modes(table, f"{account!r} and {thing!r} are different kinds of thing")


def two_modes(table: str, seen: str) -> InputError:
    return InputError(
        f"{table} looks like a two-mode network: {seen}. Set graph.source and graph.target to two columns of "
        "accounts. Or set graph.two_mode = true to make agents of both kinds, or false if both hold accounts."
    )


def _usual_ends(
    table: Table, ends: list[list[str]], free: list[str], head: Head, options: GraphOptions
) -> list[list[str]]:
    """Fill in the ends that the user has not chosen: by their names, or else as the only columns left."""
    is_source_chosen = bool(ends[0])
    by_key = {key(name): name for name in free}
    pairs = [[by_key[one], by_key[other]] for one, other in _LONGER_PAIRS if {one, other} <= by_key.keys()]
    for side, names in enumerate((LISTENERS, SPEAKERS)):
        named = [name for name in free if key(name) in names]
        named = [name for name in named if len(name) > 1] or named
        named = [name for name in named if not _is_app(name, head)] or named
        if not ends[side] and len(named) > 1:
            raise _unclear(
                table, f"both {named[0]!r} and {named[1]!r} could be the {('listener', 'speaker')[side]}"
            )
        ends[side] = ends[side] or named
    if len(pairs) == 1 and not any(ends):
        return [[name] for name in pairs[0]]
    if (reshares := reshare_ends(free)) and not any(ends):
        if options.directed and options.reverse:
            # Together these say that the later column listens to the earlier, whatever their names.
            reshares.sort(key=free.index)
        return [[name] for name in reshares]
    left = [name for name in free if key(name) not in NEVER_ENDS and [name] not in ends]
    lacking = sum(not end for end in ends)
    if len(left) < lacking:
        raise InputError(
            f"{table.name} is not an edge list: its columns are {table.columns[:9]}. It needs two columns of "
            "node ids, named source and target or chosen with graph.source and graph.target. "
            "If it has another shape, set graph.format."
        )
    if table.first.has_header:
        if lacking and len(table.columns) > 2:
            left = [name for name in left if _could_be_end(name, head)]
            if len(left) != lacking:
                raise _unclear(table, "their names do not say which two are a link's ends")
        elif not lacking and not is_source_chosen:
            _check_source(table, ends[0][0], ends[1][0], left, head)
    ends = [end or [left.pop(0)] for end in ends]
    if not is_source_chosen and _is_app(ends[0][0], head):
        raise _unclear(table, f"{ends[0][0]!r} holds the app that a post was sent from")
    return ends


def _could_be_end(name: str, head: Head) -> bool:
    if (
        key(name) in (*OTHER_WEIGHTS, *SIGNS, "t", "ts", "year")
        or names_relation(name)
        or _MEASURE.fullmatch(name)
    ):
        return False
    return not (re.search("time|date|created", key(name)) and are_times(filled(head.cells(name))))


def _is_app(name: str, head: Head) -> bool:
    cells = filled(head.cells(name)) if key(name) == "source" else []
    return any(map(_APP.fullmatch, cells)) or mostly(_DEVICE.fullmatch, cells)


def _check_source(table: Table, listener: str, speaker: str, others: list[str], head: Head) -> None:
    """A column named `source` may say where a row came from, while another holds its author."""
    if table.first.text and table.first.text.separator == " " and unnamed(0) in others:
        raise _unclear(table, "its rows have more words than its header, as they would if names held spaces")
    if key(listener) != "source" or not others:
        return
    speakers = head.cells(speaker)
    heard = set(filled(speakers))
    if not heard.isdisjoint(filled(head.cells(listener))):
        return
    for name in others:
        cells = head.cells(name)
        is_about_an_end = key(name).startswith((key(listener), key(speaker))) or cells.equals(speakers)
        if _ACCOUNT.search(key(name)) and not is_about_an_end:
            raise _unclear(
                table, f"{listener!r} shares no id with {speaker!r}, so {name!r} may be the author"
            )


def _unclear(table: Table, seen: str) -> InputError:
    return InputError(
        f"{table.name} has the columns {table.columns[:12]}, and {seen}. Set graph.source to the listener's "
        "column and graph.target to the speaker's. If it is not an edge list, set graph.format; and if "
        "those are not names, graph.header = false."
    )
