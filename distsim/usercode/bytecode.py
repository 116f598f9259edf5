"""What a code object does and which names it reads, whatever file and lines it came from."""

import dis
import inspect
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice, takewhile
from types import CodeType
from typing import Any, NamedTuple

import xxhash

_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_CELL_LOADS = {"LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}
_FILLERS = {"NOP", "EXTENDED_ARG"}
_CALLING_FLAGS = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR


class Read(NamedTuple):
    """A variable from outside the function, and the attributes taken from it: `np`, ("random", "rand")."""

    variable: str
    attributes: tuple[str, ...]
    is_global: bool
    is_called_bare: bool
    """With no arguments."""


class Import(NamedTuple):
    module: str
    level: int
    names: tuple[str, ...]


@dataclass(frozen=True)
class Bytecode:
    """Each field includes the comprehensions, lambdas, functions and classes that are nested in the code."""

    digest: str
    reads: tuple[Read, ...]
    imports: tuple[Import, ...]
    attributes: frozenset[str]
    """Every name that the code may look up on some object."""


@lru_cache(maxsize=4096)
def read_bytecode(code: CodeType) -> Bytecode:
    steps = [step for step in dis.get_instructions(code) if step.opname not in _FILLERS]
    offsets = [step.offset for step in steps]
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    program: list[Any] = [arguments, code.co_argcount, code.co_flags & _CALLING_FLAGS, code.co_exceptiontable]
    reads: list[Read] = []
    imports: list[Import] = []
    attributes: set[str] = set()
    for at, step in enumerate(steps):
        operand = code.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.argval
        if isinstance(operand, CodeType):
            inner = read_bytecode(operand)
            reads += [read for read in inner.reads if read.is_global or read.variable in code.co_freevars]
            imports += inner.imports
            attributes |= inner.attributes
            operand = inner.digest
        elif step.opcode in dis.hasjrel:
            operand = bisect_left(offsets, operand)
        elif step.opname in _GLOBAL_LOADS or (step.opname in _CELL_LOADS and operand in code.co_freevars):
            taken = takewhile(lambda later: later.opname in _ATTRIBUTE_LOADS, islice(steps, at + 1, None))
            chain = tuple(later.argval for later in taken)
            after = next(
                later for later in islice(steps, at + 1 + len(chain), None) if later.opname != "PUSH_NULL"
            )
            is_called_bare = after.opname in ("PRECALL", "CALL") and after.arg == 0
            reads.append(Read(operand, chain, step.opname in _GLOBAL_LOADS, is_called_bare))
        elif step.opname == "IMPORT_NAME":
            imports.append(Import(operand, steps[at - 2].argval, steps[at - 1].argval or ()))
        elif step.opcode in dis.hasname and ("ATTR" in step.opname or step.opname in _ATTRIBUTE_LOADS):
            attributes.add(operand)
        elif step.opcode in dis.hasconst:  # text can name an attribute too, as in attrgetter("heads")
            texts = operand if isinstance(operand, tuple) else [operand]
            attributes.update(name for text in texts if isinstance(text, str) for name in text.split("."))
        program.append((step.opname, sorted(map(repr, operand)) if type(operand) is frozenset else operand))
    digest = xxhash.xxh3_128_hexdigest(ascii(program).encode())
    return Bytecode(digest, tuple(dict.fromkeys(reads)), tuple(imports), frozenset(attributes))
