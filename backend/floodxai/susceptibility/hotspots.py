"""Getis-Ord Gi*: zones whose neighbourhood scores higher or lower than chance would have it."""

import numpy as np
import shapely
from numpy.typing import ArrayLike
from scipy import sparse, spatial, stats

from floodxai.runtime.errors import InputError

# From cold to hot; the code of each is its position less 3.
CLASSES = (
    ("Cold spot, 99% confidence", "#2166ac"),
    ("Cold spot, 95% confidence", "#67a9cf"),
    ("Cold spot, 90% confidence", "#d1e5f0"),
    ("Not significant", "#f7f7f7"),
    ("Hot spot, 90% confidence", "#fddbc7"),
    ("Hot spot, 95% confidence", "#ef8a62"),
    ("Hot spot, 99% confidence", "#b2182b"),
)
_LEVELS = np.array([0.10, 0.05, 0.01])


def neighbourhoods(zones: np.ndarray, gap: float, nearest: int | None) -> sparse.csr_array:
    """Who is in each zone's neighbourhood, itself included; coordinates must be projected.

    By default these are the zones within ``gap``, and an island takes its closest zone.
    """
    centres = shapely.get_coordinates(shapely.centroid(zones))
    own = np.arange(len(zones))
    closest = spatial.KDTree(centres).query(centres, min(nearest or 1, len(zones) - 1) + 1)[1]
    rows, cols = own.repeat(closest.shape[1]), closest.ravel()
    if nearest is None:
        pairs = shapely.STRtree(zones).query(zones, "dwithin", gap)
        of_islands = (np.bincount(pairs[0], minlength=len(zones)) <= 1)[rows]
        rows, cols = np.append(pairs[0], rows[of_islands]), np.append(pairs[1], cols[of_islands])
    links = (np.append(rows, own), np.append(cols, own))
    return (sparse.csr_array((np.ones(len(links[0])), links)) > 0).astype(float)


def gi_star(values: ArrayLike, neighbours: ArrayLike | sparse.sparray) -> np.ndarray:
    """Getis-Ord Gi*: how far each zone's neighbourhood lies above the mean of all zones.

    The z-score is that of Ord and Getis (1995, doi:10.1111/j.1538-4632.1995.tb00912.x), with
    binary weights. A zone always belongs to its own neighbourhood.

    Args:
        values: One for each zone.
        neighbours: A square matrix, dense or sparse, that is not 0 at each row's neighbours.

    Returns:
        A z-score for each zone. It is 0 for one whose neighbourhood is all the zones.

    Example:
        >>> in_a_row = np.eye(6, k=1) + np.eye(6, k=-1)
        >>> gi_star([1, 1, 1, 9, 9, 9], in_a_row).round(2).tolist()
        [-1.58, -2.24, -0.75, 0.75, 2.24, 1.58]
    """
    scores, links = np.asarray(values, float), sparse.csr_array(neighbours)
    count = scores.size
    if scores.ndim != 1 or links.shape != (count, count) or not np.isfinite(scores).all():
        raise InputError("Gi* needs a number for each zone, and a square matrix of as many zones.")
    if np.ptp(scores) == 0:
        raise InputError("Every zone has the same score, so none can be a hot spot.")
    weights = ((abs(links) + sparse.eye_array(count)) > 0).astype(float)
    size = weights.sum(axis=1)
    spread = scores.std() * np.sqrt(size * (count - size) / (count - 1))
    excess = weights @ (scores - scores.mean())
    return np.divide(excess, spread, out=np.zeros(count), where=spread > 0)


def significance(z: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two-sided p, the same after Benjamini and Hochberg's control, and the code from -3 to 3."""
    p = 2 * stats.norm.sf(np.abs(z))
    q = stats.false_discovery_control(p)
    return p, q, (np.sign(z) * (q[:, None] <= _LEVELS).sum(axis=1)).astype(int)
