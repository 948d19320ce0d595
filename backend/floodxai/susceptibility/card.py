"""What a susceptibility model's file says of it, beside the weights."""

from typing import Literal

import numpy as np
from pydantic import ConfigDict, Field
from pyproj import Geod, Transformer

from floodxai.io.grid import Grid
from floodxai.learn.model_file import Record
from floodxai.susceptibility import provenance
from floodxai.susceptibility.mapping import (
    MapDetails,
)


class TrainingSettings(Record):
    """What it takes to repeat a training, as the jackknife does. ``buffer`` is in metres."""

    # Some files also say on which device and how many cores it ran.
    model_config = ConfigDict(extra="ignore")

    samples: int = Field(default=20_000, ge=100, le=1_000_000)
    seed: int = Field(default=0, ge=0)
    preset: Literal["default", "paper"] = "default"
    epochs: int | None = Field(default=None, ge=1)
    blocks: int = Field(default=5, ge=2, le=50)
    folds: int = Field(default=5, ge=2, le=25)
    buffer: float | None = Field(default=None, ge=0)


class Place(Record):
    """The circle around an area."""

    longitude: float
    latitude: float
    radius_km: float

    @classmethod
    def of(cls, grid: Grid) -> "Place":
        centre = grid.transform @ (grid.width / 2, grid.height / 2)
        to_degrees = Transformer.from_crs(grid.crs, "EPSG:4326", always_xy=True)
        longitude, latitude = to_degrees.transform(*centre)
        radius_km = float(np.hypot(*grid.shape)) * grid.cell_size_m / 2000
        return cls(longitude=longitude, latitude=latitude, radius_km=radius_km)

    def is_far_from(self, other: "Place") -> bool:
        """Whether the gap between the two is wider than this one's radius."""
        ends = self.longitude, self.latitude, other.longitude, other.latitude
        _, _, distance_m = Geod(ellps="WGS84").inv(*ends)
        return bool(distance_m / 1000 > 2 * self.radius_km + other.radius_km)


class SusceptibilityDetails(Record):
    """``cell_size_m`` is None for a model trained on a table. The first map is of all floods."""

    cell_size_m: float | None = Field(gt=0)
    river_area_km2: float = Field(gt=0)
    river_layer: bool
    training: TrainingSettings
    type_column: str | None = None
    maps: list[MapDetails] = Field(min_length=1)
    place: Place | None = None
    inputs: provenance.Provenance = provenance.Provenance()
