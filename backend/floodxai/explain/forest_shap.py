"""Exact path-dependent SHAP for ordinary decision trees."""

from itertools import pairwise

import numpy as np
import shap

from floodxai.explain.shapley import Explainer
from floodxai.learn.forest import Forest


def explainer(model: Forest, background: np.ndarray | None, seed: int) -> Explainer:
    a = model.arrays
    trees = [
        {
            "children_left": a["left"][start:end],
            "children_right": a["right"][start:end],
            "children_default": np.where(a["missing_left"], a["left"], a["right"])[start:end],
            "features": a["feature"][start:end],
            "thresholds": a["threshold"][start:end],
            "values": a["value"][start:end, None].copy(),
            "node_sample_weight": a["cover"][start:end],
        }
        for start, end in pairwise(a["starts"])
    ]
    library = shap.TreeExplainer({"trees": trees, "input_dtype": np.float32})
    base = float(np.ravel(library.expected_value)[0])
    return lambda x: (library.shap_values(x, check_additivity=False), base)
