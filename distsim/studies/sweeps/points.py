"""From grids, listed points and sampled ranges to the values that each point sets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import combinations, product
from typing import Any

import numpy as np

from distsim.errors import InputError, suggest
from distsim.scenarios.scenario import Scenario
from distsim.settings import dotted
from distsim.studies.sweeps.settings import MOST_POINTS, SweepSettings

Values = dict[str, Any]
_RANGE_FORM = "{ from = 0.1, to = 2.0 }"


@dataclass
class _Range:
    low: float
    high: float
    log: bool

    @classmethod
    def read(cls, name: str, given: Any, allowed: set[str]) -> "_Range":
        if isinstance(given, list) and len(given) == 2:
            given = {"from": given[0], "to": given[1]}
        ends = [given.get("from"), given.get("to")] if isinstance(given, Mapping) else [None]
        if not all(isinstance(end, int | float) and math.isfinite(end) for end in ends):
            raise InputError(f"{name} needs two numbers, as in {_RANGE_FORM}.")
        if unknown := given.keys() - {"from", "to", *allowed}:
            raise InputError(
                f"{name} takes from, to, {' and '.join(sorted(allowed))}, but not {min(unknown)}."
            )
        span = cls(given["from"], given["to"], given.get("log") is True)
        if span.log and min(span.low, span.high) <= 0:
            raise InputError(f"{name} has log = true, so both its ends must be above 0.")
        return span

    def at(self, shares: np.ndarray, whole: bool) -> list[Any]:
        low, high = self.low, self.high
        values = low * (high / low) ** shares if self.log else low + (high - low) * shares
        return [round(value) if whole else float(f"{value:.12g}") for value in values.tolist()]


def expand(sweep: SweepSettings, seed: int) -> list[Values]:
    """Each point's dotted keys and values."""
    factors = [sweep.points or [{}], _samples(sweep, seed)]
    factors += [_axis(key, given) for key, given in sweep.vary.items()]
    for one, other in combinations([set().union(*factor) for factor in factors], 2):
        if twice := one & other:
            raise InputError(
                f"{min(twice)} is varied twice. Keep it in one of sweep.vary, points and ranges."
            )
    if (count := math.prod(map(len, factors))) > MOST_POINTS:
        raise InputError(
            f"The study has {count:,} points; the limit is {MOST_POINTS:,}. Use fewer, or sweep.ranges."
        )
    return [{key: value for part in parts for key, value in part.items()} for parts in product(*factors)]


@cache
def is_whole(key: str) -> bool:
    """Whether a numeric scenario key takes only integers."""
    if ".where." in key or (key.startswith("model.") and key != "model.name"):
        return ".where." in key  # a column's categories, or a model's parameter
    model: Any = Scenario
    kinds: set[Any] = set()
    names = iter(key.split("."))
    for name in names:
        if name not in getattr(model, "model_fields", {}):
            raise InputError(f"Unknown key {key!r}. {suggest(key, Scenario.dotted_keys())}")
        model = model.model_fields[name].annotation
        if name == "campaigns":
            model, _ = model.__args__[1], next(names, None)
        kinds = {model, *getattr(model, "__args__", ())}
    if not kinds & {int, float} or getattr(model, "__origin__", None) is tuple:
        raise InputError(f"{key} is not a number, so it has no range. List its values instead.")
    return float not in kinds


def _axis(key: str, given: Any) -> list[Values]:
    name = f"{key} in sweep.vary"
    if isinstance(given, Mapping):
        span, steps = _Range.read(name, given, {"steps", "log"}), given.get("steps")
        if not isinstance(steps, int) or not 2 <= steps <= MOST_POINTS:
            raise InputError(f"{name} needs steps, from 2 to {MOST_POINTS:,}, such as steps = 11.")
        given = span.at(np.linspace(0, 1, steps), is_whole(key))
    if not isinstance(given, list) or not given:
        raise InputError(f"{name} needs a list of values, such as [0.1, 0.2], not {given!r:.60}.")
    return [dotted({key: value}) for value in given]


def _samples(sweep: SweepSettings, seed: int) -> list[Values]:
    """Asking for more samples keeps the earlier ones."""
    if not (keys := sorted(sweep.ranges)):
        return [{}]
    generator = np.random.default_rng(seed)
    if sweep.sampler == "sobol":
        from scipy.stats.qmc import Sobol

        shares = Sobol(len(keys), rng=generator).random_base2((sweep.samples - 1).bit_length())
    else:
        shares = generator.random((sweep.samples, len(keys)))
    columns = []
    for key, column in zip(keys, shares[: sweep.samples].T, strict=True):
        span = _Range.read(f"{key} in sweep.ranges", sweep.ranges[key], {"log"})
        if whole := is_whole(key):  # give the two ends the same chance as the integers between
            span = _Range(min(span.low, span.high) - 0.499, max(span.low, span.high) + 0.499, span.log)
        columns.append(span.at(column, whole))
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]
