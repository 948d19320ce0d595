"""Models that are sums: of one curve for each feature, and of other models.

Both add up on their own scale, so their Shapley values are exact.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from floodxai.learn.forest import Forest, LightGBMTrees
from floodxai.learn.model import Model, Scale, pack, require, unpack
from floodxai.learn.oblivious import ObliviousTrees


class Curves(Model):
    """A constant, plus a curve of each of some features.

    Curve ``i`` reads ``features[i]``, runs straight between ``knots[i]`` and ``values[i]``, and is
    level beyond them.
    """

    kind = "curves"

    def __init__(self, arrays: Mapping[str, np.ndarray], scale: Scale, width: int) -> None:
        self.scale, self.width = scale, width
        self.features = np.array(arrays["features"], np.int64)
        self.knots, self.values = (np.array(arrays[name], float) for name in ("knots", "values"))
        self.constant = float(np.asarray(arrays["constant"]).item())
        fits = self.knots.ndim == 2 and self.knots.shape == self.values.shape
        require(fits and self.features.shape == self.knots.shape[:1], "its arrays differ in size")
        require(((self.features >= 0) & (self.features < width)).all(), "a curve has no feature")
        require(self.knots.size and (np.diff(self.knots) > 0).all(), "a curve turns back")
        require(np.isfinite(self.knots + self.values + self.constant).all(), "a curve has a gap")

    def margin(self, x: np.ndarray) -> np.ndarray:
        return self.constant + np.sum(self._each_curve(x), axis=0)

    def contributions(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Each feature's share of the margin, as (row, feature), and the base."""
        found = np.zeros(x.shape)
        for feature, values in zip(self.features, self._each_curve(x), strict=True):
            found[:, feature] += values
        return found, self.constant

    def centred(self, x: np.ndarray) -> "Curves":
        """The same model, in which each curve averages zero over these rows."""
        means = np.nan_to_num(np.nanmean(self._each_curve(x), axis=1))
        moved = {"values": self.values - means[:, None], "constant": self.constant + means.sum()}
        return Curves(self._arrays() | moved, self.scale, self.width)

    def _each_curve(self, x: np.ndarray) -> list[np.ndarray]:
        columns, curves = self.columns(x), zip(self.features, self.knots, self.values, strict=True)
        return [np.interp(columns[feature], knots, values) for feature, knots, values in curves]

    def _arrays(self) -> dict[str, np.ndarray]:
        curves = {"features": self.features, "knots": self.knots, "values": self.values}
        return curves | {"constant": np.array([self.constant])}

    def to_bytes(self) -> bytes:
        return pack(self._arrays())

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        return cls(unpack(weights), scale, width)


_MEMBERS = {each.kind: each for each in (Curves, ObliviousTrees, LightGBMTrees, Forest)}


class Blend(Model):
    """The sum of its members' margins, each times its share."""

    kind = "blend"

    def __init__(self, members: Sequence[Model], shares: Sequence[float]) -> None:
        self.members, self.shares = list(members), [float(share) for share in shares]
        require(0 < len(members) == len(shares), "its members and their shares differ")
        require(np.isfinite(self.shares).all(), "a share is not a number")
        self.scale, self.width = members[0].scale, members[0].width

    def margin(self, x: np.ndarray) -> np.ndarray:
        rows = self.columns(x).T
        parts = zip(self.members, self.shares, strict=True)
        return np.sum([share * member.margin(rows) for member, share in parts], axis=0)

    def to_bytes(self) -> bytes:
        kinds = json.dumps([member.kind for member in self.members]).encode()
        parts = {"kinds": kinds} | {str(i): m.to_bytes() for i, m in enumerate(self.members)}
        arrays = {name: np.frombuffer(part, np.uint8) for name, part in parts.items()}
        return pack(arrays | {"shares": np.array(self.shares)})

    @classmethod
    def from_bytes(cls, weights: bytes, scale: Scale, width: int) -> Self:
        arrays = unpack(weights)
        members = [
            _MEMBERS[kind].from_bytes(arrays[str(index)].tobytes(), scale, width)
            for index, kind in enumerate(json.loads(arrays["kinds"].tobytes()))
        ]
        return cls(members, arrays["shares"].tolist())
