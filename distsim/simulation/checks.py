"""`check_model`: what must hold for every model, tried on small runs."""

import pickle
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl

from distsim.collective import LocalTeam
from distsim.engine.aggregation.routes import Route
from distsim.engine.run import Run
from distsim.engine.specification import RunSpecification
from distsim.engine.stored_run import StoredRun
from distsim.errors import InputError
from distsim.jobs.folder import ResultFolder
from distsim.models.catalogue import model_of
from distsim.models.interface import Model
from distsim.scenarios.loading import ScenarioSource
from distsim.scenarios.scenario import Scenario
from distsim.simulation.api import simulate
from distsim.simulation.folders import JobsFolder
from distsim.simulation.inputs import Inputs
from distsim.usercode.packing import pack
from distsim.usercode.refusals import refuse_unrepeatable

_TICKS, _AGENTS, _AGENTS_FOR_THREADS = 12, 1100, 60_000
_CROWD = {"conspirators.fraction": 0.1, "debunkers.fraction": 0.04, "bots.fraction": 0.04}
_TIMED = {"conspirators.start": 3, "conspirators.stop": 7, "debunkers.start": 5, "bots.stop": 8}
_REMOVED = {"conspirators.after": "removed", "debunkers.before": "removed"}
_SETTINGS: dict[str, dict[str, Any]] = {
    "with groups": _CROWD,
    "with timed groups": _CROWD | _TIMED,
    "with removals": _CROWD | _TIMED | _REMOVED,
    "with inactive agents": _CROWD | {"agents.activity": 0.6},
}
_NEEDS_ALL = "Keep all that changes in `state`, and set each agent's values from its own number and columns."


class ModelCheckError(InputError):
    """A model failed the check that `check` names."""

    check = ""


def check_model(model: type[Model] | str, settings: ScenarioSource = None) -> list[str]:
    """Run a model through every check, and return their names. The first failure raises `ModelCheckError`.

    settings: a scenario with the model's parameters. The checks choose the ticks, the number of agents,
    the groups' sizes and timing, activity, rewiring and unfollowing.
    """
    trial = _Trial(model, settings)
    checks = [name for name in _CHECKS if trial.has_groups or name not in ("groups", "timing")]
    for name in checks:
        try:
            _CHECKS[name](trial)
        except Exception as error:
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            failure = ModelCheckError(f"The model {trial.model.__name__} fails the check {name!r}. {cause}")
            failure.check = name
            raise failure from (None if isinstance(error, InputError) else error)
    return checks


class _Trial:
    def __init__(self, model: type[Model] | str, settings: ScenarioSource) -> None:
        self.settings = settings
        self.base = {"model.name": model, "ticks": _TICKS, "graph.nodes": _AGENTS, "agents.activity": 1}
        self.base |= {"rewiring.fraction": 0, "unfollowing.rate": 0} | dict.fromkeys(_CROWD, 0)
        inputs = Inputs(settings, {"model.name": model}, None, None, 1)
        if (given := inputs.scenario({})).graph.path or given.agents.path:
            raise InputError(
                "check_model makes its own graphs and agents. Remove graph.path and agents.path."
            )
        self.model = model_of(given)
        self.has_groups = self.model.campaign is not Model.campaign

    def overrides(self, changes: dict[str, Any]) -> dict[str, Any]:
        return self.base | changes | ({} if self.has_groups else dict.fromkeys(_CROWD, 0))

    def scenario(self, changes: dict[str, Any]) -> Scenario:
        return Inputs(self.settings, self.overrides(changes), None, None, 1).scenario({})

    def start(self, changes: dict[str, Any], partitions: int = 1, threads: int = 1, **how: Any) -> Run:
        scenario = self.scenario(changes)
        specification = RunSpecification(scenario, how.pop("seed", scenario.seed), **how)
        return Run(specification, LocalTeam(partitions, threads), lambda: None)

    def run(self, changes: dict[str, Any], **how: Any) -> Run:
        return self.start(changes, **how).advance()

    def each_way(self, check: Callable[["_Trial", dict[str, Any]], Iterator[Run]], fault: str) -> None:
        for when, changes in _SETTINGS.items():
            expected = self.run(changes)
            for run in check(self, changes):
                _require_same(expected, run, f"{fault}, {when}. {_NEEDS_ALL}")


def _require(holds: Any, fault: str) -> None:
    if not holds:
        raise InputError(fault)


def _require_same(first: Run, second: Run, fault: str) -> None:
    _require_equal(first.metrics, second.metrics, fault)
    _require_equal(first.agents, second.agents, fault)


def _require_equal(first: pl.DataFrame, second: pl.DataFrame, fault: str) -> None:
    for column in first:
        _require(column.equals(second[column.name]), f"The column {column.name!r} changes {fault}")


def _regulars(run: Run, among: Run) -> pl.DataFrame:
    return run.agents.filter(among.agents["role"] == "regular").drop("role")


def _start(trial: _Trial) -> None:
    refuse_unrepeatable(trial.model, "model.name")
    trial.start(_CROWD).close()


def _measures(trial: _Trial) -> None:
    for changes in {}, *_SETTINGS.values():
        metrics = trial.run(changes).metrics
        for name in *trial.model.measures, "polarisation":
            is_inside = metrics[name].is_between(0, 1.001).fill_null(False).all()
            _require(is_inside, f"The measure {name!r} is not a number from 0 to 1 at every tick.")


def _again(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    yield trial.run(changes)


def _threads(trial: _Trial) -> None:
    changes = _SETTINGS["with timed groups"] | {"graph.nodes": _AGENTS_FOR_THREADS, "agents.activity": 0.6}
    if trial.scenario({}).graph.kind == "complete":
        changes |= {"graph.kind": "erdos-renyi"}
    fault = "with the threads. Set `me.voice` and each measure before reading them, and never read me.signal."
    _require_same(trial.run(changes), trial.run(changes, threads=3), fault)


def _partitions(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    yield trial.run(changes, partitions=3)


def _routes(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    return (trial.run(changes, route=route) for route in Route)


def _pauses(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    run = trial.start(changes, is_held=True)
    for _ in range(_TICKS):
        run.advance(1).agents  # noqa: B018
    yield run


def _forks(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    parent = trial.start(changes, is_held=True).advance(5)
    yield parent.fork().advance()
    yield parent.advance()


def _resumed(trial: _Trial, changes: dict[str, Any]) -> Iterator[Run]:
    with tempfile.TemporaryDirectory() as path:
        home, scenario = JobsFolder(ResultFolder(path)), trial.scenario(changes)
        specification = RunSpecification(scenario, scenario.seed, home.open(), checkpoint_every=5)
        with closing(StoredRun(home, specification, LocalTeam(1), lambda: None)) as stopped:
            stopped.advance(7)
        with closing(StoredRun(home, specification, LocalTeam(2), lambda: None)) as resumed:
            summary = resumed.advance().outcome()[0]
            _require(summary["resumed_from"] == 5, "The run did not go on from its checkpoint.")
            yield resumed


def _sweep(trial: _Trial) -> None:
    """A sweep sends the model to other processes, measures late ticks only, and reuses its runs."""
    for changes in _SETTINGS.values():
        sent = pickle.loads(pack(trial.scenario(changes)))
        reused = Run.in_memory(sent, 5, first_measured_tick=8).advance().restart(6).advance()
        is_same = np.array_equal(reused.measures(8), trial.run(changes, seed=6).measures(8), equal_nan=True)
        _require(
            is_same,
            "A sweep's replicate differs from a run with its seed. Change the state in `update` and not in "
            "`measure`, and draw with me.uniform() and not from the scenario's seed.",
        )


def _promises(trial: _Trial) -> None:
    """What a model declares to save work must change nothing."""
    for name, plain in ("rereads_voice", True), ("comes_to_rest", False), ("says_its_state", False):
        if getattr(trial.model, name) != plain:
            cautious = type(trial.model.__name__, (trial.model,), {name: plain, "__module__": __name__})
            changes = {"conspirators.fraction": 0.1, "ticks": 200}  # long enough to come to rest
            fault = f"when {name} = {plain}, so the model may not declare otherwise."
            _require_same(trial.run(changes), trial.run(changes | {"model.name": cautious}), fault)


def _groups(trial: _Trial) -> None:
    crowd = trial.run(_CROWD)
    is_same = _regulars(crowd, crowd).equals(_regulars(trial.run({}), crowd))
    _require(not is_same, "Its groups change no regular agent. See what campaign() returns.")


def _timing(trial: _Trial) -> None:
    late = trial.start(_CROWD | {key.replace("fraction", "start"): 7 for key in _CROWD}).advance(6)
    fault = "before the groups' start. A group may act only through what campaign() returns."
    _require_equal(_regulars(trial.start({}).advance(6), late), _regulars(late, late), fault)


def _removal(trial: _Trial) -> None:
    run, ids = trial.start(_CROWD, is_held=True).advance(3), range(0, _AGENTS, 3)
    back = run.fork().remove(ids).restore(ids).advance()
    _require_same(run.fork().advance(), back, "when accounts are removed and restored at once.")
    before = run.agents
    after = run.remove(ids).advance(4).restore(ids).agents
    kept = [column for column in before.columns if column in trial.model.state]
    fault = "while an account is removed. Change the state in `update`, and not in `say` or `measure`."
    _require_equal(before[::3].select(kept), after[::3].select(kept), fault)


def _activity(trial: _Trial) -> None:
    still = trial.start({"agents.activity": 0}).advance(1)
    before = still.agents
    fault = "though nobody is active. Change the state in `update`, and not in `say` or `measure`."
    _require_equal(before, still.advance().agents, fault)
    everyone = pl.DataFrame({"node": range(_AGENTS), "activity": 1.0})
    overrides = trial.overrides(_CROWD | {"agents.activity": "activity"})
    by_column = simulate(trial.settings, overrides=overrides, agents=everyone, threads=1)
    _require_equal(trial.run(_CROWD).metrics, by_column.metrics, "when every agent's activity is 1.")


def _with_moving_links(changes: dict[str, Any]) -> Callable[[_Trial], None]:
    def check(trial: _Trial) -> None:
        expected = trial.run(_CROWD | changes)
        for way in _partitions, _forks, _resumed:
            for run in way(trial, _CROWD | changes):
                _require_same(expected, run, f"when such a run is split, forked or resumed. {_NEEDS_ALL}")

    return check


def _report(trial: _Trial) -> None:
    result = simulate(trial.settings, overrides=trial.overrides(_CROWD), threads=1)
    _require(str(result) and result._repr_html_(), "Its summary or its report is empty.")


_CHECKS: dict[str, Callable[[_Trial], None]] = {
    "start": _start,
    "measures": _measures,
    "repeat": lambda trial: trial.each_way(_again, "from one run to the next"),
    "promises": _promises,
    "partitions": lambda trial: trial.each_way(_partitions, "with the partitions"),
    "threads": _threads,
    "routes": lambda trial: trial.each_way(_routes, "with the route through memory"),
    "pauses": lambda trial: trial.each_way(_pauses, "when the run pauses"),
    "fork": lambda trial: trial.each_way(_forks, "in a fork"),
    "resume": lambda trial: trial.each_way(_resumed, "when the run resumes from a checkpoint"),
    "sweep": _sweep,
    "groups": _groups,
    "timing": _timing,
    "removal": _removal,
    "activity": _activity,
    "rewiring": _with_moving_links({"rewiring.fraction": 0.05}),
    "unfollowing": _with_moving_links({"unfollowing.rate": 0.3, "unfollowing.distance": 0.05}),
    "report": _report,
}
