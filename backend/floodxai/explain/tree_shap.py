"""Exact path-dependent SHAP for decision trees.

The value function is that of Lundberg et al. 2020, doi:10.1038/s42256-019-0138-9. For one leaf,
let ``z`` be the share of the training weight that passes a feature's splits on the way to it, and
``o`` be 1 if the sample passes them, else 0. The leaf gives that feature

    value * (o - z) * integral from 0 to 1 of the product, over the other features, of f(t),

with ``f(t) = o t + z (1 - t)``. The integrand is a polynomial, so Gauss-Legendre quadrature with
half as many points as a path has features is exact. A walk down the tree builds the products and
the walk back sums them. Every sample takes the same walk, so the inner loops run over samples,
without branches, in the processor's vector registers.
"""

from collections.abc import Callable
from math import factorial
from typing import Any

import numpy as np
from numba import njit

from floodxai.learn import oblivious
from floodxai.learn.forest import Forest
from floodxai.learn.oblivious import ObliviousTrees, find_leaves

# Takes samples, and gives their contributions and the base value.
Kernel = Callable[[np.ndarray], tuple[np.ndarray, float]]
Sides = tuple[np.ndarray, np.ndarray]

BLOCK = 512
# Smaller products cannot matter, and subnormal numbers are very slow on some processors.
_NEGLIGIBLE = np.float32(1e-25)
_LEFT, _RIGHT = 0, 1

_SPLIT = np.dtype(
    [
        ("feature", np.int32),
        ("depth", np.int32),
        ("slot", np.int32),  # The row of products that it takes, and hands on to its left child.
        ("earlier_depth", np.int32),  # Of the last split on this feature above it; else 0.
        ("earlier_side", np.int32),
        ("missing_left", np.bool_),
        ("threshold", np.float64),
        ("share", np.float64),  # The feature's z on arrival.
        ("left_fraction", np.float64),
        ("left_value", np.float64),  # 1 for a child that is not a leaf.
        ("right_value", np.float64),
    ],
    align=True,
)


def forest_kernel(forest: Forest) -> Kernel:
    a = forest.arrays
    names = ("starts", "left", "right", "feature", "threshold", "missing_left", "value", "cover")
    splits = np.zeros(len(a["left"]), _SPLIT)
    walk, walk_starts, orders, base = _plan(splits, *(a[name] for name in names))
    points, weights = np.zeros((2, orders.max() + 1, orders.max()))
    for order in np.unique(orders):
        roots, spans = np.polynomial.legendre.leggauss(order)
        points[order, :order], weights[order, :order] = (roots + 1) / 2, spans / 2
    depth = int(splits["depth"].max())

    def explain(x: np.ndarray) -> tuple[np.ndarray, float]:
        columns = forest.columns(x)
        return _explain(columns, splits, walk, walk_starts, orders, points, weights, depth).T, base

    return explain


@njit(cache=True, nogil=True)
def _plan(
    splits: np.ndarray,
    starts: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    cover: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Fill ``splits``. Give the walk, each tree's start in it and quadrature order, and the base.

    The walk lists a split as ``node`` on the way down and as ``~node`` on the way back.
    """
    walk, steps = np.empty(len(left), np.int64), 0
    walk_starts, orders = np.zeros(len(starts), np.int64), np.ones(len(starts) - 1, np.int64)
    parent, distinct = np.full(len(left), -1), np.zeros(len(left), np.int64)
    expected, base = value.copy(), 0.0
    for tree in range(len(orders)):
        root = starts[tree]
        for node in range(starts[tree + 1] - 1, root - 1, -1):
            if left[node] >= 0:
                first, second = root + left[node], root + right[node]
                fraction = cover[first] / (cover[first] + cover[second])
                splits[node]["left_fraction"] = fraction
                expected[node] = fraction * expected[first] + (1 - fraction) * expected[second]
                parent[first] = parent[second] = node
        base += expected[root]
        splits[root]["depth"] = 1
        pending = [root]
        while pending:
            node = pending.pop()
            if node >= 0 and left[node] < 0:
                continue
            walk[steps] = node
            steps += 1
            if node < 0:
                continue
            split, first, second = splits[node], root + left[node], root + right[node]
            split["feature"], split["threshold"] = feature[node], threshold[node]
            split["missing_left"] = missing_left[node]
            # A constant changes no Shapley value, and without it float32 keeps more digits.
            split["left_value"] = value[first] - expected[root] if left[first] < 0 else 1.0
            split["right_value"] = value[second] - expected[root] if left[second] < 0 else 1.0
            below, above = node, parent[node]
            while above >= 0 and feature[above] != feature[node]:
                below, above = above, parent[above]
            if above >= 0:
                earlier, went_left = splits[above], below == root + left[above]
                passed = earlier["left_fraction"] if went_left else 1 - earlier["left_fraction"]
                split["share"], split["earlier_depth"] = earlier["share"] * passed, earlier["depth"]
                split["earlier_side"] = _LEFT if went_left else _RIGHT
            else:
                split["share"] = 1.0
                distinct[node] += 1
            orders[tree] = max(orders[tree], (distinct[node] + 1) // 2)
            distinct[first] = distinct[second] = distinct[node]
            splits[first]["depth"] = splits[second]["depth"] = split["depth"] + 1
            splits[first]["slot"], splits[second]["slot"] = split["slot"], split["depth"]
            pending.extend([~node, second, first])
        walk_starts[tree + 1] = steps
    return walk, walk_starts, orders, base


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _explain(
    columns: np.ndarray,
    splits: np.ndarray,
    walk: np.ndarray,
    walk_starts: np.ndarray,
    orders: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    depth: int,
) -> np.ndarray:
    contributions = np.zeros(columns.shape)
    products = np.empty((depth + 1, points.shape[1], BLOCK), np.float32)
    # For each depth and side: 1 if a sample goes that way and has passed the earlier splits on the
    # same feature, else 0. Row 0 stands for no earlier split, which every sample passes.
    sides = np.ones((depth + 1, 2, BLOCK), np.float32)
    sums = np.empty((len(columns), BLOCK), np.float32)
    for tree, order in enumerate(orders):
        for start in range(0, columns.shape[1], BLOCK):
            size = min(BLOCK, columns.shape[1] - start)
            products[0, :order] = 1
            sums[:] = 0
            for step in walk[walk_starts[tree] : walk_starts[tree + 1]]:
                split = splits[step if step >= 0 else ~step]
                side = sides[split["depth"], _LEFT, :size], sides[split["depth"], _RIGHT, :size]
                if step >= 0:
                    values = columns[split["feature"], start:]
                    earlier = sides[split["earlier_depth"], split["earlier_side"]]
                    _choose_sides(split, values, earlier, side)
                for point in range(order):
                    t = points[order, point]
                    left, right = products[split["slot"], point], products[split["depth"], point]
                    if step >= 0:
                        _descend(split, t, side, left, right)
                    else:
                        weight = weights[order, point]
                        _ascend(split, t, weight, side, left, right, sums[split["feature"]])
            for feature in range(len(columns)):
                total, part = contributions[feature, start:], sums[feature]
                for i in range(size):
                    total[i] += part[i]
    return contributions


@njit(inline="always")
def _choose_sides(split: Any, values: np.ndarray, earlier: np.ndarray, side: Sides) -> None:
    threshold, missing_left = split["threshold"], split["missing_left"]
    is_left, is_right = side
    for i in range(len(is_left)):
        passed, value = earlier[i], values[i]
        goes_left = (value <= threshold) | (np.isnan(value) & missing_left)
        share = passed if goes_left else np.float32(0)
        is_left[i], is_right[i] = share, passed - share


@njit(inline="always")
def _descend(split: Any, t: float, side: Sides, left: np.ndarray, right: np.ndarray) -> None:
    """Turn the parent's products, in ``left``, into both children's: swap the feature's f(t)."""
    left_failed, left_taken, left_missed = _ratios(
        t, split["share"], split["left_fraction"], split["left_value"]
    )
    right_failed, right_taken, right_missed = _ratios(
        t, split["share"], 1 - split["left_fraction"], split["right_value"]
    )
    is_left, is_right = side
    for i in range(len(is_left)):
        product, went_left, went_right = max(left[i], _NEGLIGIBLE), is_left[i], is_right[i]
        left[i] = product * (left_failed + went_left * left_taken + went_right * left_missed)
        right[i] = product * (right_failed + went_right * right_taken + went_left * right_missed)


@njit(inline="always")
def _ratios(t: float, share: float, fraction: float, value: float) -> tuple[Any, Any, Any]:
    """The new f(t) over the old if a sample failed earlier, and what taking or missing adds."""
    scale, unknown = value / (t + share * (1 - t)), share * fraction * (1 - t)
    return (
        np.float32(value * fraction),
        np.float32(scale * (t + unknown) - value * fraction),
        np.float32(scale * unknown - value * fraction),
    )


@njit(inline="always")
def _ascend(
    split: Any,
    t: float,
    weight: float,
    side: Sides,
    left: np.ndarray,
    right: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Credit the feature with the change in (o - z) / f(t), and add up the children's leaves."""
    share, left_share = split["share"], split["share"] * split["left_fraction"]
    right_share = share - left_share
    before = (1 - share) / (t + share * (1 - t))
    left_taken = np.float32(weight * ((1 - left_share) / (t + left_share * (1 - t)) - before))
    right_taken = np.float32(weight * ((1 - right_share) / (t + right_share * (1 - t)) - before))
    missed = np.float32(weight * (-1 / (1 - t) - before))
    is_left, is_right = side
    for i in range(len(is_left)):
        from_left, from_right = left[i], right[i]
        if_left = from_left * left_taken + from_right * missed
        if_right = from_left * missed + from_right * right_taken
        sums[i] = sums[i] + is_left[i] * if_left + is_right[i] * if_right
        left[i] = from_left + from_right


def oblivious_kernel(model: ObliviousTrees) -> Kernel:
    """A symmetric tree asks every sample the same questions, so its Shapley values depend only on
    the sample's leaf. They are worked out once for each leaf, and explaining is a table look-up.
    """
    trees, depth = model.features.shape
    tables = np.zeros((trees, depth, 2**depth), np.float32)
    players = np.full((trees, depth), -1)
    base = float(model.bias)
    for tree, own_depth in enumerate(model.depths):
        distinct, player_of_level = np.unique(model.features[tree, :own_depth], return_inverse=True)
        leaves, covers = (a[tree, : 2**own_depth] for a in (model.leaves, model.covers))
        worth = _coalition_worth(leaves, covers, player_of_level, len(distinct))
        tables[tree, : len(distinct), : len(leaves)] = _shapley_weights(len(distinct)) @ worth
        players[tree, : len(distinct)] = distinct
        base += worth[0, 0]

    def explain(x: np.ndarray) -> tuple[np.ndarray, float]:
        splits = model.features, model.borders, model.depths
        return _look_up(model.columns(x), *splits, players, tables).T, base

    return explain


def _coalition_worth(
    leaves: np.ndarray, covers: np.ndarray, player_of_level: np.ndarray, players: int
) -> np.ndarray:
    """The tree's expected value, as (coalition of known features, leaf of the sample).

    The lowest bit is the deepest split. Going up, a known split keeps the sample's own branch and
    an unknown one averages both by their training weight.
    """
    coalitions = np.arange(2**players)
    worth = np.tile(leaves, (len(coalitions), 1))
    for level, player in enumerate(player_of_level):
        pairs = covers.reshape(-1, 2)
        covers = pairs.sum(axis=1)
        # No sample reached an empty node, but monotone trees give its leaves values all the same.
        shares = np.full(pairs.shape, 0.5)
        np.divide(pairs, covers[:, None], out=shares, where=covers[:, None] > 0)
        branches = worth.reshape(len(coalitions), -1, 2, 2**level)
        unknown = (coalitions >> player) & 1 == 0
        branches[unknown] = (branches[unknown] * shares[:, :, None]).sum(axis=2, keepdims=True)
    return worth


def _shapley_weights(players: int) -> np.ndarray:
    """The matrix that turns the worth of every coalition into each player's Shapley value."""
    member = (np.arange(2**players) >> np.arange(players)[:, None]) & 1
    orders = [factorial(size) * factorial(players - size - 1) for size in range(players)]
    weight = np.array(orders, float)[member.sum(axis=0) - member] / factorial(players)
    return np.where(member, weight, -weight)


@njit(cache=True, nogil=True)
def _look_up(
    columns: np.ndarray,
    features: np.ndarray,
    borders: np.ndarray,
    depths: np.ndarray,
    players: np.ndarray,
    tables: np.ndarray,
) -> np.ndarray:
    contributions = np.zeros(columns.shape)
    buffer = np.empty(oblivious.BLOCK, np.uint32)
    for start in range(0, columns.shape[1], oblivious.BLOCK):
        leaf = buffer[: min(oblivious.BLOCK, columns.shape[1] - start)]
        for tree in range(len(depths)):
            find_leaves(columns, start, features[tree, : depths[tree]], borders[tree], leaf)
            for slot, feature in enumerate(players[tree]):
                if feature >= 0:
                    table, sums = tables[tree, slot], contributions[feature, start:]
                    for i in range(len(leaf)):
                        sums[i] += table[leaf[i]]
    return contributions
