"""Each learner's settings for roads: by default, in the paper, and to search among."""

from typing import Any, Literal

Preset = Literal["default", "paper"]

# Exact SHAP visits every leaf for every segment. Fewer trees cost less skill than smaller ones.
_FOREST = {"n_estimators": 50, "min_samples_leaf": 5, "max_features": 0.5}

DEFAULT_SETTINGS: dict[str, dict[str, Any]] = {
    # The penalty keeps rain and tide out of each tree's top three levels. Terrain then splits
    # first, so rain and tide get credit only on the ground where they matter.
    "lightgbm": {
        "n_estimators": 150,
        "num_leaves": 31,
        "learning_rate": 0.1,
        "lambda_l2": 10,
        "monotone_penalty": 3,
    },
    "catboost": {"iterations": 200, "depth": 6, "learning_rate": 0.15, "model_shrink_rate": 0},
    "random-forest": _FOREST,
    "xgboost": {"n_estimators": 200, "max_depth": 6, "learning_rate": 0.1},
    "extra-trees": _FOREST,
    "logistic-regression": {},
    "mlp": {"max_iter": 50, "batch_size": 512, "learning_rate_init": 0.005},
}

# Table 4 of Xie et al. 2025. Their forest is a regressor of the 0/1 label. A classifier that tries
# every feature grows the same trees if ccp_alpha is doubled: Gini impurity is twice the variance.
PAPER_SETTINGS: dict[str, dict[str, Any]] = {
    "random-forest": {
        "n_estimators": 150,
        "max_depth": None,
        "min_samples_split": 5,
        "min_samples_leaf": 2,
        "ccp_alpha": 2 * 0.00025,
        "max_features": None,
    },
    "logistic-regression": {"l1_ratio": 1, "C": 10, "solver": "liblinear", "max_iter": 100},
    "mlp": {
        "hidden_layer_sizes": (100,),
        "activation": "tanh",
        "solver": "adam",
        "learning_rate": "constant",
        "max_iter": 500,
    },
}

GRIDS: dict[str, dict[str, list[Any]]] = {
    "lightgbm": {"num_leaves": [15, 31, 63], "learning_rate": [0.05, 0.1], "lambda_l2": [1, 10]},
    "xgboost": {"max_depth": [4, 6, 8], "learning_rate": [0.05, 0.1], "lambda": [1, 10]},
    "extra-trees": {"min_samples_leaf": [2, 5, 20], "max_features": [0.3, 0.5, 1.0]},
    "svm": {"C": [0.3, 1, 10], "gamma": [0.03, 0.1, 0.3]},
    "dnn": {"learning_rate": [1e-3, 3e-3, 1e-2], "dropout": [0, 0.1, 0.3]},
    "catboost": {"depth": [4, 6, 8], "learning_rate": [0.05, 0.15], "l2_leaf_reg": [3, 30]},
    "random-forest": {
        "n_estimators": [50, 100, 200],
        "max_depth": [5, 10, 20, None],
        "min_samples_split": [2, 5, 10],
        "min_samples_leaf": [1, 2, 4],
        "ccp_alpha": [2 * 0.0002, 2 * 0.00025, 2 * 0.0003],
    },
    "logistic-regression": {
        "l1_ratio": [1, 0],
        "C": [0.1, 1, 10],
        "solver": ["liblinear", "saga"],
        "max_iter": [100, 200, 500],
    },
    "mlp": {
        "hidden_layer_sizes": [(10,), (50,), (100,)],
        "activation": ["relu", "tanh"],
        "solver": ["sgd", "adam"],
        "learning_rate": ["constant", "adaptive"],
        "max_iter": [100, 200, 500],
    },
}
