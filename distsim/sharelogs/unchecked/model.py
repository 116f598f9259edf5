"""A logistic model of a story's label from its evidence and its pace."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from distsim.sharelogs.unchecked.evidence import WEIGHT, evidence, fake_rate, log_odds

SPANS = {"minute": 60, "quick": 600, "hour": 3600, "day": 86_400}
"""A story's pace is how many of its later shares came within so many seconds of its first."""
_PRIOR_SHARES = 10
_STEPS = 50

Totals = dict[str, np.ndarray]


@dataclass
class LabelModel:
    usual_pace: np.ndarray
    weights: np.ndarray
    """Of a constant, the evidence and each span."""

    @classmethod
    def fit(cls, totals: Totals, is_fake: np.ndarray) -> Self:
        """A ridge pulls the weights towards the evidence alone, which is what few labels come to."""
        fake, real = np.count_nonzero(is_fake), np.count_nonzero(~is_fake)
        usual = np.array([totals[span].sum() for span in SPANS]) / max(totals["later"].sum(), 1)
        prior = np.array([log_odds(fake_rate(fake, real)), WEIGHT, *[0] * len(SPANS)])
        model = cls(usual, prior.copy())
        if fake and real:
            features = model._features(totals)
            model.weights = _ridge_logistic(features, is_fake, prior)
            # Who shared a story always counts, whatever a handful of labels suggests.
            model.weights[1] = max(model.weights[1], 1)
        return model

    def log_odds(self, totals: Totals) -> np.ndarray:
        # Not a matrix product, whose last bit can depend on the row: equal stories must tie.
        return (self._features(totals) * self.weights).cumsum(axis=1)[:, -1]

    def loss(self, totals: Totals, is_fake: np.ndarray) -> float:
        return _log_loss(self.log_odds(totals), is_fake)

    def _features(self, totals: Totals) -> np.ndarray:
        later = totals["later"]
        pace = (
            (totals[span] - usual * later) / (later + _PRIOR_SHARES)
            for span, usual in zip(SPANS, self.usual_pace, strict=True)
        )
        return np.column_stack([np.ones(len(later)), evidence(totals), *pace])


def _log_loss(odds: np.ndarray, outcomes: np.ndarray) -> float:
    return np.sum(np.logaddexp(0, odds) - outcomes * odds)


def _ridge_logistic(features: np.ndarray, outcomes: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Newton's method, with steps halved until they help."""

    def loss(weights: np.ndarray) -> float:
        return _log_loss(features @ weights, outcomes) + np.sum((weights - prior) ** 2) / 2

    weights = prior
    for _ in range(_STEPS):
        chances = (1 + np.tanh(features @ weights / 2)) / 2
        curvature = (features.T * (chances * (1 - chances))) @ features + np.eye(len(prior))
        step = np.linalg.solve(curvature, features.T @ (chances - outcomes) + weights - prior)
        now = loss(weights)
        while np.abs(step).max() > 1e-6 and loss(weights - step) > now:
            step /= 2
        weights = weights - step
        if np.abs(step).max() <= 1e-6:
            break
    return weights
