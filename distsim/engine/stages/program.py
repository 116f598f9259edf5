"""Run a list of stages over every block of a partition, tick after tick, on one thread or several."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from distsim.compiled.jit import brief_kernel, kernel
from distsim.compiled.memory import add_atomically
from distsim.compiled.records import Record
from distsim.compiled.vectors import BYTE_POINTER, intrinsic
from distsim.errors import InputError
from distsim.machine import in_threads
from distsim.models.block import BLOCK, BLOCK_ROWS, FOREVER, Stage

_RUNS_PER_THREAD = 24
_FEW_BLOCKS = 8


class When:
    """A run names the moments that it covers, and skips the stages of the others."""

    PREPARE = 1
    START = 2
    LISTEN = 4
    PAUSE = 8
    RESUME = 16
    SPEAK = 32


class Program:
    """Phases run one after another. Within a phase, each block passes through the stages in order."""

    def __init__(self, scratches: list[Record]) -> None:
        self._scratches = scratches
        self._kept: list[Stage] = []
        self._stages: list[tuple[int, ...]] = []
        self._phases: list[tuple[int, ...]] = []
        self._edges: list[int] = []
        self.changes: set[int] = set()
        """The ticks that run other stages than the tick before."""

    def add(self, when: int, stage: Stage, first_tick: int = 0, last_tick: int = FOREVER) -> range:
        """Returns the stage's position, for a phase of its own."""
        self._kept.append(stage)
        self.changes.update((first_tick, last_tick + 1))
        self._stages.append((when, first_tick, last_tick, stage.code.address, stage.parameters.address))
        return range(len(self._stages) - 1, len(self._stages))

    def __len__(self) -> int:
        return len(self._stages)

    def add_phase(self, stages: range, blocks: int | np.ndarray) -> None:
        """`blocks` is a count, or the edges of runs of blocks that must each stay on one thread."""
        if isinstance(blocks, int):
            runs = min(blocks, 1 if len(self._scratches) == 1 else _RUNS_PER_THREAD * len(self._scratches))
            edges = [run * blocks // max(runs, 1) for run in range(runs + 1)]
        else:
            edges = blocks.tolist()
        moments = 0
        for index in stages:
            moments |= self._stages[index][0]
        self._phases.append((moments, stages.start, stages.stop, len(self._edges), len(edges) - 1))
        self._edges += edges

    def finish(self) -> None:
        self._is_small = max(self._edges) <= _FEW_BLOCKS
        tables = self._stages, self._edges, self._phases
        self._stage_table, self._edge_table, self._phase_table = (np.array(rows, np.int64) for rows in tables)

    def run(self, when: int, first_tick: int, last_tick: int) -> None:
        if len(self._scratches) == 1:
            tables = self._stage_table, self._edge_table, self._phase_table
            run = _run_briefly if first_tick == last_tick and self._is_small else _run
            if failed := run(*tables, self._scratches[0].address, when, first_tick, last_tick, _ALONE):
                self._fail(failed)
            return
        for tick in range(first_tick, last_tick + 1):
            for index, (moments, *_) in enumerate(self._phases):
                if moments & when:
                    self._share_out(self._phase_table[index : index + 1], when, tick)

    def _share_out(self, phase: np.ndarray, when: int, tick: int) -> None:
        claimed = np.zeros(1, np.int64)

        def work(scratch: Record) -> int:
            return _run(
                self._stage_table, self._edge_table, phase, scratch.address, when, tick, tick, claimed
            )

        if failed := max(in_threads(work, self._scratches[: phase[0, 4]], len(self._scratches)), default=0):
            self._fail(failed)

    def _fail(self, position: int) -> None:
        raise InputError(self._kept[position - 1].complaint or _RULE_FAILED)


_ALONE = np.zeros(0, np.int64)
_RULE_FAILED = (
    "Your rule raised an error, or did not return one finite log-belief for each hypothesis. "
    "Try it on plain NumPy arrays to see which. A pooling rule may be given a single voice, and what "
    "np.empty gives is NaN until it is set."
)


@intrinsic
def _block_at(_: Any, address: Any) -> Any:
    return BLOCK(address), lambda context, builder, _, values: builder.inttoptr(values[0], BYTE_POINTER)


@intrinsic
def _call_stage(_: Any, entry: Any, parameters: Any, block: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(8), [BYTE_POINTER] * 2)
        arguments = [builder.inttoptr(values[1], BYTE_POINTER), values[2]]
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return types.uint8(entry, parameters, block), emit


@kernel
def _run(
    stages: np.ndarray,
    edges: np.ndarray,
    phases: np.ndarray,
    scratch: int,
    when: int,
    first_tick: int,
    last_tick: int,
    claimed: np.ndarray,
) -> int:
    """Returns 0, or the position from 1 of a stage that failed.

    Threads take runs of blocks by the shared count in `claimed`. A thread that is alone has none.
    """
    block = _block_at(scratch)
    for tick in range(first_tick, last_tick + 1):
        block.tick = tick
        for phase in range(len(phases)):
            for turn in range(phases[phase, 4] if phases[phase, 0] & when else 0):
                run = add_atomically(claimed, 0, 1) if len(claimed) else turn
                if run >= phases[phase, 4]:
                    break
                for index in range(edges[phases[phase, 3] + run], edges[phases[phase, 3] + run + 1]):
                    block.index = index
                    block.first = index * BLOCK_ROWS
                    block.size = min(BLOCK_ROWS, block.rows - block.first)
                    for stage in range(phases[phase, 1], phases[phase, 2]):
                        is_due = stages[stage, 0] & when != 0 and stages[stage, 1] <= tick <= stages[stage, 2]
                        if is_due and not _call_stage(stages[stage, 3], stages[stage, 4], block):
                            return stage + 1
    return 0


@brief_kernel
def _run_briefly(
    stages: Any, edges: Any, phases: Any, scratch: int, when: int, first: int, last: int, claimed: Any
) -> int:
    return _run(stages, edges, phases, scratch, when, first, last, claimed)
