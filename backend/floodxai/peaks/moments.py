"""Spatial moments of a storm over the part of a basin that it wetted (the paper's section 2c)."""

import numpy as np

from floodxai.peaks.columns import STATISTICS
from floodxai.series.grids.basin_rain import Footprint

WET_MM = 0.1


def storm_moments(rain_mm: np.ndarray, footprint: Footprint) -> dict[str, np.ndarray]:
    """``rain_mm`` is (storm, cell of the footprint), with NaN where the grid has no value."""
    wet = rain_mm >= WET_MM
    rain = np.where(wet, rain_mm, 0).astype(float)
    wet_area = wet @ footprint.area_km2
    columns = {"activated_share": wet_area / (np.isfinite(rain_mm) @ footprint.area_km2)}
    per_area = 1 / np.where(wet_area > 0, wet_area, np.nan)
    powers = range(1, 5)
    raw = {"wet_rain": [rain**k @ footprint.area_km2 for k in powers]}
    if len(footprint.sums) > 1:
        raw["wet_distance"] = [wet @ footprint.sums[k] for k in powers]
        raw["rain_distance"] = [rain**k @ footprint.sums[k] for k in powers]
    for quantity, sums in raw.items():
        statistics = zip(STATISTICS, _standardised(*(per_area * sums)), strict=True)
        columns |= {f"{quantity}_{statistic}": values for statistic, values in statistics}
    return columns


def _standardised(
    m1: np.ndarray, m2: np.ndarray, m3: np.ndarray, m4: np.ndarray
) -> list[np.ndarray]:
    """From raw moments. Kurtosis is 3 for a normal; it and skewness are NaN without spread."""
    variance = (m2 - m1**2).clip(0)
    # Below this spread, rounding in the raw moments would be all that is left.
    spread = np.where(variance > 1e-6 * m2, variance, np.nan)
    third = m3 - 3 * m1 * m2 + 2 * m1**3
    fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
    return [m1, np.sqrt(variance), third / spread**1.5, fourth / spread**2]
