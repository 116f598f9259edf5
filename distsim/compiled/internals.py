"""Every part of numba that we need and numba's manual does not offer.

Look here first when a new numba breaks something: the tests in tests/compiled try each by name.
"""

# mypy: disable-error-code="attr-defined, override"

import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numba
from numba import extending, types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher
from numba.core.extending import _Intrinsic
from numba.core.imputils import lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AttributeTemplate, builtin_registry
from numba.experimental.jitclass.base import JitClassType
from numba.np.arrayobj import populate_array
from numba.np.ufunc.dufunc import DUFunc
from numba.np.ufunc.gufunc import GUFunc

NO_C_WRAPPER: dict[str, Any] = {"no_cfunc_wrapper": True}
ONLY_INLINED: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, "_nrt": False}
"""For a function that Python never calls and that counts no references to arrays, so cannot allocate one."""


def c_function(function: Callable[..., Any], signature: Any, allocates: bool, **options: Any) -> Any:
    """`numba.cfunc`, but left for the caller to `compile()`, so that it can first be given a cache."""
    return CFunc(function, (signature.args, signature.return_type), {}, {"_nrt": allocates, **options})


def use_disk_cache(
    compiled: Any, function: Callable[..., Any], stamp: bytes, on_miss: Callable[[], None]
) -> None:
    """The cached code holds while `stamp` does. Raises RuntimeError if no cache folder is writable."""
    compiled._cache = _StampedCache(function, stamp, on_miss)


class _StampedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any], stamp: bytes, on_miss: Callable[[], None]) -> None:
        super().__init__(function)
        self._on_miss = on_miss
        files: Any = self._cache_file
        files._source_stamp = stamp
        # numba numbers a function's variants, so two processes compiling at once could swap their code.
        files._data_name = lambda _: f"{self._impl.filename_base}.{uuid.uuid4().hex[:12]}.nbc"
        load_index = files._load_index

        def load_index_of_any_version() -> dict[Any, Any]:
            try:
                return load_index()
            except (ImportError, AttributeError):  # it names a class that an upgrade has moved
                return {}

        files._load_index = load_index_of_any_version

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which takes half a second; loading needs only this.
        rtsys.initialize(target_context)
        loaded = self._load_overload(sig, target_context)
        if loaded is None:
            self._on_miss()
        return loaded


def hold_as_value(kind: type, llvm_type: Callable[[Any, Callable[[Any], Any]], Any]) -> None:
    """Keep a type's values in registers. `llvm_type` gets the type, and a way to find any other's."""

    @extending.register_model(kind)
    class Model(extending.models.PrimitiveModel):
        def __init__(self, manager: Any, instance: Any) -> None:
            held = llvm_type(instance, lambda other: manager.lookup(other).get_value_type())
            super().__init__(manager, instance, held)


def hold_as_pointer(kind: type) -> None:
    """Make a type's values pointers to bytes."""
    extending.register_model(kind)(extending.models.OpaqueModel)


def give_attributes(
    kind: type,
    field_type: Callable[[Any, str], Any],
    get_field: Callable[..., Any],
    set_field: Callable[..., Any],
) -> None:
    """Give a type the attributes that these three functions type and emit."""

    @extending.infer_getattr
    class Fields(AttributeTemplate):
        key = kind

        def generic_resolve(self, instance: Any, name: str) -> Any:
            return field_type(instance, name)

    extending.lower_getattr_generic(kind)(get_field)
    lower_setattr_generic(kind)(set_field)


def cast(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    return context.cast(builder, value, source, target)


def declare(builder: Any, name: str, signature: Any) -> Any:
    """The LLVM function of that name, such as an intrinsic."""
    return cgutils.get_or_insert_function(builder.module, signature, name)


def items_of(builder: Any, packed: Any) -> list[Any]:
    return cgutils.unpack_tuple(builder, packed)


def tuple_of(context: Any, builder: Any, kind: Any, items: Sequence[Any]) -> Any:
    return context.make_tuple(builder, kind, items)


def data_and_shape(context: Any, builder: Any, kind: types.Array, array: Any) -> tuple[Any, Any]:
    view = context.make_array(kind)(context, builder, array)
    return view.data, view.shape


def array_at(
    context: Any, builder: Any, kind: types.Array, data: Any, shape: list[Any], strides: list[Any]
) -> Any:
    """A C-contiguous array over memory that someone else keeps alive."""
    array = context.make_array(kind)(context, builder)
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def decoration_of(value: Any) -> tuple[Callable[..., Any], str, tuple[Any, ...], dict[str, Any]] | None:
    """The Python function, and the name, arguments and options of the decorator that was put on it."""
    if isinstance(value, Dispatcher):
        fixed = () if value._can_compile else (list(value.nopython_signatures),)
        return value.py_func, "jit", fixed, {**value.targetoptions, "locals": dict(value.locals)}
    if isinstance(value, DUFunc):
        inner = value._dispatcher
        fixed = ([result.signature for result in inner.overloads.values()],) if value._frozen else ()
        return inner.py_func, "vectorize", fixed, {**inner.targetoptions, "identity": value.identity}
    if isinstance(value, GUFunc):
        builder = value.gufunc_builder
        fixed = () if value.is_dynamic else (list(builder._sigs),)
        return builder.py_func, "guvectorize", (*fixed, builder.signature), dict(builder.targetoptions)
    if isinstance(value, CFunc):
        return value._pyfunc, "cfunc", (value._sig,), dict(value._compiler.targetoptions)
    if isinstance(value, JitClassType):
        return value.__bases__[0], "experimental.jitclass", (list(value.class_type.struct.items()),), {}
    if isinstance(value, _Intrinsic):
        return value._defn, "extending.intrinsic", (), {"prefer_literal": value._prefer_literal}
    return None


def decorate(function: Any, decorator: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Make a user's helper again from its `decoration_of`, with nothing compiled under earlier values."""
    return attrgetter(decorator)(numba)(*arguments, **options)(function)


def overloads_of(function: Any) -> list[tuple[Any, dict[str, Any]]]:
    """What `overload` or `register_jitable` told numba to compile in a plain function's place, and how."""
    return [
        (template._overload_func, {"jit_options": template._jit_options, "strict": template._strict})
        for template in _templates(len(builtin_registry.globals)).get(id(function), ())
    ]


@lru_cache(maxsize=1)
def _templates(count: int) -> dict[int, list[Any]]:
    by_function = defaultdict(list)
    for function, kind in builtin_registry.globals[:count]:
        for template in getattr(kind, "templates", ()):
            if hasattr(template, "_overload_func"):
                by_function[id(function)].append(template)
    return by_function


NO_PYTHON_WRAPPER: dict[str, Any] = {"no_cpython_wrapper": True}

# What numba's compiled code calls, by its name in LLVM.
ALLOCATE_ARRAY, ALLOCATE_LIST = "NRT_MemInfo_alloc_aligned", "NRT_MemInfo_new_varsize_dtor"
"""Each takes a size, then an alignment or a destructor, and returns a MemInfo, which counts references."""
MEMINFO_OFFSETS = {"data": 24, "size": 32}
COUNT_REFERENCE = {"NRT_incref": 1, "NRT_decref": -1}
RESIZE_LIST, LIST_OF_NUMBERS = "NRT_MemInfo_varsize_realloc", r"@\.dtor\.list\.(?:int64|float64|bool)"
HAND_ARRAY_TO_PYTHON = "NRT_adapt_ndarray_to_python"
RESHAPE = "numba_attempt_nocopy_reshape"
"""Takes axes, shape and strides, the same for the result, an item's size and an order. Returns 1 if done."""
BLAS_MATRIX_VECTOR, BLAS_DOT = "numba_xxgemv", "numba_xxdot"


class _PlainLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        passes, builder = self.codegen._module_pass_manager(opt=0)  # inlines, and prunes reference counts
        passes.run(self._final_module, builder)
        self._finalized = True
        self._shared_module = self._get_module_for_linking().clone()  # making machine code changes a module
        self._finalized = False
        if any(function.name.startswith("_ZN7cpython") for function in self._final_module.functions):
            super()._optimize_final_module()  # Python may call it too


@contextmanager
def left_unoptimised() -> Iterator[None]:
    """For code that is merged into a caller: a loop that was tuned for any length is hard to tune for one."""
    codegen = cpu_target.target_context.codegen()
    with global_compiler_lock:
        before, codegen._library_class = codegen._library_class, _PlainLibrary
        try:
            yield
        finally:
            codegen._library_class = before


def rewritten_c_function(
    function: Callable[..., Any], signature: Any, rewrite: Callable[[str, Any], Any], **options: Any
) -> Any:
    """`numba.cfunc`, with `rewrite` in place of numba's optimiser.

    It gets the LLVM text of the function and all its callees, and the target machine. It returns a module.
    """

    class Rewriting(Compiler):
        def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
            library = target.codegen().create_library(function.__qualname__)

            def replace_module() -> None:
                library._final_module = rewrite(str(library._final_module), library.codegen._tm)

            library._optimize_final_module = replace_module
            super().__init__(typing, target, library, *others)

    compiled = CFunc(function, (signature.args, signature.return_type), {}, options, Rewriting)
    compiled.compile()
    return compiled


def module_of(compiled: Any) -> Any:
    """A C function's LLVM module, for linking into another."""
    return compiled._library._get_module_for_linking()


def on_stack(builder: Any, item: Any, count: int) -> Any:
    """Room in the frame of the function that is being emitted."""
    return cgutils.alloca_once(builder, item, size=count)


def text_at(context: Any, builder: Any, data: Any, length: Any, width: Any, is_ascii: Any) -> Any:
    """A string over memory that someone else keeps alive, with `width` bytes to a character as in CPython."""
    text = cgutils.create_struct_proxy(types.unicode_type)(context, builder)
    text.data, text.length, text.hash = data, length, text.hash.type(-1)
    text.kind, text.is_ascii = (
        builder.trunc(width, text.kind.type),
        builder.trunc(is_ascii, text.is_ascii.type),
    )
    return text._getvalue()
