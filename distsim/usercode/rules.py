"""Check a user's update or pooling rule, and compile it."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import polars as pl

from distsim.compiled.internals import NO_PYTHON_WRAPPER
from distsim.errors import InputError
from distsim.usercode.agent import AgentType, as_agent, why_unreadable
from distsim.usercode.copying import private_copy
from distsim.usercode.identity import name_of
from distsim.usercode.refusals import refuse_unrepeatable
from distsim.usercode.trials import try_rule


def takes_agent(rule: Callable[..., Any], arrays: int) -> bool:
    """Whether the rule requires one more argument than the arrays."""
    function: Any = getattr(rule, "py_func", rule)
    if not inspect.isfunction(function):
        return False
    return function.__code__.co_argcount - len(function.__defaults__ or ()) == arrays + 1


def compiled_rule(
    rule: Callable[..., Any], key: str, examples: list[np.ndarray], agent: AgentType, frame: pl.DataFrame
) -> Any:
    """A function of arrays like the examples, and then of an agent's words. `frame` has their columns."""
    refuse_unrepeatable(rule, key)
    function = private_copy(getattr(rule, "py_func", rule), is_rule=True)
    arguments = [*examples, agent.example()]
    try:
        inner = numba.njit(boundscheck=True, **NO_PYTHON_WRAPPER)(function)
        call = _caller(inner, len(examples), agent if takes_agent(rule, len(examples)) else None)
        compiled = numba.njit(tuple(map(numba.typeof, arguments)))(call)
    except (numba.NumbaError, TypeError) as error:
        if unknown := re.search(r"Unknown attribute '(\w+)' of type Agent\(", str(error)):
            cause = why_unreadable(unknown[1], frame)
            raise InputError(f"{key} = {name_of(rule)} reads agent.{unknown[1]}, {cause}") from None
        raise InputError(
            f"numba cannot compile your rule {rule!r} with {len(examples)} arrays: {error}"
        ) from None
    returned = compiled.nopython_signatures[0].return_type
    if getattr(returned, "ndim", None) != 1:
        raise InputError(f"Your rule {rule!r} must return a 1-D array of log-beliefs, not {returned}.")
    try_rule(rule, key, compiled, arguments)
    return compiled


def _caller(rule: Any, arrays: int, agent: AgentType | None) -> Callable[..., Any]:
    """The call also settles the types of any further arguments with defaults, as in `lambda p, l, k=k: …`."""
    if agent is None:
        return (lambda a, b, _: rule(a, b)) if arrays == 2 else lambda a, b, c, _: rule(a, b, c)
    if arrays == 2:
        return lambda a, b, words: rule(a, b, as_agent(words, agent))
    return lambda a, b, c, words: rule(a, b, c, as_agent(words, agent))
