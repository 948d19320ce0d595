"""The one list of numbers that stand for missing data, and the test of whether they really do."""

from collections.abc import Sequence

import numpy as np

NEGATIVE_FILL_VALUES = (
    *(-99, -99.9, -99.99, -99.999, -999, -999.9, -999.99, -999.999, -9999, -9999.9, -9999.99),
    *(-32767, -32768, -99999, -999999, -9999999, -2147483647, -2147483648),
)
FILL_VALUES = (*NEGATIVE_FILL_VALUES, 999, 999.9, 999.99, 9999, 9999.9, 32767, 65535, 99999, 999999)
# Too ordinary a reading to be doubted, unless the quantity cannot be so large.
_FILL_VALUES_IF_IMPOSSIBLE = (99, 99.9, 99.99, 99.999)
# A code is a reading where other readings are between these multiples of it.
_ALIKE = (0.7, 1.4)


def is_fill(
    values: np.ndarray,
    *,
    groups: np.ndarray | None = None,
    impossible: np.ndarray | None = None,
    codes: Sequence[float] = FILL_VALUES,
) -> np.ndarray:
    """Which values are codes for missing data that the file did not declare.

    A code among readings of its own size is a reading: a level may well be -99 cm.

    Args:
        values: As they stand in the file, before any change of unit.
        groups: Whose each value is, as whole numbers. Each site or band is judged alone.
        impossible: Which values the quantity cannot take. Codes among them need no further test.
        codes: The numbers to look for.

    Example:
        >>> is_fill(np.array([3.0, -999, 5]))
        array([False,  True, False])
        >>> is_fill(np.array([-120.0, -99, -80]))
        array([False, False, False])
    """
    suspect = _among(values, codes)
    certain = np.zeros(values.shape, bool)
    if impossible is not None and impossible.any() and len(codes):
        certain = impossible & (suspect | _among(values, _FILL_VALUES_IF_IMPOSSIBLE))
    doubtful = suspect & ~certain
    for code in np.unique(values[doubtful]):
        alike = (values / code > _ALIKE[0]) & (values / code < _ALIKE[1]) & ~suspect
        in_company = alike.any() if groups is None else np.isin(groups, groups[alike])
        doubtful &= ~((values == code) & in_company)
    return certain | doubtful


def fill_values_in(values: np.ndarray, codes: Sequence[float] = FILL_VALUES) -> list[float]:
    """The codes that ``is_fill`` finds, for data that will be read a part at a time."""
    return np.unique(values[is_fill(values, codes=codes)]).tolist()


def _among(values: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    found = np.zeros(values.shape, bool)
    if len(codes):
        least = 0.99 * np.abs(codes).min()
        near = (values >= least) | (values <= -least)
        # Compared in single precision, in which a file may have stored -999.9.
        found[near] = np.isin(
            values[near].clip(-1e30, 1e30).astype(np.float32), np.array(codes, np.float32)
        )
    return found
