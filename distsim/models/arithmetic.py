"""exp and log for a model's rules, which unlike the engine's may be given any number."""

from typing import Any

import numpy as np

from distsim.compiled.functions import exp as bounded_exp
from distsim.compiled.functions import log as bounded_log
from distsim.compiled.jit import inlined
from distsim.compiled.vectors import maximum, where

_HIGHEST_EXPONENT = 88.0
_TINY = float(np.finfo(np.float32).tiny)


@inlined
def exp(x: Any) -> Any:
    """Infinite from 88 up, and never below exp(−60)."""
    return where(x < _HIGHEST_EXPONENT, bounded_exp(x), x * np.inf)


@inlined
def log(x: Any) -> Any:
    beyond = where(x == 0.0, -np.inf, where(x > 0.0, np.inf, np.nan))
    return where((x > 0.0) & (x < np.inf), bounded_log(maximum(x, _TINY)), beyond)
