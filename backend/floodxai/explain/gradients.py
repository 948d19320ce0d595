"""Integrated gradients (Sundararajan et al. 2017, arXiv:1703.01365) with a controlled error.

Along the path from the baseline, an output can rise in steps that a fixed rule misses. But the
exact integral over any piece of the path is known: it is the output's rise. So Simpson's rule is
applied piece by piece, and the pieces that miss their rise are halved.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# Takes the numbers of paths, and a position from 0 to 1 on each. Gives the model's outputs there,
# as (point, output), and each input's gradient times its way from the baseline, as
# (point, output, input).
Integrand = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

MAX_HALVINGS = 40
# Float32 inputs cannot tell apart points of the path that are much closer than this.
_NARROWEST = 1e-6
_SIMPSON = np.array([1, 4, 1]) / 6


class Integral(NamedTuple):
    """``contributions`` is (path, output, input). The ends of the paths are (path, output)."""

    contributions: np.ndarray
    at_baseline: np.ndarray
    at_input: np.ndarray


def integrate(
    integrand: Integrand,
    paths: int,
    *,
    steps: int,
    tolerance: float,
    members: int = 1,
) -> Integral:
    """Integrate along each of ``paths`` straight lines, starting from an even number of ``steps``.

    Pieces are halved until their absolute errors sum to at most ``tolerance`` times the rise.
    Completeness thus never rests on errors that cancel. Each run of ``members`` paths is an
    ensemble, which is judged as one.
    """
    points = _Points(integrand)
    positions = np.linspace(0, 1, steps + 1)
    grid = points.add(np.arange(paths).repeat(len(positions)), np.tile(positions, paths))
    grid = grid.reshape(paths, len(positions))
    at_baseline, at_input = points.output[grid[:, 0]], points.output[grid[:, -1]]
    rise = (at_input - at_baseline).reshape(paths // members, members, -1).sum(axis=1)
    allowed = tolerance * np.abs(rise).sum(axis=1)
    # A piece is the numbers of its first, middle and last point.
    pieces = np.stack([grid[:, :-2:2], grid[:, 1::2], grid[:, 2::2]], axis=2).reshape(-1, 3)
    for _ in range(MAX_HALVINGS):
        estimate = (points.weights(pieces) * points.slope[pieces]).sum(axis=1)
        error = np.abs(estimate - points.rise(pieces)).sum(axis=1)
        ensemble = points.path[pieces[:, 0]] // members
        total, count = np.bincount(ensemble, error), np.bincount(ensemble)
        coarse = (total > allowed)[ensemble] & (error >= (total / count)[ensemble])
        if not coarse.any():
            break
        pieces = np.concatenate([pieces[~coarse], points.halve(pieces[coarse])])
    return Integral(points.weighted_sums(pieces), at_baseline, at_input)


class _Points:
    """The points of the paths that have been evaluated so far."""

    def __init__(self, integrand: Integrand) -> None:
        self._integrand = integrand
        self._terms: list[np.ndarray] = []
        self._columns: list[tuple[np.ndarray, ...]] = []

    def add(self, path: np.ndarray, position: np.ndarray) -> np.ndarray:
        """Evaluate new points, and return their numbers."""
        output, terms = self._integrand(path, position)
        self._terms.append(terms)
        self._columns.append((path, position, output.astype(float), terms.sum(axis=2, dtype=float)))
        columns = [np.concatenate(parts) for parts in zip(*self._columns, strict=True)]
        self.path, self.position, self.output, self.slope = columns
        return np.arange(len(self.path) - len(path), len(self.path))

    def rise(self, pieces: np.ndarray) -> np.ndarray:
        return self.output[pieces[:, 2]] - self.output[pieces[:, 0]]

    def weights(self, pieces: np.ndarray) -> np.ndarray:
        """As (piece, point, output). Simpson's, but a piece too narrow to resolve is a jump: it is
        shared out as the gradient at its steepest point is, whose direction holds throughout.
        """
        widths = self.position[pieces[:, 2]] - self.position[pieces[:, 0]]
        weights = np.outer(widths, _SIMPSON)[:, :, None].repeat(self.output.shape[1], axis=2)
        for piece in np.flatnonzero(widths < _NARROWEST):
            rises, slopes = self.rise(pieces[[piece]])[0], self.slope[pieces[piece]]
            for output, steepest in enumerate(np.abs(slopes).argmax(axis=0)):
                if slopes[steepest, output]:
                    weights[piece, :, output] = 0
                    weights[piece, steepest, output] = rises[output] / slopes[steepest, output]
        return weights

    def halve(self, pieces: np.ndarray) -> np.ndarray:
        ends = np.concatenate([pieces[:, :2], pieces[:, 1:]])
        middles = self.add(self.path[ends[:, 0]], self.position[ends].mean(axis=1))
        return np.column_stack([ends[:, 0], middles, ends[:, 1]])

    def weighted_sums(self, pieces: np.ndarray) -> np.ndarray:
        weight = np.zeros(self.output.shape)
        np.add.at(weight, pieces, self.weights(pieces))
        terms = np.concatenate(self._terms) * weight[:, :, None].astype(np.float32)
        by_path = np.argsort(self.path, kind="stable")
        ends = np.bincount(self.path).cumsum()
        return np.stack([terms[own].sum(axis=0) for own in np.split(by_path, ends[:-1])])


def of_network(network: Any, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A ``Network``'s contributions, shaped like ``x``, and its margin at the training median.

    The path is straight in the features' ranks. In a tile, a cell's contribution covers that
    feature's values in the whole neighbourhood. ``learn.network_paths`` has the quadrature.
    """
    base = network.margin_of_scaled(np.zeros((1, *x.shape[1:]), np.float32))
    return network.integrated_gradients(x), base.repeat(len(x), axis=0)
