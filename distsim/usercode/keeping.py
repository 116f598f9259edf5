"""Compile a user's code once in each process, for as long as the values that it reads stay the same."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from distsim.usercode.survey import Survey

Kept = TypeVar("Kept")
_MOST_KEPT = 256
_kept: OrderedDict[Hashable, Any] = OrderedDict()
_lock = threading.RLock()


@dataclass(frozen=True)
class Values:
    """Equal for two pieces of code in this process that compile to the same."""

    digest: str
    opaque_ids: tuple[int, ...]
    opaque: list[Any] = field(compare=False)
    """Objects that show no state count by their ids, which stay their own while they are held here."""


def values_of(code: Any) -> Values:
    survey = Survey.of(code)
    opaque = survey.opaque if survey.is_whole else [object()]
    return Values(survey.digest, tuple(map(id, opaque)), opaque)


def kept(key: Hashable, make: Callable[[], Kept]) -> Kept:
    with _lock:
        if key not in _kept:
            _kept[key] = make()
            if len(_kept) > _MOST_KEPT:
                _kept.popitem(last=False)
        _kept.move_to_end(key)
        return _kept[key]
