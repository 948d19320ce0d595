"""Means of a weather grid over polygons, weighted by the area that they cover of each cell."""

import numpy as np
from scipy import sparse

from floodxai.series.grids.source import GridSource


def area_means(
    source: GridSource, shares: sparse.csr_array, min_cover: float
) -> tuple[np.ndarray, np.ndarray]:
    """(step, polygon) means of the cells that have values, and each polygon's largest cover.

    A step at which such cells cover less than ``min_cover`` of the polygon is a gap.
    """
    used, best_cover = np.unique(shares.indices), np.zeros(shares.shape[0])
    if not used.size:
        return np.full((len(source.timing.stamps), shares.shape[0]), np.nan), best_cover
    weights, means = shares[:, used], []
    for part in source.read_cells(used):
        values = part.T
        known = np.isfinite(values)
        cover = weights @ (known[:, :1] if (known == known[:, :1]).all() else known)
        enough = np.where(cover >= max(min_cover - 1e-6, 1e-9), cover, np.nan)
        means.append((weights @ np.where(known, values, 0) / enough).T)
        best_cover = np.maximum(best_cover, cover.max(axis=1))
    return np.concatenate(means), best_cover.clip(0, 1)
