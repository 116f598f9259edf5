"""What the stages that call a user's update or pooling rule have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from numba import float32, int64, uint8, uint64

from distsim.compiled.flattening import flattened
from distsim.compiled.internals import left_unoptimised
from distsim.compiled.jit import inlined
from distsim.compiled.records import Record, RecordType
from distsim.models.block import BLOCK, Stage
from distsim.scenarios.attributes import Attributes
from distsim.usercode.agent import OWN_WORDS, agent_columns
from distsim.usercode.keeping import kept, values_of
from distsim.usercode.rules import compiled_rule, takes_agent
from distsim.usercode.survey import Survey


def rule_stage(
    rule: Callable[..., Any],
    key: str,
    examples: list[np.ndarray],
    attributes: Attributes,
    loop: Callable[[Any, int, int], Callable[..., bool]],
    fields: dict[str, Any],
    values: dict[str, Any],
    across_agents: bool,
) -> Stage:
    """`loop` makes the stage's function from the compiled rule, the hypotheses and an agent's words.

    Its parameters are the `fields`, and the agents' `columns`. For `across_agents`, see `flattened`.
    """
    frame = attributes.frame if takes_agent(rule, len(examples)) else pl.DataFrame()
    names = Survey.of(rule).attributes if frame.width else set()
    columns, hypotheses = agent_columns(frame, names, key), len(examples[-1])
    record = RecordType(**fields, columns=int64[:, ::1], texts=int64[::1])

    def compile_stage() -> Any:
        with left_unoptimised():
            compiled = compiled_rule(rule, key, examples, columns.kind, frame)
            function = loop(compiled, hypotheses, OWN_WORDS + len(columns.kind.columns))
            return flattened(function, uint8(record, BLOCK), across_agents)

    code = kept((key, values_of(rule), hypotheses, columns.kind), compile_stage)
    return Stage(code, Record(record, values | {"columns": columns.words, "texts": columns.texts}))


def example_beliefs(count: int, hypotheses: int) -> np.ndarray:
    odds = np.arange(1.0, count * hypotheses + 1).reshape(count, hypotheses)
    return np.log(odds / odds.sum(axis=1, keepdims=True))


@inlined
def accept(result: Any, target: Any, first: int, step: int, hypotheses: int) -> bool:
    """Store what a rule returned, with its highest at 0. False if it is not a finite number for each."""
    if len(result) != hypotheses:
        return False
    top, is_finite = result[0], True
    for k in range(1, hypotheses):
        top = result[k] if result[k] > top else top
    for k in range(hypotheses):
        shifted = float32(result[k] - top)
        target[uint64(first + k * step)] = shifted
        is_finite &= abs(shifted) < np.inf
    return is_finite
