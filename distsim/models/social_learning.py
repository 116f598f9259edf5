"""The papers' model, distributed hypothesis testing. At each tick agent i

1. observes a signal X, drawn under the true hypothesis;
2. states a public belief, bᵢ(k) ∝ fᵢ(X; k)^evidence · qᵢ(k)^memory;
3. pools what it hears into its private belief, qᵢ(k) ∝ ∏ⱼ bⱼ(k)^Wᵢⱼ.

So `voice` is log b, `heard` is log q and `signal` is log f, each up to a constant.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from distsim.models import (
    Agents,
    Campaign,
    FixedVoice,
    Forecastable,
    LogPooling,
    Model,
    Population,
    Snapshot,
    during,
    log,
    multiply_add,
    rule,
)
from distsim.models.distributions import dirichlet, leaning_to, probabilities, probability
from distsim.models.signals.observing import observe
from distsim.scenarios.scenario import Believers, Bots, Group, Scenario


@rule
def begin_at_random(me: Agents) -> None:
    for k in range(len(me.heard)):
        me.heard[k] = me.voice[k] = log(me.uniform(k))


@rule
def begin_from_prior(me: Agents) -> None:
    for k in range(len(me.heard)):
        me.heard[k] = me.voice[k] = me.prior[k]


@rule
def bayes(me: Agents) -> None:
    for k in range(len(me.voice)):
        me.voice[k] = multiply_add(me.signal[k], me.evidence, me.heard[k] * me.memory)


@rule
def believe_what_is_said(me: Agents) -> None:
    for k in range(len(me.heard)):
        me.heard[k] = me.voice[k]


@rule
def measure_belief(me: Agents) -> None:
    private, public = probability(me.heard, me.hypothesis), probability(me.voice, me.hypothesis)
    me.truthfulness, me.public_truthfulness, me.dissonance = private, public, abs(private - public)


class SocialLearning(Model):
    measures = ("truthfulness", "public_truthfulness", "dissonance")
    stated_measure = "public_truthfulness"
    rereads_voice = False
    forecast = Forecastable(
        "linear",
        (
            *("initial=uniform", "graph.self_weight", "learning.evidence", "learning.memory"),
            *(
                f"signals.{key}"
                for key in ("kind", "hypotheses", "strength", "tables", "means", "covariances", "model")
            ),
            *(f"groups.{key}" for key in ("belief", "hypothesis", "concentration", "before", "after")),
        ),
    )
    adopt = believe_what_is_said

    def __init__(self, population: Population) -> None:
        super().__init__(population)
        scenario, self.hypotheses = self.scenario, self.scenario.signals.hypotheses
        self.prepare, signal, self.before_tick = observe(population)
        self.begin, self.say = self._first_belief(), [signal, self._learning()]
        scale = scenario.pooling.confirmation_scale
        self.pooling = LogPooling(
            scenario.pooling.rule, scale and self.numbers("pooling.confirmation_scale", scale)
        )
        self.measure = [
            *(
                during(first, last, measure_belief(hypothesis=truth))
                for first, last, truth in scenario.truths
            ),
            *(
                replace(measure_belief(hypothesis=k - 1), first_column=3 * index)
                for index, k in enumerate(scenario.record.hypotheses, 1)
            ),
        ]

    def _first_belief(self) -> Any:
        if (initial := self.scenario.initial) == "random":
            return begin_at_random
        if initial == "uniform":
            return begin_from_prior(prior=np.zeros((self.hypotheses, 1)))
        prior = np.clip(self.numbers("initial", initial), 1e-9, 1 - 1e-9)  # certainty could never be revised
        return begin_from_prior(prior=leaning_to(self.scenario.truth_at(1), prior, self.hypotheses))

    def _learning(self) -> Any:
        learning = self.scenario.learning
        evidence, memory = (
            self.numbers(f"learning.{k}", getattr(learning, k)) for k in ("evidence", "memory")
        )
        if learning.rule is None:
            return bayes(evidence=evidence, memory=memory)
        from distsim.models.user_rules import user_update

        return user_update(learning.rule, self.hypotheses, self.attributes, evidence, memory)

    def campaign(self, key: str, role: str, group: Group) -> Campaign:
        if isinstance(group, Bots):
            given: Any = group.concentration
            shapes = (
                np.c_[list(given)]
                if isinstance(given, tuple)
                else self.numbers(f"{key}.concentration", given)
            )
            return Campaign(dirichlet(shapes, self.hypotheses))
        assert isinstance(group, Believers)
        if isinstance(group.belief, tuple):
            return Campaign(FixedVoice(np.log(group.belief_vector(self.hypotheses, 0))))
        belief, truths = self.numbers(f"{key}.belief", group.belief), self.scenario.truths
        if group.hypothesis or key != "debunkers":
            return Campaign(FixedVoice(leaning_to((group.hypothesis or 1) - 1, belief, self.hypotheses)))
        return Campaign(
            [
                during(first, last, FixedVoice(leaning_to(k, belief, self.hypotheses)))
                for first, last, k in truths
            ]
        )

    @classmethod
    def components(cls, scenario: Scenario) -> int:
        return scenario.signals.hypotheses

    @classmethod
    def recorded_measures(cls, scenario: Scenario) -> tuple[str, ...]:
        kinds = "private", "public", "dissonance"
        return *cls.measures, *(f"{kind}_{k}" for k in scenario.record.hypotheses for kind in kinds)

    @classmethod
    def tick_columns(cls, scenario: Scenario, ticks: np.ndarray) -> dict[str, np.ndarray]:
        firsts, _, truths = np.array(scenario.truths).T
        return (
            {"truth": truths[firsts.searchsorted(ticks, "right") - 1] + 1} if scenario.truth.schedule else {}
        )

    def columns(self, agents: Snapshot) -> list[pl.Series]:
        tables, logs = {}, {}
        for name, rows in ("private", agents.heard), ("public", agents.voice):
            tables[name], logs[f"log_{name}"] = probabilities(rows, self.scenario.record.log_beliefs)
        return [
            pl.Series(f"{name}_{k}", values)
            for name, table in (tables | logs if self.scenario.record.log_beliefs else tables).items()
            for k, values in enumerate(table, 1)
        ]

    def belief_in_truth(self, agents: Snapshot, tick: int) -> np.ndarray:
        return probabilities(agents.heard)[0][self.scenario.truth_at(tick)]

    def story_beliefs(self, agents: Snapshot, is_fake: np.ndarray, tick: int) -> tuple[np.ndarray, ...]:
        truth, even = self.scenario.truth_at(tick), 1 / self.hypotheses
        claims = np.where(is_fake, int(truth == 0), truth), np.arange(len(is_fake))  # or the first falsehood
        private, public = probabilities(agents.heard)[0], probabilities(agents.voice)[0]
        return private[claims], public[claims], (public.max(axis=0) - even).clip(0) / (1 - even)
