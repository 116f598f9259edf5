"""From the arguments of `simulate` or `start` to a run, here or on Ray, and from the run to a job."""

import time
from functools import partial
from typing import Any

from distsim.collective import Control, LocalTeam, Team
from distsim.engine.checkpoints import carry_over
from distsim.engine.results.result import Simulation
from distsim.engine.run import Run
from distsim.engine.specification import RunSpecification
from distsim.engine.stored_run import Home, StoredRun
from distsim.errors import InputError
from distsim.graphs.adjacency import Graph
from distsim.graphs.distributing import needs_driver
from distsim.jobs.folder import Out, ResultFolder
from distsim.jobs.job import Job
from distsim.jobs.result import Tables
from distsim.machine import cores, require_memory
from distsim.parallel.executor import Executor
from distsim.scenarios.loading import Overrides, ScenarioSource
from distsim.settings import whole_number
from distsim.simulation.folders import HeldFolder, JobsFolder, held_job, is_shorter
from distsim.simulation.inputs import Inputs
from distsim.simulation.migrations import default_settings, migrate
from distsim.simulation.preflight import bytes_per_partition, check_before_running
from distsim.simulation.unused import as_notes, unused_keys

_BYTES_PER_ACTOR = 300e6  # its libraries and compiled code


class Launcher:
    def __init__(
        self,
        scenario: ScenarioSource,
        overrides: Overrides,
        graph: Any,
        agents: Any,
        signals: Any,
        out: Out | None,
        threads: int | None,
        partitions: int | None,
        address: str | None,
        checkpoint_every: int | None,
    ) -> None:
        self._threads, self._partitions = (
            whole_number("threads", threads),
            whole_number("partitions", partitions),
        )
        self._executor, self._out = Executor(address, self._threads or cores()), out
        self._every = whole_number("checkpoint-every", checkpoint_every, least=0)
        if self._every and out is None:
            raise InputError("Checkpoints need a folder to go in: give out=.")
        self._is_on_ray = partitions is not None or address is not None
        self._inputs = Inputs(scenario, overrides, graph, signals, self._executor.threads, agents)
        self.scenario = self._inputs.scenario({})
        self._described = self._inputs.describe(self.scenario)

    def job(self, compute: Any = None) -> Job[Simulation]:
        """That of a held run is given its `compute` only for a result."""
        migration = partial(migrate, self._inputs, [self.scenario])
        extends = partial(is_shorter, self.scenario.ticks)
        return Job(Simulation, compute, *self._described, default_settings, migration, extends, carry_over)

    def launch(self, folder: ResultFolder | None, control: Control) -> Run:
        """For `simulate`."""
        return self._launch(JobsFolder(folder) if folder else None, control, is_held=False)

    def hold(self) -> Run:
        """For `start`."""
        if self._out is None:
            return self._launch(None, Control(), is_held=True)
        home = HeldFolder(self.job(), self._out)
        try:
            return self._launch(home, Control(), is_held=True)
        except BaseException:
            home.release()
            raise

    def _conclude(self, run: Run, out: Out | None) -> Simulation:
        home = run.home if isinstance(run, StoredRun) else None
        if isinstance(home, HeldFolder) and (out is None or ResultFolder(out).is_same(home.folder)):
            return home.conclude(run, self.outcome)
        return held_job(self.job(), run, self.outcome).run(out)

    def _launch(self, home: Home | None, control: Control, is_held: bool) -> Run:
        self._began, settings, inputs = time.perf_counter(), self.scenario.graph, self._inputs
        specification = RunSpecification(
            self.scenario, self.scenario.seed, home.open() if home else None, self._every, is_held=is_held
        )
        is_read_by_actors = self._is_on_ray and settings.path and not needs_driver(settings)
        team = self._team(specification, None if is_read_by_actors else inputs.graph(settings))
        is_built_once = not (self._is_on_ray or specification.is_open)
        graph = partial(inputs.take_graph if is_built_once else inputs.graph, settings)
        given = specification, team, (lambda: None) if is_read_by_actors else graph, control, self._conclude
        try:
            return StoredRun(home, *given) if home else Run(*given)
        except BaseException:
            team.close()
            raise

    def outcome(self, run: Run) -> tuple[dict[str, Any], Tables]:
        inputs, (summary, tables) = self._inputs, run.outcome()
        scenario = self.scenario.model_copy(update={"ticks": run.tick})
        is_synthetic = inputs.is_synthetic(scenario.graph)
        unused = unused_keys(scenario, int(summary["agents"]), summary["links"], is_synthetic, "simulate")
        summary["notes"] = [*summary["notes"], *inputs.notes, *([] if run.history else as_notes(unused))]
        summary["seconds"] = time.perf_counter() - self._began
        return summary | inputs.account_mark([run.graph_choices]), tables

    def _team(self, specification: RunSpecification, whole: Graph | None) -> Team:
        check_before_running(self.scenario, whole)
        if self._is_on_ray:
            return self._actors(specification, whole)
        held = 0 if whole is None else whole.speakers.nbytes + whole.starts.nbytes
        require_memory(
            bytes_per_partition(specification, whole, 1) - held,
            "This simulation",
            "Use fewer nodes, links, hypotheses or shares.stories, write to --out, or spread it "
            "over a cluster with --address.",
        )
        return LocalTeam(1, self._executor.threads)

    def _actors(self, specification: RunSpecification, whole: Graph | None) -> Team:
        from distsim.parallel.actors import ActorTeam
        from distsim.parallel.visibility import require_shared_files, require_shared_folder
        from distsim.tables.sources import find_files

        def memory(count: int) -> float:
            return _BYTES_PER_ACTOR + bytes_per_partition(specification, whole, count)

        address, reserves = self._executor.address, not specification.is_held
        team = ActorTeam(address, self._partitions, self._threads, memory, reserves)
        try:
            if specification.folder:
                require_shared_folder(specification.folder)
            if whole is None and self.scenario.graph.path:
                require_shared_files(find_files(self.scenario.graph.path))
        except BaseException:
            team.close()
            raise
        return team
