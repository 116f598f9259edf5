"""Rewrite a loop's LLVM text so that the arrays of each item are on the stack.

An allocation of a small, fixed size gets a slot of its own, if LLVM can prove that the array which it made
before is gone by then. The others share an arena that is emptied for each item, and use the heap when that
is full. An array on the stack has so many references that numba never frees it.
"""

import re
from collections.abc import Callable
from itertools import count

from distsim.compiled.internals import (
    ALLOCATE_ARRAY,
    ALLOCATE_LIST,
    COUNT_REFERENCE,
    HAND_ARRAY_TO_PYTHON,
    LIST_OF_NUMBERS,
    MEMINFO_OFFSETS,
    RESIZE_LIST,
)

NEXT_ITEM = "distsim.next_item"
FUNCTION = re.compile(r'^define [^@]*@("[^"]+"|[\w.$-]+)\(.*?^}$', re.MULTILINE | re.DOTALL)

_ARENA_BYTES = 2**16
_LARGEST_SLOT_BYTES = 2**10
_HEADER_BYTES = 64
_UNUSED = 2**62  # the references of a slot that holds no array
_OPERAND = r"(?:[^,\n]|, [-\d]+\))*?([^ ,\n]+)"  # after its type, and attributes such as range(i64 0, 9)
_ALLOCATION = re.compile(
    rf"call [^@\n]*@({ALLOCATE_ARRAY}|{ALLOCATE_LIST})\({_OPERAND}, (i32 32|ptr [^,\n]*)\).*"
)
_COUNT = re.compile(
    rf"call void @({'|'.join(COUNT_REFERENCE)})\(ptr .*?([^ ]+)\)(?: #\d+)?(?:, !.*)?$", re.MULTILINE
)
_MARK = re.compile(rf".*call void @{NEXT_ITEM}\(.*")


def moved_to_stack(module: str, simplified: Callable[[str], str]) -> str:
    if f"@{HAND_ARRAY_TO_PYTHON}" in module:  # an array that is printed or raised could outlive the stack
        return _MARK.sub("", module)
    (loop,) = (function[0] for function in FUNCTION.finditer(module) if _MARK.search(function[0]))
    unproven: set[int] = set()
    while True:
        moved = _moved(loop, unproven, moves_lists=f"@{RESIZE_LIST}" not in module)
        result = simplified(module.replace(loop, moved) + _helpers(module))
        doubts = re.findall(r"call void @distsim\.doubt\.(\d+)\(", result)
        if not doubts:
            return result
        unproven.update(map(int, doubts))


def _moved(loop: str, unproven: set[int], moves_lists: bool) -> str:
    numbers, doubts = count(), []
    frame = [f"%arena = alloca [{_ARENA_BYTES} x i8], align 64", "%arena.used = alloca i64"]
    emptying = ["store i64 0, ptr %arena.used"]

    def allocate(call: re.Match[str]) -> str:
        (allocator, size, last), number = call.groups(), next(numbers)
        if allocator == ALLOCATE_LIST and not (moves_lists and re.search(f"{LIST_OF_NUMBERS}$", last)):
            return call[0]
        if number in unproven or not size.isdigit() or int(size) > _LARGEST_SLOT_BYTES:
            return f"call ptr @distsim.{allocator}(i64 {size}, {last}, ptr %arena, ptr %arena.used)"
        slot = f"%slot.{number}"
        frame.append(f"{slot} = alloca [{size} x i8], align 32\n{slot}.header = alloca [8 x i64], align 16")
        frame.append(f"{slot}.used = alloca i1")
        emptying.append(f"store i1 false, ptr {slot}.used")
        doubts.append(f"declare void @distsim.doubt.{number}() noreturn")
        parts = f"ptr {slot}.header, ptr {slot}, i64 {size}, ptr {slot}.used"
        return f"call ptr @distsim.take({parts}, ptr @distsim.doubt.{number})"

    loop = loop.replace("tail call ", "call ")  # which promises that the callee sees no stack
    loop = _COUNT.sub(r"call void @distsim.\1(ptr \2)", _ALLOCATION.sub(allocate, loop))
    loop = _MARK.sub("\n".join(emptying), loop)
    entry = "\n".join([*frame, *emptying, ""])
    return "\n".join([re.sub(r"\{\n(\S+:.*\n)?", lambda start: start[0] + entry, loop, count=1), *doubts])


def _helpers(module: str) -> str:
    allocators = {ALLOCATE_ARRAY: "i32", ALLOCATE_LIST: "ptr"}
    declared = {name: f"declare ptr @{name}(i64, {last})" for name, last in allocators.items()}
    declared |= {name: f"declare void @{name}(ptr)" for name in COUNT_REFERENCE}
    missing = [line for name, line in declared.items() if f"@{name}(" not in module]
    arenas = [_from_arena(*allocator) for allocator in allocators.items()]
    return "\n".join(["", *missing, _SLOTS, *arenas, *(_counter(*step) for step in COUNT_REFERENCE.items())])


_SLOTS = f"""
define internal void @distsim.own(ptr %owner, ptr %data, i64 %size) alwaysinline {{
  store i64 {_UNUSED + 1}, ptr %owner
  %data.at = getelementptr i8, ptr %owner, i64 {MEMINFO_OFFSETS["data"]}
  store ptr %data, ptr %data.at
  %size.at = getelementptr i8, ptr %owner, i64 {MEMINFO_OFFSETS["size"]}
  store i64 %size, ptr %size.at
  ret void
}}

define internal ptr @distsim.take(ptr %header, ptr %data, i64 %size, ptr %used, ptr %doubt) alwaysinline {{
  %owner = getelementptr inbounds i8, ptr %header, i64 8
  %was_used = load i1, ptr %used
  store i1 true, ptr %used
  br i1 %was_used, label %again, label %free
again:
  %references = load i64, ptr %owner
  %is_free = icmp eq i64 %references, {_UNUSED}
  br i1 %is_free, label %free, label %taken
taken:
  call void %doubt() nomerge
  unreachable
free:
  call void @distsim.own(ptr %owner, ptr %data, i64 %size)
  ret ptr %owner
}}"""


def _from_arena(allocator: str, last: str) -> str:
    return f"""
define internal ptr @distsim.{allocator}(i64 %size, {last} %last, ptr %arena, ptr %used) alwaysinline {{
  %start = load i64, ptr %used
  %longer = add i64 %size, {_HEADER_BYTES + 31}
  %taken = and i64 %longer, -32
  %stop = add i64 %start, %taken
  %either = or i64 %stop, %size
  %fits = icmp ult i64 %either, {_ARENA_BYTES}
  br i1 %fits, label %stack, label %heap
stack:
  store i64 %stop, ptr %used
  %owner = getelementptr inbounds i8, ptr %arena, i64 %start
  %data = getelementptr inbounds i8, ptr %owner, i64 {_HEADER_BYTES}
  call void @distsim.own(ptr %owner, ptr %data, i64 %size)
  ret ptr %owner
heap:
  %allocated = call noalias ptr @{allocator}(i64 %size, {last} %last) cold
  ret ptr %allocated
}}"""


def _counter(name: str, step: int) -> str:
    """Only this thread sees what the loop allocates, so only the heap's last reference needs numba.

    A slot's MemInfo is 8 bytes off the heap's alignment, so LLVM rules that out whatever its count.
    """
    return f"""
define internal void @distsim.{name}(ptr %owner) alwaysinline {{
  %is_unowned = icmp eq ptr %owner, null
  br i1 %is_unowned, label %done, label %owned
owned:
  %references = load i64, ptr %owner
  %counted = add i64 %references, {step}
  %address = ptrtoint ptr %owner to i64
  %is_slot = and i64 %address, 8
  %either = or i64 %counted, %is_slot
  %is_last = icmp eq i64 %either, 0
  br i1 %is_last, label %last, label %more
last:
  call void @{name}(ptr %owner) cold
  br label %done
more:
  store i64 %counted, ptr %owner
  br label %done
done:
  ret void
}}"""
