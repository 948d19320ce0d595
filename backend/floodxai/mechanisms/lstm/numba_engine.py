"""The ``Engine`` of a CPU: the LSTM's forward and backward passes in Numba.

A network this small leaves PyTorch waiting on memory; here a few windows at a time stay in the
cache. ``of_x`` is the gradient with respect to x.
"""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import float32, njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from threadpoolctl import threadpool_limits

from floodxai.mechanisms.lstm import BIAS_ROW, GATES, ROWS, SIZE, UNITS

# A tile of sums fills half of the processor's vector registers.
TILE_ROWS, TILE_COLUMNS = 4, 64 if binding.get_host_cpu_features().get("avx512f") else 16
LANES = 8
_DAYS_PER_PRODUCT = 4
_HEAD = ROWS * GATES
_FORGET, _CELL_INPUT, _OUTPUT = UNITS, 2 * UNITS, 3 * UNITS
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
# Gradients fade over a window, and arithmetic on subnormal numbers is slow on many processors.
_NEGLIGIBLE = np.float32(1e-20)
_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class _Tape(NamedTuple):
    """Each day of a block of windows. A state is the hidden units, the forcings and a 1."""

    states: np.ndarray
    gates: np.ndarray
    cells: np.ndarray
    squashed_cells: np.ndarray


@_kernel
def _simulate(weights: np.ndarray, windows: np.ndarray, last_days: int) -> np.ndarray:
    count, days, _ = windows.shape
    tape, matrix = _new_tape(days), _tanh_matrix(weights)
    outputs = np.empty((count, last_days), np.float32)
    for start in range(0, count, LANES):
        block = windows[start : start + LANES]
        _forward(matrix, block, tape)
        for lane in range(len(block)):
            for day in range(last_days):
                outputs[start + lane, day] = _output(weights, tape, days - last_days + day, lane)
    return outputs


@_kernel
def _input_gradients(weights: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, days, forcings = windows.shape
    tape, matrix = _new_tape(days), _tanh_matrix(weights)
    outputs, gradients = np.empty(count, np.float32), np.empty_like(windows)
    of_outputs = np.zeros((days, LANES), np.float32)
    for start in range(0, count, LANES):
        block = windows[start : start + LANES]
        _forward(matrix, block, tape)
        for lane in range(len(block)):
            outputs[start + lane] = _output(weights, tape, days - 1, lane)
            of_outputs[-1, lane] = outputs[start + lane] > 0
        _backward(weights, of_outputs, tape)
        for day in range(days):
            for lane in range(len(block)):
                for forcing in range(forcings):
                    total, row = _ZERO, (UNITS + forcing) * GATES
                    for k in range(GATES):
                        total += weights[np.uintp(row + k)] * tape.gates[day, lane, k]
                    gradients[start + lane, day, forcing] = total
    return outputs, gradients


def weight_gradients(
    weights: np.ndarray, stretches: np.ndarray, targets: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    return np.stack(list(map(_weight_gradient, weights, stretches, targets, scored)))


@_kernel
def _weight_gradient(
    weights: np.ndarray, windows: np.ndarray, targets: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    count, days, _ = windows.shape
    tape, matrix = _new_tape(days), _tanh_matrix(weights)
    gradient = np.zeros(SIZE, np.float32)
    of_gates, of_head = gradient[:_HEAD].reshape(ROWS, GATES), gradient[_HEAD:]
    for start in range(0, count, LANES):
        block = windows[start : start + LANES]
        _forward(matrix, block, tape)
        of_outputs = np.zeros((days, LANES), np.float32)
        for lane in range(len(block)):
            for day in range(days):
                share, output = scored[start + lane, day], _output(weights, tape, day, lane)
                if share > 0 and output > 0:
                    of_outputs[day, lane] = 2 * share * (output - targets[start + lane, day])
                    of_head[UNITS] += of_outputs[day, lane]
                    for k in range(UNITS):
                        of_head[k] += of_outputs[day, lane] * tape.states[day + 1, lane, k]
        _backward(weights, of_outputs, tape)
        for first in range(0, days, _DAYS_PER_PRODUCT):
            last = min(first + _DAYS_PER_PRODUCT, days)
            states, gates = tape.states[first:last], tape.gates[first:last]
            add_product(states.reshape(-1, ROWS).T, gates.reshape(-1, GATES), of_gates)
    return gradient


@_kernel
def _new_tape(days: int) -> _Tape:
    states = np.zeros((days + 1, LANES, ROWS), np.float32)
    for day in range(days):
        for lane in range(LANES):
            states[day, lane, BIAS_ROW] = 1
    cells = np.zeros((days + 1, LANES, UNITS), np.float32)
    return _Tape(states, np.empty((days, LANES, GATES), np.float32), cells, np.empty_like(cells))


@_kernel
def _tanh_matrix(weights: np.ndarray) -> np.ndarray:
    """The gate matrix, scaled so that one tanh serves all: sigmoid(x) = (1 + tanh(x/2)) / 2."""
    matrix = np.empty((ROWS, GATES), np.float32)
    for row in range(ROWS):
        for k in range(GATES):
            matrix[row, k] = weights[row * GATES + k] * (1 if _CELL_INPUT <= k < _OUTPUT else 0.5)
    return matrix


@njit(inline="always")
def _tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction to 11 terms: within 1e-6, and unlike libm's it vectorises."""
    x = min(max(x, float32(-7.6)), float32(7.6))
    s, constant = x * x, float32(13749310575)
    odd = float32(675675) + s * (float32(2145) + s)
    odd = constant + s * (float32(1964187225) + s * (float32(64324260) + s * odd))
    even = float32(7567560) + s * (float32(45045) + s * float32(66))
    even = constant + s * (float32(6547290750) + s * (float32(413513100) + s * even))
    return x * odd / even


@njit(inline="always")
def _sigmoid_of(tanh: np.float32) -> np.float32:
    return _HALF + _HALF * tanh


@njit(inline="always")
def _output(weights: np.ndarray, tape: _Tape, day: int, lane: int) -> np.float32:
    total = weights[_HEAD + UNITS]
    for k in range(UNITS):
        total += weights[_HEAD + k] * tape.states[day + 1, lane, k]
    return max(total, _ZERO)


@_kernel
def _forward(matrix: np.ndarray, block: np.ndarray, tape: _Tape) -> None:
    states, gates, cells, squashed_cells = tape
    flat_gates, flat_cells = gates.reshape(len(gates), -1), cells.reshape(len(cells), -1)
    flat_squashed = squashed_cells.reshape(len(cells), -1)
    for day in range(len(gates)):
        for lane in range(len(block)):
            for forcing in range(block.shape[2]):
                states[day, lane, UNITS + forcing] = block[lane, day, forcing]
        for k in range(LANES * GATES):
            flat_gates[day, k] = 0
        add_product(states[day], matrix, gates[day])
        for k in range(LANES * GATES):
            flat_gates[day, k] = _tanh(flat_gates[day, k])
        for lane in range(LANES):
            for k in range(UNITS):
                kept = _sigmoid_of(gates[day, lane, _FORGET + k]) * cells[day, lane, k]
                added = _sigmoid_of(gates[day, lane, k]) * gates[day, lane, _CELL_INPUT + k]
                cells[day + 1, lane, k] = kept + added
        for k in range(LANES * UNITS):
            flat_squashed[day, k] = _tanh(flat_cells[day + 1, k])
        for lane in range(LANES):
            for k in range(UNITS):
                output_gate = _sigmoid_of(gates[day, lane, _OUTPUT + k])
                states[day + 1, lane, k] = output_gate * squashed_cells[day, lane, k]


@_kernel
def _backward(weights: np.ndarray, of_outputs: np.ndarray, tape: _Tape) -> None:
    """Replace the tape's gates by their gradients."""
    _, gates, cells, squashed_cells = tape
    recurrence = np.empty((GATES, UNITS), np.float32)
    for k in range(GATES):
        for unit in range(UNITS):
            recurrence[k, unit] = weights[unit * GATES + k]
    of_hidden, of_cells = np.zeros((LANES, UNITS), np.float32), np.zeros((LANES, UNITS), np.float32)
    for day in range(len(gates) - 1, -1, -1):
        for lane in range(LANES):
            of_output = of_outputs[day, lane]
            for k in range(UNITS):
                input_gate = _sigmoid_of(gates[day, lane, k])
                forget_gate = _sigmoid_of(gates[day, lane, _FORGET + k])
                cell_input = gates[day, lane, _CELL_INPUT + k]
                output_gate = _sigmoid_of(gates[day, lane, _OUTPUT + k])
                squashed = squashed_cells[day, lane, k]
                of_unit = of_hidden[lane, k] + of_output * weights[_HEAD + k]
                of_cell = of_cells[lane, k] + of_unit * output_gate * (_ONE - squashed * squashed)
                of_cell = of_cell if abs(of_cell) > _NEGLIGIBLE else _ZERO
                of_forget, of_input = of_cell * cells[day, lane, k], of_cell * cell_input
                of_cell_input, of_output_gate = of_cell * input_gate, of_unit * squashed
                gates[day, lane, k] = of_input * input_gate * (_ONE - input_gate)
                gates[day, lane, _FORGET + k] = of_forget * forget_gate * (_ONE - forget_gate)
                gates[day, lane, _CELL_INPUT + k] = of_cell_input * (_ONE - cell_input * cell_input)
                gates[day, lane, _OUTPUT + k] = of_output_gate * output_gate * (_ONE - output_gate)
                of_cells[lane, k], of_hidden[lane, k] = of_cell * forget_gate, _ZERO
        add_product(gates[day], recurrence, of_hidden)


@njit(inline="always")
def add_product(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    """``total += left @ right`` in float32, for whole tiles and contiguous ``right``, ``total``.

    BLAS mostly copies matrices this small. With it the LSTM's gradients take 2.6 to 2.9 times the
    CPU time, and with plain Numba loops 2.0 to 2.3 times. The case ``small_products`` of
    ``make bench`` times the product alone.
    """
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

    is_float32 = all(matrix.dtype == types.float32 for matrix in (left, right, total))
    if is_float32 and right.layout == total.layout == "C":
        return types.void(left, right, total, types.intp, types.intp), emit
    return None


class NumbaEngine:
    """Each core keeps one network and its optimiser in its cache."""

    xp: Any = np
    points_per_call, folds_per_batch = 1500, 1
    put = fetch = staticmethod(np.asarray)
    weight_gradients = staticmethod(weight_gradients)

    def session(self) -> AbstractContextManager[Any]:
        # One BLAS thread is faster on such small matrices, and rounds alike whatever the jobs.
        return threadpool_limits(1, "blas")

    def simulate(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray, last_days: int = 1
    ) -> np.ndarray:
        outputs = np.empty((len(windows), last_days), np.float32)
        for index in np.unique(owners):
            own = owners == index
            outputs[own] = _simulate(networks[index], windows[own], last_days)
        return outputs

    def input_gradients(
        self, networks: np.ndarray, owners: np.ndarray, windows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        outputs, gradients = np.empty(len(windows), np.float32), np.empty_like(windows)
        for index in np.unique(owners):
            own = owners == index
            outputs[own], gradients[own] = _input_gradients(networks[index], windows[own])
        return outputs, gradients
