"""XGBoost's trees, stored in its native JSON and evaluated from checked arrays."""

from typing import Any, Self

import numpy as np
from pydantic_core import from_json

from floodxai.learn.forest import Forest
from floodxai.learn.model import Model, Scale, require

_OBJECTIVES: dict[Scale, tuple[str, ...]] = {
    "log-odds": ("binary:logistic",),
    "value": ("reg:squarederror", "reg:absoluteerror", "reg:pseudohubererror", "reg:quantileerror"),
}


class XGBoostTrees(Model):
    """Predicts without XGBoost, whose own loader trusts the file."""

    kind = "xgboost"

    def __init__(self, native_json: bytes, scale: Scale, width: int) -> None:
        self.scale, self.width, self._native_json = scale, width, native_json
        learner = from_json(native_json)["learner"]
        require(learner["objective"]["name"] in _OBJECTIVES[scale], "its objective is unknown")
        trees = learner["gradient_booster"]["model"]["trees"]

        def joined(key: str, kind: Any) -> np.ndarray:
            return np.concatenate([np.array(tree[key], kind) for tree in trees])

        left, conditions = joined("left_children", np.int32), joined("split_conditions", np.float32)
        starts = np.cumsum([0, *(len(tree["left_children"]) for tree in trees)])
        # A leaf keeps its value where a split keeps its threshold.
        value = np.where(left == -1, conditions.astype(float), 0)
        value[: starts[1]] += _intercept(learner["learner_model_param"]["base_score"], scale)
        arrays = {
            "starts": starts,
            "left": left,
            "right": joined("right_children", np.int32),
            "feature": joined("split_indices", np.int32),
            # XGBoost goes left below the threshold, and a Forest at or below it.
            "threshold": np.nextafter(conditions, np.float32(-np.inf)),
            "missing_left": joined("default_left", bool),
            "value": value,
            "cover": joined("sum_hessian", float),
        }
        self.forest = Forest(arrays, scale, width)

    def margin(self, x: np.ndarray) -> np.ndarray:
        return self.forest.margin(x)

    def to_bytes(self) -> bytes:
        return self._native_json

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(weights, scale, width)


def _intercept(base_score: object, scale: Scale) -> float:
    base = float(np.float32(str(base_score).strip("[]")))
    if scale == "value":
        return base
    require(0 < base < 1, "its base score is not a probability")
    return float(np.log(base / (1 - base)))
