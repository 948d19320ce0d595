"""Explains with the published ``shap`` and ``lime`` packages, for users who must cite them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from floodxai.explain.lime import LEAST_SPREAD, Quartiles
from floodxai.explain.tree_shap import Kernel
from floodxai.learn.forest import Forest
from floodxai.learn.model import Model
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError, require_extra
from floodxai.runtime.result import Section

Package = Literal["floodxai", "shap", "lime"]

MAX_ROWS = 5000
# Each order of the features is also taken in reverse.
_ORDERS = 4
_SOURCES = {
    "shap": "Lundberg and Lee 2017, arXiv:1705.07874",
    "lime": "Ribeiro et al. 2016, doi:10.1145/2939672.2939778",
}
_global_generator = threading.Lock()


def check(package: Package, rows: int, has_quartiles: bool = True) -> None:
    """Refuse what a package cannot do, before any of the work."""
    if package != "floodxai" and rows > MAX_ROWS:
        raise InputError(
            f"The {package} package explains at most {MAX_ROWS:,} rows or cells, and there are "
            f"{rows:,}. Choose fewer, or explain with floodxai."
        )
    if package == "lime":
        require_extra("lime", "Explaining with the lime package")
    if package == "lime" and not has_quartiles:
        raise InputError(
            "LIME draws from the quartiles of the training data, which this model does not hold. "
            "Train it again, or explain with shap."
        )


def credit(package: Package) -> str:
    """Such as "SHAP values from the package shap 0.51.0"."""
    values = "LIME weights" if package == "lime" else "SHAP values"
    return f"{values} from the package {package} {metadata.version(package)}"


def credited(explains: str, package: Package) -> str:
    """A legend's name for what is explained, with the published package if one was used."""
    return explains if package == "floodxai" else f"{explains} ({credit(package)})"


def sections(package: Package) -> list[Section]:
    """The part of a report that says what to cite, if a published package was used."""
    if package == "floodxai":
        return []
    text = f"The contributions are {credit(package)} ({_SOURCES[package]})."
    return [Section("The explaining package", [text])]


def tree_kernel(forest: Forest) -> Kernel:
    """``shap.TreeExplainer`` on the checked arrays, so no native parser reads a stranger's file."""
    import shap

    arrays = forest.arrays
    trees = [
        {
            "children_left": arrays["left"][first:end],
            "children_right": arrays["right"][first:end],
            "children_default": np.where(
                arrays["missing_left"][first:end],
                arrays["left"][first:end],
                arrays["right"][first:end],
            ),
            "features": arrays["feature"][first:end],
            "thresholds": arrays["threshold"][first:end],
            "values": arrays["value"][first:end, None].copy(),
            "node_sample_weight": arrays["cover"][first:end].copy(),
        }
        for first, end in pairwise(arrays["starts"])
    ]
    explainer = shap.TreeExplainer({"trees": trees, "input_dtype": np.float32})

    def explain(x: np.ndarray) -> tuple[np.ndarray, float]:
        values = explainer.shap_values(x.astype(np.float32), check_additivity=False)
        return values, np.ravel(explainer.expected_value).item()

    return explain


def permutation_kernel(model: Model, background: np.ndarray, seed: int) -> Kernel:
    def explain(x: np.ndarray) -> tuple[np.ndarray, float]:
        found = _permuted(model.margin, background, x, seed)
        return np.array([row.values[0] for row in found]), found[0].base_values.item()

    return explain


def shap_of_tiles(network: Any, tiles: np.ndarray, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """As ``gradients.of_network``. A feature left out is at its median all over the tile."""
    present, absent = np.ones((1, network.width)), np.zeros((1, network.width))
    contributions, base = np.empty(tiles.shape), np.empty((len(tiles), *tiles.shape[2:]))
    for index, tile in enumerate(network.scaled(tiles)):

        def margins(kept: np.ndarray, tile: np.ndarray = tile) -> np.ndarray:
            masked = tile * kept[:, :, None, None].astype(np.float32)
            return network.margin_of_scaled(masked).reshape(len(kept), -1)

        (found,) = _permuted(margins, absent, present, seed)
        contributions[index] = found.values.reshape(tile.shape)
        base[index] = found.base_values.reshape(tile.shape[1:])
    return contributions, base


def _permuted(
    predict: Callable[[np.ndarray], np.ndarray], background: np.ndarray, x: np.ndarray, seed: int
) -> list[Any]:
    """``shap.PermutationExplainer``, seeded for each row so that none depends on the others."""
    import shap

    masker = shap.maskers.Independent(background.astype(float), max_samples=len(background))
    evaluations = _ORDERS * (2 * x.shape[1] + 1)
    found = []
    with _generator_restored():
        for row in x.astype(float):
            explainer = shap.PermutationExplainer(predict, masker, seed=seed)
            found.append(explainer(row[None], max_evals=evaluations, silent=True))
    return found


@contextmanager
def _generator_restored() -> Iterator[None]:
    """shap seeds and draws from NumPy's global generator, which is the user's."""
    with _global_generator:
        state = np.random.get_state()
        try:
            yield
        finally:
            np.random.set_state(state)


def lime_weights(
    model: Model, x: np.ndarray, quartiles: Sequence[Quartiles], seed: int
) -> np.ndarray:
    """``lime``'s tabular explainer with its defaults. A missing value stays missing, and adds 0."""
    from lime.lime_tabular import LimeTabularExplainer

    def by_feature(statistic: Callable[[Quartiles], Any]) -> dict[int, Any]:
        return dict(enumerate(map(statistic, quartiles)))

    statistics = {
        "bins": by_feature(lambda feature: feature.edges[1:-1]),
        "mins": by_feature(lambda feature: feature.edges[:-1]),
        "maxs": by_feature(lambda feature: feature.edges[1:]),
        "means": by_feature(lambda feature: feature.means),
        "stds": by_feature(lambda feature: np.add(feature.spreads, LEAST_SPREAD)),
        "feature_values": by_feature(lambda feature: range(len(feature.shares))),
        "feature_frequencies": by_feature(lambda feature: feature.shares),
    }
    ranges = np.array([(feature.edges[0], feature.edges[-1]) for feature in quartiles]).T

    def explain(row: np.ndarray) -> np.ndarray:
        missing = np.isnan(row)
        explainer = LimeTabularExplainer(
            ranges, mode="regression", training_data_stats=statistics, random_state=seed
        )
        found = explainer.explain_instance(
            np.where(missing, ranges[0], row),
            lambda drawn: model.predict(np.where(missing, np.nan, drawn)),
            num_features=len(row),
        )
        return np.where(missing, 0, [weight for _, weight in sorted(found.local_exp[1])])

    return np.reshape(list(executor.map_in_turn(explain, list(x.astype(float)))), x.shape)
