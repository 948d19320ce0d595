"""Open water in satellite images, by a water index and Otsu's threshold."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from rasterio.windows import Window

from floodxai.io.grid import Grid
from floodxai.io.rasters import open_raster
from floodxai.runtime.errors import InputError

WaterIndex = Literal["ndwi", "sdwi"]

# Both indices are built to be positive on water.
RANGES = {"ndwi": (-1.0, 1.0), "sdwi": (-4.0, 4.0)}
BINS = 512
_CLOSEST_DECIBELS = -0.5


class Image:
    """Two bands of one date: green and near infrared, or VV and VH."""

    def __init__(
        self, paths: Sequence[Path], bands: Sequence[int], index: WaterIndex, moment: str
    ) -> None:
        rasters = [open_raster(path, f"image {moment} the flood") for path in paths]
        offered = [(r, number) for r in rasters for number in range(1, len(r.band_names) + 1)]
        chosen = bands or ([1, 2] if len(offered) == 2 else [])
        if len(chosen) != 2 or not all(1 <= number <= len(offered) for number in chosen):
            wanted = "green, then near infrared" if index == "ndwi" else "VV, then VH"
            raise InputError(
                f"The image {moment} the flood has {len(offered)} bands. Give two ({wanted}), or "
                "the numbers of those two."
            )
        self.index, self._bands = index, [offered[number - 1] for number in chosen]
        self.grid = self._bands[0][0].grid
        self._in_decibels = index == "sdwi" and self._mostly_negative()

    def _mostly_negative(self) -> bool:
        raster, number = self._bands[0]
        signs = (np.nansum(np.sign(raster.read(w, [number]))) for w in raster.grid.windows(8))
        return sum(signs) < 0

    def water_index(self, grid: Grid, window: Window) -> np.ndarray:
        first, second = (r.read_onto(grid, window, [number])[0] for r, number in self._bands)
        # Scenes are padded with zeros.
        first[(first == 0) & (second == 0)] = np.nan
        return (
            ndwi(first, second) if self.index == "ndwi" else sdwi(first, second, self._in_decibels)
        )


def ndwi(green: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """McFeeters 1996, doi:10.1080/01431169608948714. Dark water can reflect less than zero."""
    green, infrared = np.maximum(green, 1e-6), np.maximum(infrared, 1e-6)
    return (green - infrared) / (green + infrared)


def sdwi(vv: np.ndarray, vh: np.ndarray, in_decibels: bool) -> np.ndarray:
    """The Sentinel-1 dual-polarised water index, ln(10 VV VH) - 8, of backscatter in decibels."""
    if not in_decibels:
        vv, vh = (10 * np.log10(np.maximum(power, 1e-6)) for power in (vv, vh))
    return np.log(10 * np.minimum(vv, _CLOSEST_DECIBELS) * np.minimum(vh, _CLOSEST_DECIBELS)) - 8


def otsu_threshold(counts: np.ndarray, edges: np.ndarray) -> float:
    """The cut with the most variance between its two sides; the middle of a tie."""
    centres = (edges[:-1] + edges[1:]) / 2
    share, moment = np.cumsum(counts / counts.sum()), np.cumsum(counts * centres / counts.sum())
    balance = share * (1 - share)
    between = np.where(balance > 1e-12, (moment[-1] * share - moment) ** 2 / (balance + 1e-300), 0)
    return float(edges[1:][between >= between.max() * (1 - 1e-12)].mean())


def splits_water_from_land(counts: np.ndarray, edges: np.ndarray, threshold: float) -> bool:
    """Otsu's method always finds two classes, even where the two are fields and forest."""
    upper = edges[:-1] >= threshold
    centres = (edges[:-1] + edges[1:]) / 2
    return bool(counts[upper] @ centres[upper] > 0 > counts[~upper] @ centres[~upper])
