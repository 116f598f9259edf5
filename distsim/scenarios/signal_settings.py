"""The `[signals]` table of a scenario."""

import os
from functools import cached_property
from itertools import combinations
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from distsim.per_agent import PerAgent
from distsim.settings import Settings

MOST_HYPOTHESES = 1024
ARRAY_KEYS = ("tables", "means", "covariances")


class SignalSettings(Settings):
    """Arrays are nested lists, NumPy arrays or paths of .npy files.

    With several sets of tables or means, agent number a uses set a mod their count.
    """

    kind: Literal["gaussian", "categorical"] = "gaussian"
    hypotheses: int = Field(4, ge=2, le=MOST_HYPOTHESES)
    strength: Annotated[float | str, PerAgent(ge=0, le=10_000)] = 0.65
    tables: Any = None
    means: Any = None
    covariances: Any = None
    model: Any = None
    """The user's own object, with `log_likelihoods(agents, truth, draws)`."""

    @cached_property
    def chances(self) -> np.ndarray:
        """[set, hypothesis, symbol]."""
        tables = _array("tables", self.tables, 2, 3)
        if tables.min() <= 0:
            raise ValueError(
                "signals.tables must be positive, or one signal would rule a hypothesis out for ever: "
                "in place of 0, use a small chance such as 1e-9."
            )
        sums = tables.sum(axis=2, keepdims=True)
        if (error := np.abs(sums - 1)).max() > 0.011:
            raise ValueError(
                f"Each row of signals.tables holds one hypothesis's chances and must sum to 1, "
                f"but one sums to {sums.flat[error.argmax()]:g}."
            )
        return tables / sums

    @cached_property
    def centres(self) -> np.ndarray:
        """[set, hypothesis, dimension]."""
        return _array("means", self.means, 2, 3)

    @cached_property
    def factors(self) -> np.ndarray:
        """The covariances' Cholesky factors: [set or 1, hypothesis or 1, dimension, dimension]."""
        sets, hypotheses, size = self.centres.shape
        given = np.eye(size) if self.covariances is None else self.covariances
        matrices = _array("covariances", given, 2, 4)
        if matrices.shape not in [(a, b, size, size) for a in (1, sets) for b in (1, hypotheses)]:
            raise ValueError(
                f"signals.covariances must have the shape {size, size}, {hypotheses, size, size} or "
                f"{sets, hypotheses, size, size} to go with signals.means."
            )
        try:
            if not np.allclose(matrices, matrices.swapaxes(2, 3)):
                raise np.linalg.LinAlgError
            return np.linalg.cholesky(matrices)
        except np.linalg.LinAlgError:
            raise ValueError(
                "Each matrix in signals.covariances must be symmetric and positive definite."
            ) from None

    def lookalikes(self) -> tuple[int, int] | None:
        """Two hypotheses, from 1, that no agent can tell apart."""
        if self.tables is not None:
            traits = [self.chances]
        elif self.means is not None:
            traits = [self.centres, self.factors] if self.factors.shape[1] > 1 else [self.centres]
        else:
            return (1, 2) if self.model is None and self.strength == 0 else None
        prints = [hash(tuple(trait[:, k].tobytes() for trait in traits)) for k in range(self.hypotheses)]
        pairs = combinations(range(self.hypotheses), 2)
        return next(((a + 1, b + 1) for a, b in pairs if prints[a] == prints[b]), None)

    @model_validator(mode="before")
    @classmethod
    def _infer(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key, kind in ("tables", "categorical"), ("means", "gaussian"):
                if values.get(key) is not None:
                    return {"kind": kind, "hypotheses": _array(key, values[key], 2, 3).shape[1], **values}
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [f"signals.{key}" for key in ("tables", "means", "model") if getattr(self, key) is not None]
        if len(given) > 1:
            raise ValueError(f"Give only one of {' and '.join(given)}.")
        if given and self.strength != SignalSettings.model_fields["strength"].default:
            raise ValueError(
                f"signals.strength is for the default signals, and has no effect beside {given[0]}."
            )
        if (self.kind == "categorical") != (self.tables is not None):
            raise ValueError(
                'signals.kind = "categorical" goes with signals.tables: a row of chances a hypothesis.'
            )
        if self.covariances is not None and self.means is None:
            raise ValueError("signals.covariances needs signals.means.")
        if self.model is not None and not callable(getattr(self.model, "log_likelihoods", None)):
            raise ValueError(
                "signals.model must be an object with a method log_likelihoods(agents, truth, draws)."
            )
        if self.tables is not None or self.means is not None:
            rows = (self.chances if self.means is None else self.centres).shape[1]
            if rows != self.hypotheses:
                raise ValueError(f"{given[0]} has {rows} rows, but signals.hypotheses is {self.hypotheses}.")
        if self.means is not None:
            _ = self.factors  # factoring checks the covariances
        return self


def _array(key: str, given: Any, fewest_axes: int, most_axes: int) -> np.ndarray:
    try:
        is_file = isinstance(given, str | os.PathLike)
        values = np.asarray(
            np.load(given, mmap_mode="r", allow_pickle=False) if is_file else given, np.float64
        )
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise ValueError(
            f"signals.{key} must be rows of equally many numbers, or a .npy file ({error})."
        ) from None
    if not fewest_axes <= values.ndim <= most_axes or not values.size or not np.isfinite(values).all():
        raise ValueError(f"signals.{key} must hold finite numbers, nested {fewest_axes} to {most_axes} deep.")
    return np.ascontiguousarray(values.reshape((1,) * (most_axes - values.ndim) + values.shape))
