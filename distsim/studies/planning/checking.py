"""Simulate rival choices of accounts side by side, on the same agents and the same signals."""

import threading
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from distsim.errors import InputError
from distsim.parallel.executor import Executor
from distsim.scenarios.roles import REGULAR
from distsim.scenarios.scenario import Believers
from distsim.scenarios.settling import STATISTICS, first_watched_tick, movement, still_moving
from distsim.studies.planning.situation import Situation
from distsim.studies.replicating import run_replicate

NOBODY = np.empty(0, np.intp)
_LINKS_SIMULATED = 4_000_000


def usual_replicates(situation: Situation, method: str | None) -> int:
    """Runs of the papers' model differ least from one another. Those of a cascade end soonest."""
    links = _LINKS_SIMULATED * (10 if method == "reverse-reachable" else 1)
    return min(max(3, links // situation.size), 20 if method == "linear" else 200)


class Trial:
    """Scores the regular agents whom no strategy picks. Replicates differ in signals and first beliefs."""

    def __init__(self, situation: Situation, picks: Mapping[str, np.ndarray]) -> None:
        self._situation, scenario = situation, situation.scenario
        self._left_out = np.unique(np.concatenate(list(picks.values())))
        self.scored_agents = int(np.count_nonzero(np.delete(situation.groups, self._left_out) == REGULAR))
        if not self.scored_agents:
            raise InputError(
                "Between them, the strategies pick every regular agent: none is left to score. Pick fewer."
            )
        self.is_moving = False
        """Whether truthfulness had not settled under some choice, when they were last simulated."""
        self.is_large = situation.is_large
        # A group must not be empty to be simulated; its members come from the codes, not from this list.
        if situation.removing:
            name = max(scenario.campaigns, default="") + "~"  # sorts last, so no other code moves
            silenced = Believers.parse({"nodes": [0], "stop": 0, "after": "removed"})
            self._scenario = scenario.model_copy(update={"campaigns": {**scenario.campaigns, name: silenced}})
            self._code = len(self._scenario.groups)
        else:
            debunkers = scenario.debunkers.model_copy(update={"nodes": (0,)})
            self._scenario = scenario.model_copy(update={"debunkers": debunkers})
            self._code = 1 + list(scenario.groups).index("debunkers")

    def winner(self, picks: Mapping[str, np.ndarray], replicates: int) -> str:
        """On other replicates than the check's, or the winner's luck would count as gain."""
        means = self.truthfulness(list(picks.values()), range(replicates, 2 * replicates)).mean(axis=1)
        return list(picks)[means.argmax()]

    def truthfulness(self, choices: Sequence[np.ndarray], replicates: range) -> np.ndarray:
        """Over the last fifth of the ticks, as [choice, replicate]."""
        scenario, situation = self._scenario, self._situation
        seeds = np.random.default_rng([scenario.seed, 1]).integers(2**63, size=replicates.stop).tolist()
        first_tick = first_watched_tick(scenario.ticks, self.scored_agents * len(replicates))

        spares = threading.local()

        def run(task: tuple[np.ndarray, int], _: None) -> tuple[float, np.ndarray]:
            groups = situation.groups.copy()
            groups[task[0]] = self._code
            spare, threads = getattr(spares, "run", None), situation.threads if self.is_large else 1
            options = {"first_measured_tick": first_tick, "unmeasured": self._left_out}
            spares.run = run_replicate(scenario, task[1], situation.graph, threads, spare, groups, **options)
            measures = spares.run.measures(first_tick)
            last_fifth = measures[scenario.long_run_start - first_tick :]
            return float(last_fifth[:, 0].mean()), movement(measures[None], scenario.ticks)

        tasks = [(picks, seeds[replicate]) for picks in choices for replicate in replicates]
        executor = Executor(threads=1 if self.is_large else situation.threads)
        values, movements = zip(*executor.map(run, tasks, None, "Checking by simulation"), strict=True)
        means = np.reshape(movements, (len(choices), len(replicates), STATISTICS, -1)).mean(axis=1)
        self.is_moving = any(still_moving(mean[:, :1], len(replicates), ["truthfulness"]) for mean in means)
        return np.reshape(values, (len(choices), len(replicates)))


def compare(trial: Trial, picks: Mapping[str, np.ndarray], replicates: int) -> pl.DataFrame:
    """Each strategy's gain from its first picks, for a few budgets from 0 up. Errors are of paired runs."""
    count, points = len(picks["plan"]), 2 if trial.is_large else 5
    budgets = sorted({-(-count * point // points) for point in range(points + 1)})
    cases = [(name, budget) for name in picks for budget in budgets]
    choices = [tuple(np.sort(picks[name][:budget])) for name, budget in cases]
    distinct = list(dict.fromkeys(choices))
    values = trial.truthfulness([np.array(choice, np.intp) for choice in distinct], range(replicates))
    values = values[[distinct.index(choice) for choice in choices]]
    measures = {
        "truthfulness": values,
        "gain": values - values[0],
        "behind_plan": np.tile(values[: len(budgets)], (len(picks), 1)) - values,
    }
    table = pl.DataFrame(cases, schema=["strategy", "budget"], orient="row")
    for name, runs in measures.items():
        error = runs.std(axis=1, ddof=1) / np.sqrt(replicates)
        table = table.with_columns(pl.Series(name, runs.mean(axis=1)), pl.Series(f"{name}_se", error))
    return table
