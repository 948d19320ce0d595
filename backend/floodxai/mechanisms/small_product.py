"""A matrix product for Numba kernels, for matrices so small that BLAS mostly copies them.

With plain Numba loops in its place the LSTM's gradients take 2.0 to 2.3 times the CPU time, and
with BLAS 2.6 to 2.9 times. The case ``small_products`` of ``make bench`` times the product alone.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic

TILE_ROWS, TILE_COLUMNS = 4, 16


@njit(inline="always")
def add_product(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """``total += left @ right`` in float32, for whole tiles and contiguous ``right``, ``total``."""
    for column in range(0, right.shape[1], TILE_COLUMNS):
        for row in range(0, left.shape[0], TILE_ROWS):
            _add_tile(left, right, total, row, column)


@intrinsic
def _add_tile(typing: Any, left: Any, right: Any, total: Any, row: Any, column: Any) -> Any:
    """Keeps one tile of sums in vector registers, which LLVM does not do for plain loops."""
    vector = ir.VectorType(ir.FloatType(), TILE_COLUMNS)
    first_element = ir.Constant(ir.VectorType(ir.IntType(32), TILE_COLUMNS), None)
    fused = ["contract"]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kinds, (top, start) = signature.args, values[3:]
        arrays = [context.make_array(kinds[i])(context, builder, values[i]) for i in range(3)]

        def address(which: int, *index: Any) -> Any:
            return cgutils.get_item_pointer(context, builder, kinds[which], arrays[which], index)

        def row_part(which: int, index: Any) -> Any:
            return builder.bitcast(address(which, index, start), vector.as_pointer())

        rows = [builder.add(top, top.type(offset)) for offset in range(TILE_ROWS)]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(row_part(2, r), align=4)) for r in rows
        ]
        with cgutils.for_range(builder, builder.extract_value(arrays[0].shape, 1)) as inner:
            factors = builder.load(row_part(1, inner.index), align=4)
            for r, running in zip(rows, sums, strict=True):
                one = builder.load(address(0, r, inner.index))
                spread = builder.insert_element(vector(None), one, ir.IntType(32)(0))
                spread = builder.shuffle_vector(spread, spread, first_element)
                term = builder.fmul(spread, factors, flags=fused)
                builder.store(builder.fadd(builder.load(running), term, flags=fused), running)
        for r, running in zip(rows, sums, strict=True):
            builder.store(builder.load(running), row_part(2, r), align=4)

    if right.layout == total.layout == "C" and {a.dtype for a in (left, right, total)} == {
        types.float32
    }:
        return types.void(left, right, total, types.intp, types.intp), emit
    return None
