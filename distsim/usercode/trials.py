"""Try a user's code for what reading it cannot show: hidden chance, state, and an eye on the batch."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from distsim.usercode.copying import private_copy
from distsim.usercode.keeping import values_of
from distsim.usercode.refusals import unrepeatable

_ROUNDING = 1e-4  # a matrix product's last bits depend on the number of rows


def try_signals(
    model: Any, running: Any, evidence: Callable[[Any, np.ndarray], np.ndarray], agents: np.ndarray
) -> None:
    """Compare the copy that has run so far with a new one, at one tick."""
    given, new = evidence(running, agents), private_copy(model, is_rule=False)
    if not np.array_equal(evidence(new, agents), given):
        cause = "it gave two results for the same draws, so it has chance or state of its own"
        raise unrepeatable(model, "signals.model", cause)
    used, some = values_of(new), given[1::2]
    with suppress(Exception):  # a class that cannot take some of the agents fails by itself where it must
        some = evidence(new, agents[1::2].copy())
    if values_of(new).digest != used.digest:
        raise unrepeatable(model, "signals.model", "it keeps state between calls")
    if not np.allclose(some, given[1::2], rtol=_ROUNDING, atol=_ROUNDING):
        raise unrepeatable(model, "signals.model", "an agent's row depends on which others are in the batch")


def try_rule(rule: Any, key: str, compiled: Any, arguments: list[np.ndarray]) -> None:
    """Compiled code can keep state only in a C function, such as one that ctypes finds."""
    results = set()
    with suppress(Exception):  # the run reports it, if real beliefs raise it too
        for _ in range(32):
            results.add(compiled(*map(np.copy, arguments)).tobytes())
    if len(results) > 1:
        raise unrepeatable(rule, key, "it gave two results for the same arguments")
