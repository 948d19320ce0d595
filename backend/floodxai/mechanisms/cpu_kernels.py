"""The ``Engine`` of the CPU: the LSTM's forward and backward passes in Numba.

A network this small leaves PyTorch waiting on memory; here a few windows at a time stay in the
cache.
"""

from typing import NamedTuple

import numpy as np
from numba import float32, njit

from floodxai.mechanisms.network import BIAS_ROW, GATES, ROWS, SIZE, UNITS
from floodxai.mechanisms.small_product import add_product

LANES = 8
_DAYS_PER_PRODUCT = 4
_HEAD = ROWS * GATES
_FORGET, _CANDIDATE, _OUTPUT = UNITS, 2 * UNITS, 3 * UNITS
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)
# Gradients fade over a window, and arithmetic on subnormal numbers is slow on many processors.
_NEGLIGIBLE = np.float32(1e-20)
_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


class _Tape(NamedTuple):
    """Each day of a block of windows. A state is the hidden units, the drivers and a 1."""

    states: np.ndarray
    gates: np.ndarray
    cells: np.ndarray
    squashed_cells: np.ndarray


@_kernel
def last_outputs(weights: np.ndarray, windows: np.ndarray) -> np.ndarray:
    count, days, _ = windows.shape
    tape, matrix = _new_tape(days), _tanh_matrix(weights)
    outputs = np.empty(count, np.float32)
    for start in range(0, count, LANES):
        block = windows[start : start + LANES]
        _forward(matrix, block, tape)
        for lane in range(len(block)):
            outputs[start + lane] = _output(weights, tape, days - 1, lane)
    return outputs


@_kernel
def input_gradients(weights: np.ndarray, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, days, drivers = windows.shape
    tape, matrix = _new_tape(days), _tanh_matrix(weights)
    outputs, gradients = np.empty(count, np.float32), np.empty_like(windows)
    pull = np.zeros((days, LANES), np.float32)
    for start in range(0, count, LANES):
        block = windows[start : start + LANES]
        _forward(matrix, block, tape)
        for lane in range(len(block)):
            outputs[start + lane] = _output(weights, tape, days - 1, lane)
            pull[-1, lane] = outputs[start + lane] > 0
        _backward(weights, pull, tape)
        for day in range(days):
            for lane in range(len(block)):
                for driver in range(drivers):
                    total, row = _ZERO, (UNITS + driver) * GATES
                    for k in range(GATES):
                        total += weights[np.uintp(row + k)] * tape.gates[day, lane, k]
                    gradients[start + lane, day, driver] = total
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
        pull = np.zeros((days, LANES), np.float32)
        for lane in range(len(block)):
            for day in range(days):
                share, output = scored[start + lane, day], _output(weights, tape, day, lane)
                if share > 0 and output > 0:
                    pull[day, lane] = 2 * share * (output - targets[start + lane, day])
                    of_head[UNITS] += pull[day, lane]
                    for k in range(UNITS):
                        of_head[k] += pull[day, lane] * tape.states[day + 1, lane, k]
        _backward(weights, pull, tape)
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
            matrix[row, k] = weights[row * GATES + k] * (1 if _CANDIDATE <= k < _OUTPUT else 0.5)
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
            for driver in range(BIAS_ROW - UNITS):
                states[day, lane, UNITS + driver] = block[lane, day, driver]
        for k in range(LANES * GATES):
            flat_gates[day, k] = 0
        add_product(states[day], matrix, gates[day])
        for k in range(LANES * GATES):
            flat_gates[day, k] = _tanh(flat_gates[day, k])
        for lane in range(LANES):
            for k in range(UNITS):
                kept = _sigmoid_of(gates[day, lane, _FORGET + k]) * cells[day, lane, k]
                added = _sigmoid_of(gates[day, lane, k]) * gates[day, lane, _CANDIDATE + k]
                cells[day + 1, lane, k] = kept + added
        for k in range(LANES * UNITS):
            flat_squashed[day, k] = _tanh(flat_cells[day + 1, k])
        for lane in range(LANES):
            for k in range(UNITS):
                shown = _sigmoid_of(gates[day, lane, _OUTPUT + k])
                states[day + 1, lane, k] = shown * squashed_cells[day, lane, k]


@_kernel
def _backward(weights: np.ndarray, pull: np.ndarray, tape: _Tape) -> None:
    """Replace the tape's gates by their gradients. ``pull`` is the gradient of each output."""
    _, gates, cells, squashed_cells = tape
    recurrence = np.empty((GATES, UNITS), np.float32)
    for k in range(GATES):
        for unit in range(UNITS):
            recurrence[k, unit] = weights[unit * GATES + k]
    of_hidden, of_cells = np.zeros((LANES, UNITS), np.float32), np.zeros((LANES, UNITS), np.float32)
    for day in range(len(gates) - 1, -1, -1):
        for lane in range(LANES):
            pulled = pull[day, lane]
            for k in range(UNITS):
                admit = _sigmoid_of(gates[day, lane, k])
                keep = _sigmoid_of(gates[day, lane, _FORGET + k])
                candidate = gates[day, lane, _CANDIDATE + k]
                show = _sigmoid_of(gates[day, lane, _OUTPUT + k])
                squashed = squashed_cells[day, lane, k]
                of_unit = of_hidden[lane, k] + pulled * weights[_HEAD + k]
                of_cell = of_cells[lane, k] + of_unit * show * (_ONE - squashed * squashed)
                of_cell = of_cell if abs(of_cell) > _NEGLIGIBLE else _ZERO
                gates[day, lane, k] = of_cell * candidate * admit * (_ONE - admit)
                gates[day, lane, _FORGET + k] = of_cell * cells[day, lane, k] * keep * (_ONE - keep)
                gates[day, lane, _CANDIDATE + k] = of_cell * admit * (_ONE - candidate * candidate)
                gates[day, lane, _OUTPUT + k] = of_unit * squashed * show * (_ONE - show)
                of_cells[lane, k], of_hidden[lane, k] = of_cell * keep, _ZERO
        add_product(gates[day], recurrence, of_hidden)
