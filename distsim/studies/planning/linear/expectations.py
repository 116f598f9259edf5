"""What each agent is expected to say, in log-odds of the rival hypotheses against the truth.

In the base model an agent says `gate` × its pooled log-odds + `source`: a regular agent adds its mean
evidence to what it heard, and any other repeats its own belief.
"""

from dataclasses import dataclass

import numpy as np

from distsim.compiled.random import Stream, stream_key
from distsim.graphs.adjacency import Graph
from distsim.models.signals.objects import Draws, GaussianModel
from distsim.scenarios.roles import REGULAR
from distsim.scenarios.scenario import Believers, Bots, Scenario

RIVALS = 4
"""Rival hypotheses followed at once. Beyond that, the least promoted are averaged into one."""
DRAWS = 6
_SIGNALS_AVERAGED = 32


@dataclass
class Expectations:
    tick: int
    """The middle of the long run, for which the roles and the truth are taken."""
    gate: np.ndarray
    source: np.ndarray
    """[agent, rival]."""
    present: np.ndarray
    """1, or 0 for a removed account."""
    measured: np.ndarray
    debunking: np.ndarray
    """What a new debunker would say."""
    multiplicity: np.ndarray
    """How many hypotheses each rival stands for."""


def expect(scenario: Scenario, graph: Graph, groups: np.ndarray, draw: int | None = None) -> Expectations:
    """Over all that is random or, given a `draw`, over all but what each agent is able to tell apart.

    No setting may name a column.
    """
    tick, hypotheses = (scenario.long_run_start + scenario.ticks) // 2, scenario.signals.hypotheses
    truth = next(truth for _, last, truth in scenario.epochs if tick <= last)
    said = np.zeros((len(scenario.groups) + 1, hypotheses))
    learns, present = np.ones((2, len(said)), np.float32)
    for code, (key, group) in enumerate(scenario.groups.items(), 1):
        if isinstance(group, Believers):
            said[code] = np.log(group.belief_vector(hypotheses, truth if key == "debunkers" else 0))
        elif isinstance(group, Bots) and not np.isscalar(group.concentration):
            from scipy.special import digamma

            said[code] = digamma(np.array(group.concentration))
        if tick < group.start or (group.stop is not None and tick > group.stop):
            present[code] = learns[code] = (group.before if tick < group.start else group.after) == "regular"
        else:
            learns[code] = 0
    said -= said[:, truth, None]

    speaking = (1 - learns) * present
    promoted = (np.bincount(groups, minlength=len(said)) * speaking) @ said
    rivals = [k for k in np.argsort(-promoted, kind="stable") if k != truth]
    merge = np.zeros((hypotheses, RIVALS), np.float32)
    merge[rivals, np.minimum(range(len(rivals)), RIVALS - 1)] = 1
    multiplicity = merge.sum(axis=0)
    merge /= np.maximum(multiplicity, 1)

    said = (said @ merge).astype(np.float32)
    evidence = (
        float(scenario.learning.evidence) * _mean_evidence(scenario, graph, truth, draw) @ merge
    ).astype(np.float32)
    if len(evidence) > 1:
        evidence = evidence[graph.agents % len(evidence)]
    return Expectations(
        tick,
        (learns * np.float32(scenario.learning.memory))[groups],
        (said * speaking[:, None])[groups] + evidence * learns[groups, None],
        present[groups],
        groups == REGULAR,
        said[1 + list(scenario.groups).index("debunkers")],
        multiplicity,
    )


def _mean_evidence(scenario: Scenario, graph: Graph, truth: int, draw: int | None) -> np.ndarray:
    """Minus the KL divergences from the truth, as [set of agents, hypothesis]."""
    signals, count = scenario.signals, scenario.signals.hypotheses
    if signals.tables is not None:
        logs = np.log(signals.chances)
        return (signals.chances[:, truth, None] * (logs - logs[:, truth, None])).sum(axis=2)
    if signals.model is None and signals.means is None:
        if draw is not None:
            return _drawn_evidence(scenario, graph.nodes, truth, draw)
        in_other_half = 2 * (count // 2) * (count - count // 2) / (count * (count - 1))
        return np.full((1, count), -float(signals.strength) * in_other_half)
    model, key = signals.model or GaussianModel(signals), stream_key(scenario.seed, Stream.SIGNAL)
    total = np.zeros((graph.nodes, count))
    for tick in range(1, _SIGNALS_AVERAGED + 1):
        total += model.log_likelihoods(graph.agents.astype(np.int64), truth, Draws(key, tick, graph.agents))
    return (total - total[:, truth, None]) / _SIGNALS_AVERAGED


def _drawn_evidence(scenario: Scenario, agents: int, truth: int, draw: int) -> np.ndarray:
    """For the default signals. Over the draws, each agent goes evenly through its splits and distances."""
    from scipy.special import chdtri

    random, count = np.random.default_rng([scenario.seed, 2]), scenario.signals.hypotheses
    half = np.where(random.random(agents) < (count // 2) / count, count - count // 2, count // 2)
    places = (random.integers(count - 1, size=(agents, 1)) + np.arange(count - 1) + draw) % (count - 1)
    squares = chdtri(5, (np.arange(DRAWS) + 0.5) / DRAWS)
    divergences = scenario.signals.strength * squares / squares.mean()
    divergence = divergences[(random.integers(DRAWS, size=(agents, 1)) + 2 * draw + draw // 3) % DRAWS]
    return np.insert(-divergence * (places < half[:, None]), truth, 0, axis=1)
