"""What a label means, and how a raster's own codes become labels."""

from collections.abc import Sequence

import numpy as np

from floodxai.runtime.errors import InputError

DRY, FLOODED, UNKNOWN = 0, 1, 255


def from_codes(
    codes: np.ndarray, flood_values: Sequence[str], dry_values: Sequence[str], source: str
) -> np.ndarray:
    """Codes that are listed as neither are unknown; with no lists, only 0 and 1 may appear."""
    flood = raster_codes(flood_values or ["1"]).astype(np.float32)
    dry = raster_codes(dry_values or ["0"]).astype(np.float32)
    if (both := np.intersect1d(flood, dry)).size:
        raise InputError(
            f"The code {both[0]:g} cannot mean both flooded and dry. Give both flood_values and "
            "dry_values."
        )
    codes = codes.astype(np.float32, copy=False)
    labels = np.full(codes.shape, UNKNOWN, np.uint8)
    labels[np.isin(codes, flood)] = FLOODED
    labels[np.isin(codes, dry)] = DRY
    if not flood_values and (others := codes[(labels == UNKNOWN) & ~np.isnan(codes)]).size:
        listed = ", ".join(f"{code:g}" for code in np.unique(others)[:6])
        raise InputError(
            f"{source} has codes other than 0 and 1 ({listed}). Say which are flooded in "
            "flood_values, and which are dry in dry_values."
        )
    return labels


def raster_codes(values: Sequence[str]) -> np.ndarray:
    try:
        return np.array(values, float)
    except ValueError:
        raise InputError(f"A raster's codes are numbers, not {', '.join(values)}.") from None
