"""Each kind of signal, as the stages that put its log-likelihoods in `me.signal`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distsim.models.block import SIGNAL, Stage, aligned_zeros, in_lanes, padded, row_width
from distsim.models.columns import read_columns
from distsim.models.interface import Population
from distsim.models.rules import Steps, during
from distsim.models.signals import evidence


class Observation(NamedTuple):
    prepare: Steps
    draw: Steps
    before_tick: Callable[[int, int], None] | None = None


def observe(population: Population) -> Observation:
    scenario, rows = population.scenario, padded(len(population.numbers))
    signals, prepare = scenario.signals, None
    if signals.model is not None or signals.means is not None:
        from distsim.models.signals.objects import ModelEvidence

        width = row_width(signals.hypotheses)
        table = aligned_zeros(1, (rows + 1) * width)
        fill = ModelEvidence(scenario, population.numbers, table.reshape(-1, width), population.threads)
        return Observation(None, read_columns(table, 0, width, SIGNAL), fill)

    if signals.tables is None:
        senses = {
            "halves": np.empty((-(-signals.hypotheses // 8), rows), np.uint8),
            "distances": np.empty(rows, np.float32),
        }
        strength = population.attributes.numbers("signals.strength", signals.strength)
        prepare = evidence.draw_gaussian_senses(**senses, scales=in_lanes(2 * strength / 5))

        def under(truth: int) -> Stage:
            return evidence.gaussian_evidence(**senses, truth=truth)
    else:
        symbols = signals.chances.shape[2]
        spare = [(0, 0), (0, 0), (0, (1 << (symbols - 1).bit_length()) - symbols)]
        log_chances = np.ascontiguousarray(np.pad(np.log(signals.chances), spare).swapaxes(0, 1), np.float32)

        def under(truth: int) -> Stage:
            thresholds = np.pad(signals.chances[:, truth].cumsum(axis=1), spare[1:]).astype(np.float32)
            thresholds[:, symbols - 1 :] = np.inf
            return evidence.categorical_evidence(thresholds=thresholds, log_chances=log_chances)

    return Observation(prepare, [during(first, last, under(truth)) for first, last, truth in scenario.truths])
