"""The stage that calls a user's own update rule, compiled by numba, once per agent."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba import float64

from distsim.compiled.jit import kernel
from distsim.errors import InputError
from distsim.models.block import Stage, StageKind, stage
from distsim.scenarios.attributes import Attributes
from distsim.usercode.copying import private_copy
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.refusals import refuse_unrepeatable
from distsim.usercode.trials import try_rule


def user_update(
    rule: Callable[..., Any],
    hypotheses: int,
    attributes: Attributes,
    evidence: float | np.ndarray,
    memory: float | np.ndarray,
) -> Stage:
    """Reads the planes `heard` and `signal`, and writes `voice`."""
    examples = list(example_beliefs(2, hypotheses))
    kind = kept(("update", values_of(rule)), lambda: _update(compiled_rule(rule, "learning.rule", examples)))
    return kind(
        evidence=np.array(evidence, np.float64, ndmin=1), memory=np.array(memory, np.float64, ndmin=1)
    )


def example_beliefs(count: int, hypotheses: int) -> np.ndarray:
    odds = np.arange(1.0, count * hypotheses + 1).reshape(count, hypotheses)
    return np.log(odds / odds.sum(axis=1, keepdims=True))


def compiled_rule(rule: Callable[..., Any], key: str, examples: list[np.ndarray]) -> Any:
    arguments = tuple(map(numba.typeof, examples))
    refuse_unrepeatable(rule, key)
    function = private_copy(getattr(rule, "py_func", rule), is_rule=True)
    try:
        # The call settles the types of any further arguments with defaults, as in `lambda p, l, k=k: …`.
        inner = numba.njit(boundscheck=True)(function)
        call: Any = (lambda a, b: inner(a, b)) if len(arguments) == 2 else lambda a, b, c: inner(a, b, c)
        compiled = numba.njit(arguments, boundscheck=True)(
            call if getattr(function, "__defaults__", None) else function
        )
    except (numba.NumbaError, TypeError) as error:
        raise InputError(
            f"numba cannot compile your rule {rule!r} with {len(arguments)} arrays: {error}"
        ) from None
    returned = compiled.nopython_signatures[0].return_type
    if getattr(returned, "ndim", None) != 1:
        raise InputError(f"Your rule {rule!r} must return a 1-D array of log-beliefs, not {returned}.")
    try_rule(rule, key, compiled, examples)
    return compiled


@kernel
def of_row(values: np.ndarray, row: int) -> float:
    return values[row if len(values) > 1 else 0]


@kernel
def _copy_normalised(source: np.ndarray, exponent: float, target: np.ndarray) -> None:
    top, mass = -np.inf, 0.0
    for k in range(len(target)):
        top = max(top, source[k])
    for k in range(len(target)):
        mass += np.exp(exponent * (source[k] - top))
    for k in range(len(target)):
        target[k] = exponent * (source[k] - top) - np.log(mass)


@kernel
def accept(result: np.ndarray, target: np.ndarray) -> bool:
    if len(result) != len(target):
        return False
    top = result.max()
    for k in range(len(target)):
        target[k] = result[k] - top
        if not np.isfinite(target[k]):
            return False
    return True


def _update(compiled: Any) -> StageKind:
    @stage(runs_user_code=True, evidence=float64[::1], memory=float64[::1])
    def update(parameters: Any, block: Any) -> bool:
        hypotheses = block.components
        private, evidence = np.empty(hypotheses), np.empty(hypotheses)
        for at in range(block.size):
            if np.isnan(block.heard[0, at]):  # a removed account
                block.voice[:hypotheses, at] = 0
                continue
            _copy_normalised(block.heard[:, at], of_row(parameters.memory, block.first + at), private)
            _copy_normalised(block.signal[:, at], of_row(parameters.evidence, block.first + at), evidence)
            if not accept(compiled(private, evidence), block.voice[:hypotheses, at]):
                return False
        return True

    return update
