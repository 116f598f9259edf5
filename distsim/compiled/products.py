"""Small float64 products as plain loops, for `@` and `np.dot`.

A call to BLAS costs many times their arithmetic, and adds in an order that depends on the processor.
"""

import re
from functools import cache
from typing import Any

from llvmlite import binding
from numba import float64, int8, int32, int64, types

from distsim.compiled.internals import BLAS_DOT, BLAS_MATRIX_VECTOR, c_function, module_of

_NARROW, _SHORT = 16, 256  # beyond this shorter side of a matrix, or length of a vector, BLAS is faster
_FLOAT64, _AS_IT_IS = ord("d"), ord("n")
_ITEMS = types.CPointer(float64)
_MATRIX_VECTOR = int32(int8, int8, int64, int64, _ITEMS, _ITEMS, int64, _ITEMS, _ITEMS, _ITEMS)
_DOT = int32(int8, int8, int64, _ITEMS, _ITEMS, _ITEMS)
_blas_matrix_vector: Any = types.ExternalFunction(BLAS_MATRIX_VECTOR, _MATRIX_VECTOR)
_blas_dot: Any = types.ExternalFunction(BLAS_DOT, _DOT)


def with_small_products(text: str) -> str:
    """An LLVM module's text, with its calls to BLAS replaced."""
    for name in BLAS_MATRIX_VECTOR, BLAS_DOT:
        call = re.compile(rf"(call [^@\n]*@){name}(?=\(i8 (?:\w+ )*{_FLOAT64},)")
        if call.search(text):
            compiled = _replacement(name)
            declaration = re.findall(rf"^declare .*@{name}\(.*", text, re.MULTILINE)[0]
            text = "\n".join(
                [
                    call.sub(rf'\1"{compiled.native_name}"', text),
                    declaration.replace(name, f'"{compiled.native_name}"'),
                ]
            )
            module = binding.parse_assembly(text)
            module.link_in(module_of(compiled), preserve=True)
            text = str(module)
    return text


@cache
def _replacement(name: str) -> Any:
    function, signature = (_dot, _DOT) if name == BLAS_DOT else (_matrix_vector, _MATRIX_VECTOR)
    compiled = c_function(function, signature, allocates=False)
    compiled.compile()
    return compiled


def _matrix_vector(
    kind: int,
    how: int,
    rows: int,
    columns: int,
    one: Any,
    matrix: Any,
    stride: int,
    vector: Any,
    zero: Any,
    out: Any,
) -> int:
    """BLAS's gemv, of a matrix that is stored by columns."""
    if rows > _NARROW and columns > _NARROW:
        return _blas_matrix_vector(kind, how, rows, columns, one, matrix, stride, vector, zero, out)
    if how == _AS_IT_IS:
        for row in range(rows):
            out[row] = 0.0
        for column in range(columns):
            weight = vector[column]
            for row in range(rows):
                out[row] += weight * matrix[column * stride + row]
        return 0
    for column in range(columns):
        whole = 0.0
        for row in range(rows):
            whole += vector[row] * matrix[column * stride + row]
        out[column] = whole
    return 0


def _dot(kind: int, conjugates: int, length: int, left: Any, right: Any, out: Any) -> int:
    if length > _SHORT:
        return _blas_dot(kind, conjugates, length, left, right, out)
    whole = 0.0
    for at in range(length):
        whole += left[at] * right[at]
    out[0] = whole
    return 0
