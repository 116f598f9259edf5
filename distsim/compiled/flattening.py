"""Compile a loop that calls array code for each item, at the speed of scalar code.

numba gives every small array a heap allocation and an atomic count of references, which cost far more than
its arithmetic. Here all callees are merged into the loop and their arrays are moved to the stack, so that
LLVM can unroll them, keep them in registers, and often work on several items at once.
"""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import binding, ir
from numba import types

from distsim.compiled import stack_arrays
from distsim.compiled.internals import (
    COUNT_REFERENCE,
    RESHAPE,
    array_at,
    declare,
    on_stack,
    rewritten_c_function,
)
from distsim.compiled.products import with_small_products
from distsim.compiled.stack_arrays import FUNCTION, NEXT_ITEM
from distsim.compiled.vectors import intrinsic

_MOST_MERGED_LINES = 50_000
_CALL = r'\bcall [^@\n]*@("[^"]+"|[\w.$-]+)\('
_RESHAPE_OF_ONE_ITEM = re.compile(
    rf"(\S+) = (?:tail )?call i32 @{RESHAPE}\(i64 0, [^,]+, [^,]+, "
    r"i64 1, [^,]+, ptr [^,]*?(\S+), i64 [^,]*?(\S+), .*"
)
_FAST_MATH = re.compile(
    r"\b(fadd|fsub|fmul|fdiv|call)(?: (?:fast|reassoc|contract|arcp|afn|nnan|ninf|nsz))+ "
)


def flattened(function: Callable[..., Any], signature: Any, across_items: bool) -> Any:
    """Code that is called through its `address`. The function must call `next_item` in its loop.

    Vectors go either across items, which suits items of one size, or along each item's arrays.
    """
    return rewritten_c_function(function, signature, partial(_rewrite, across_items), error_model="numpy")


@intrinsic
def next_item(_: Any) -> Any:
    """Every array that was allocated so far ends here. What must last longer is a `lasting_array`."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.call(declare(builder, NEXT_ITEM, ir.FunctionType(ir.VoidType(), [])), [])

    return types.void(), emit


@intrinsic(prefer_literal=True)
def lasting_array(_: Any, length: Any, dtype: Any) -> Any:
    """Unset items on the stack, which last until the calling function returns."""
    kind, items = dtype.dtype[::1], length.literal_value

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = on_stack(builder, context.get_data_type(kind.dtype), items)
        shape, stride = (ir.IntType(64)(number) for number in (items, kind.dtype.bitwidth // 8))
        return array_at(context, builder, kind, data, [shape], [stride])

    return kind(length, dtype), emit


def _rewrite(across_items: bool, text: str, machine: Any) -> Any:
    def simplified(text: str) -> str:
        return str(_simplify(binding.parse_assembly(text), machine))

    # With fast math, an item's result could depend on whether it falls into a vector or a remainder.
    text = _FAST_MATH.sub(r"\1 ", with_small_products(text))
    text = _RESHAPE_OF_ONE_ITEM.sub(
        r"store i64 \3, ptr \2\n\1 = add i32 0, 1", text
    )  # a C call in each max and min
    text = re.sub(r", !llvm\.loop !\d+", "", text)  # these forbid unrolling a loop whose length is now known
    module = binding.parse_assembly(stack_arrays.moved_to_stack(simplified(_merged(text)), simplified))
    options = binding.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, not across_items
    options.loop_unrolling = options.loop_interleaving = False  # the loops that are left are short
    builder = binding.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module


def _simplify(module: Any, machine: Any) -> Any:
    """Inline, and unroll loops of a known length. Each round finds constants that the next can use."""

    def new_builder() -> Any:
        return binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(speed_level=3))

    inliner = binding.create_new_module_pass_manager()
    inliner.add_always_inliner_pass()
    inliner.add_global_dead_code_eliminate_pass()
    inliner.run(module, new_builder())
    for function in module.functions:
        for _ in range(0 if function.is_declaration else 2):
            builder = new_builder()
            builder.getFunctionPassManager().run(function, builder)
    return module


def _merged(module: str) -> str:
    """Ask for every call to be inlined, unless it is recursive or would make too much code."""
    bodies = {function[1]: function[0] for function in FUNCTION.finditer(module)}
    sizes: dict[str, float] = {}

    def size(name: str) -> float:
        if name not in sizes:
            sizes[name] = float("inf")
            body = bodies.get(name, "")
            sizes[name] = body.count("\n") + sum(map(size, re.findall(_CALL, body)))
        return sizes[name]

    def mark(line: re.Match[str]) -> str:
        name = line[2]
        is_loop = f"@{NEXT_ITEM}(" in bodies.get(name, "")
        if name not in bodies or name in COUNT_REFERENCE or is_loop or size(name) > _MOST_MERGED_LINES:
            return line[0]
        return f"{line[1]} alwaysinline"

    return re.sub(rf"({_CALL}.*\))(?: #\d+)?(?=$|, !)", mark, module, flags=re.MULTILINE)
