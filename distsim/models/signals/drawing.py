"""Each kind of signal, as parts of a shard's program."""

from collections.abc import Callable
from typing import Any

import numpy as np

from distsim.engine.stages.program import Program, When
from distsim.models.block import SIGNAL, aligned_zeros, padded, row_width
from distsim.models.columns import read_columns
from distsim.models.signals import evidence
from distsim.scenarios.scenario import Scenario


def add_evidence(
    program: Program, scenario: Scenario, agents: np.ndarray, threads: int
) -> Callable[[int, int], None] | None:
    """Add the parts that fill the evidence plane. Call any returned function with the seed and each tick."""
    signals = scenario.signals
    if signals.model is not None or signals.means is not None:
        from distsim.models.signals.objects import ModelEvidence

        width = row_width(signals.hypotheses)
        rows = aligned_zeros(1, (padded(len(agents)) + 1) * width)
        program.add(When.SPEAK, read_columns(halves=rows, lag=0, width=width, plane=SIGNAL))
        return ModelEvidence(scenario, agents, rows.reshape(-1, width), threads)

    given: Callable[[int], Any]
    if signals.tables is None:
        senses = {
            "halves": np.empty((-(-signals.hypotheses // 8), padded(len(agents))), np.uint8),
            "distances": np.empty(padded(len(agents)), np.float32),
        }
        program.add(When.PREPARE, evidence.draw_gaussian_senses(**senses, strength=signals.strength))

        def given(truth: int) -> Any:
            return evidence.gaussian_evidence(**senses, truth=truth)
    else:
        symbols = signals.chances.shape[2]
        spare = [(0, 0), (0, 0), (0, (1 << (symbols - 1).bit_length()) - symbols)]
        log_chances = np.ascontiguousarray(np.pad(np.log(signals.chances), spare).swapaxes(0, 1), np.float32)

        def given(truth: int) -> Any:
            thresholds = np.pad(signals.chances[:, truth].cumsum(axis=1), spare[1:]).astype(np.float32)
            thresholds[:, symbols - 1 :] = np.inf
            return evidence.categorical_evidence(thresholds=thresholds, log_chances=log_chances)

    for first, last, truth in scenario.epochs:
        program.add(When.SPEAK, given(truth), first - 1, last - 1)
    return None
