"""The `agent` that a rule may ask for: the tick, the agent's number and columns, and its own random numbers.

Compiled code sees it as a pointer to 64-bit words: four of its own, then one for each column.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from llvmlite import ir
from numba import float64, types, uint64
from numba.extending import overload_method

from distsim.compiled.functions import normal
from distsim.compiled.internals import data_and_shape, give_attributes, hold_as_pointer, text_at, tuple_of
from distsim.compiled.jit import inlined
from distsim.compiled.random import run_key, subkey, uniform
from distsim.compiled.vectors import BYTE_POINTER, filled, intrinsic, total
from distsim.errors import InputError, suggest

OWN_NAMES = "tick", "number", "uniform", "normal"
OWN_WORDS = 4
_TICK, _NUMBER, _KEY, _DRAWS = range(OWN_WORDS)
_WORD = ir.IntType(64)
_NO_TEXT = np.array([0, 1, 1, 0])


class AgentType(types.Type):
    def __init__(self, columns: dict[str, Any]) -> None:
        self.columns = columns
        self.fields = {"tick": (_TICK, types.int64), "number": (_NUMBER, types.int64)}
        self.fields |= {name: (OWN_WORDS + at, kind) for at, (name, kind) in enumerate(columns.items())}
        super().__init__(f"Agent({', '.join(f'{name}: {kind}' for name, kind in columns.items())})")

    def example(self) -> np.ndarray:
        columns = [_NO_TEXT.ctypes.data * (kind == types.unicode_type) for kind in self.columns.values()]
        return np.array([1, 0, 0, 0, *columns], np.int64)


@dataclass(frozen=True)
class AgentColumns:
    kind: AgentType
    words: np.ndarray
    """A row for each agent. A text is an address within `texts`."""
    texts: np.ndarray


def agent_columns(frame: pl.DataFrame, names: set[str], key: str) -> AgentColumns:
    """Those of the columns that have one of these names, and that a rule can read."""
    named = sorted(names.intersection(frame.columns))
    for name in set(named).intersection(OWN_NAMES):
        raise InputError(f"In {key}, agent.{name} is built in, but is also a column. Rename the column.")
    kinds = {name: kind for name in named if (kind := _kind_of(frame[name]))}
    used = [
        frame[name].cast(pl.String).fill_null("") if kind == types.unicode_type else frame[name]
        for name, kind in kinds.items()
    ]
    texts, addresses = _lay_out(
        {text for column in used if column.dtype == pl.String for text in column.unique()}
    )
    words = np.empty((frame.height, len(used)), np.int64)
    for at, column in enumerate(used):
        if column.dtype == pl.String:
            column = column.replace_strict(addresses, return_dtype=pl.Int64)
        as_words = pl.Float64 if kinds[column.name] == float64 else pl.Int64
        words[:, at] = column.cast(as_words, wrap_numerical=True).to_numpy().view(np.int64)
    return AgentColumns(AgentType(kinds), words, texts)


def _kind_of(column: pl.Series) -> Any:
    dtype = column.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return types.unicode_type
    if dtype.is_float() or dtype.is_decimal():
        return float64
    if column.has_nulls() or not (dtype.is_integer() or dtype == pl.Boolean):
        return None
    return types.boolean if dtype == pl.Boolean else uint64 if dtype == pl.UInt64 else types.int64


def why_unreadable(name: str, frame: pl.DataFrame) -> str:
    if name not in frame.columns:
        guess = suggest(name, [*OWN_NAMES, *frame.columns])
        return f"which is neither built in nor a column of the agents. {guess}"
    if (dtype := frame[name].dtype).is_integer() or dtype == pl.Boolean:
        return "which some agents have no value for. Fill them in, or give floats, where a gap is NaN."
    return f"which holds {dtype}. Give it as numbers, booleans or text."


def _lay_out(texts: set[str]) -> tuple[np.ndarray, dict[str, int]]:
    """Each text as three words (its length, its characters' width, whether it is ASCII), then characters."""
    memory, offsets = bytearray(), {}
    for text in texts:
        highest = max(map(ord, text), default=0)
        width, encoding = (
            (1, "latin-1") if highest < 2**8 else (2, "utf-16-le") if highest < 2**16 else (4, "utf-32-le")
        )
        offsets[text] = len(memory)
        memory += np.array([len(text), width, text.isascii()], np.int64).tobytes() + text.encode(encoding)
        memory += bytes(8 - len(memory) % 8)
    words = np.frombuffer(memory, np.int64).copy()
    return words, {text: words.ctypes.data + offset for text, offset in offsets.items()}


@inlined
def describe(words: Any, columns: Any, row: int, number: int, seed: int, stream: int, tick: int) -> None:
    """Fill in the words of the agent in that row."""
    words[_TICK], words[_NUMBER], words[_DRAWS] = tick, number, 0
    words[_KEY] = subkey(subkey(run_key(seed, stream), tick), number)
    for at in range(len(words) - OWN_WORDS):
        words[OWN_WORDS + at] = columns[uint64(row), at]


@intrinsic
def as_agent(_: Any, words: Any, kind: Any) -> Any:
    """The caller must keep the words alive."""
    return kind.instance_type(words, kind), lambda context, builder, _, values: builder.bitcast(
        data_and_shape(context, builder, words, values[0])[0], BYTE_POINTER
    )


def _word(builder: Any, pointer: Any, index: int) -> Any:
    return builder.gep(builder.bitcast(pointer, _WORD.as_pointer()), [_WORD(index)])


def _get_field(context: Any, builder: Any, agent: AgentType, pointer: Any, name: str) -> Any:
    index, kind = agent.fields[name]
    word = builder.load(_word(builder, pointer, index))
    if kind == types.unicode_type:
        text = builder.inttoptr(word, BYTE_POINTER)
        header = [builder.load(_word(builder, text, at)) for at in range(3)]
        return text_at(context, builder, builder.bitcast(_word(builder, text, 3), BYTE_POINTER), *header)
    if kind == types.boolean:
        return builder.trunc(word, ir.IntType(1))
    return builder.bitcast(word, context.get_value_type(kind))


def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    raise TypeError(f"it sets agent.{name}, which can only be read")


@intrinsic
def _next_draw(_: Any, agent: Any) -> Any:
    """The agent's key, and how many numbers it had drawn."""
    pair = types.UniTuple(uint64, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        key, draws = (builder.load(_word(builder, values[0], index)) for index in (_KEY, _DRAWS))
        builder.store(builder.add(draws, _WORD(1)), _word(builder, values[0], _DRAWS))
        return tuple_of(context, builder, pair, [key, draws])

    return pair(agent), emit


_method: Any = partial(overload_method, AgentType, strict=False)  # type: ignore[call-arg]


@_method("uniform")
def _uniform(agent: Any) -> Any:
    return lambda agent: uniform(*_next_draw(agent))


@_method("normal")
def _normal(agent: Any) -> Any:
    return lambda agent: float64(total(normal(filled(subkey(*_next_draw(agent)), uint64, 1))))


hold_as_pointer(AgentType)
give_attributes(AgentType, lambda agent, name: agent.fields.get(name, (0, None))[1], _get_field, _set_field)
