"""Exact path-dependent SHAP for symmetric trees.

A symmetric tree asks every sample the same questions, so its Shapley values depend only on the
sample's leaf. They are worked out once for each leaf, and explaining is then a table look-up.
The value function is that of Lundberg et al. 2020, doi:10.1038/s42256-019-0138-9.
"""

from math import factorial

import numpy as np
from numba import njit

from floodxai.explain.shapley import Explainer
from floodxai.learn.oblivious import BLOCK, ObliviousTrees, find_leaves


def explainer(model: ObliviousTrees, background: np.ndarray | None, seed: int) -> Explainer:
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
        shares = pairs / np.where(covers > 0, covers, 1)[:, None]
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
    buffer = np.empty(BLOCK, np.uint32)
    for start in range(0, columns.shape[1], BLOCK):
        leaf = buffer[: min(BLOCK, columns.shape[1] - start)]
        for tree in range(len(depths)):
            find_leaves(columns, start, features[tree, : depths[tree]], borders[tree], leaf)
            for slot, feature in enumerate(players[tree]):
                if feature >= 0:
                    table, sums = tables[tree, slot], contributions[feature, start:]
                    for i in range(len(leaf)):
                        sums[i] += table[leaf[i]]
    return contributions
