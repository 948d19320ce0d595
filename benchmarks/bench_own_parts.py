"""The measurements behind the small parts that are written here although a library has them.

All data are simulated.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from benchmarks.support import seconds
from floodxai.explain.methods import shap_values
from floodxai.learn import learners
from floodxai.learn.scores import classification_scores
from floodxai.mechanisms.lstm import GATES, ROWS
from floodxai.mechanisms.lstm.numba_engine import LANES, add_product
from floodxai.runtime import executor

Rows = list[dict[str, Any]]


def sampled_shap(folder: Path) -> Rows:
    """A perceptron of nine features, against 64 background rows. Errors are from exact values."""
    import shap

    x = np.random.default_rng(0).normal(size=(2000, 9)).astype(np.float32)
    y = x[:, :3].prod(axis=1) + x[:, 3] + np.sin(2 * x[:, 4]) > 0
    rows, background = x[100:140], x[:64]
    with executor.budget(1):
        training = learners.Training(x, y, "classify", settings={"max_iter": 30})
        model = learners.fit("mlp", training)
        exact = shap.ExactExplainer(model.margin, background)(rows, silent=True).values
        package = shap.PermutationExplainer(model.margin, background, seed=0)
        ways: dict[str, Any] = {"ours": lambda: shap_values(model, rows, background).contributions}
        for orders in (1, 2, 4, 8, 16):
            ways[f"shap, {orders} orders"] = lambda n=orders: (
                package(rows, max_evals=19 * n, silent=True).values
            )
        return [
            {
                "way": name,
                "relative error": np.linalg.norm(way() - exact) / np.linalg.norm(exact),
                "ms a row": 1000 * seconds(way, 3) / len(rows),
            }
            for name, way in ways.items()
        ]


def ranking_scores(folder: Path) -> Rows:
    from sklearn import metrics

    generator = np.random.default_rng(0)
    y = generator.random(200_000) < 0.1
    score = generator.random(len(y)) + 0.3 * y

    def library() -> None:
        metrics.roc_auc_score(y, score)
        metrics.average_precision_score(y, score)
        metrics.precision_recall_fscore_support(y, score > 0.5)

    ours = seconds(lambda: classification_scores(y, score, score > 0.5), 3)
    return [{"ours s": ours, "scikit-learn s": seconds(library, 3)}]


@njit(fastmath=True)
def _by_loops(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    for i in range(left.shape[0]):
        for k in range(0, left.shape[1], 4):
            a, b, c, d = left[i, k], left[i, k + 1], left[i, k + 2], left[i, k + 3]
            for j in range(right.shape[1]):
                total[i, j] += (
                    a * right[k, j]
                    + b * right[k + 1, j]
                    + c * right[k + 2, j]
                    + d * right[k + 3, j]
                )


@njit
def _by_blas(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
    total += left @ right


def small_products(folder: Path) -> Rows:
    """The product of one day of the LSTM, 100,000 times."""
    generator = np.random.default_rng(0)
    left, right = (generator.random(shape, np.float32) for shape in ((LANES, ROWS), (ROWS, GATES)))

    def timed(product: Any) -> float:
        @njit
        def repeat(left: np.ndarray, right: np.ndarray, total: np.ndarray) -> None:
            for _ in range(100_000):
                product(left, right, total)

        with executor.budget(1):
            return seconds(lambda: repeat(left, right, left @ right), 3)

    return [{"ours s": timed(add_product), "loops s": timed(_by_loops), "BLAS s": timed(_by_blas)}]


CASES = [sampled_shap, ranking_scores, small_products]
