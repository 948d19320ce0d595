"""Open water in a satellite image's values: their encodings, an index and a threshold."""

from typing import Literal

import numpy as np

WaterIndex = Literal["ndwi", "sdwi"]
Encoding = Literal[
    "reflectance",
    "sentinel-2-offset",
    "landsat-level-1",
    "landsat-level-2",
    "decibels",
    "power",
    "amplitude",
    "digital-numbers",
]

# The stored number that means no reflectance. A scale cancels out of NDWI, and an offset does not.
OPTICAL_ZEROS: dict[Encoding, float] = {
    "reflectance": 0,
    "sentinel-2-offset": 1000,
    "landsat-level-1": 0.1 / 2e-5,
    "landsat-level-2": 0.2 / 2.75e-5,
}
RADAR_ENCODINGS: tuple[Encoding, ...] = ("decibels", "power", "amplitude", "digital-numbers")

# Both indices are built to be positive on water.
_RANGES = {"ndwi": (-1.0, 1.0), "sdwi": (-4.0, 4.0)}
_BINS = 512
_CLOSEST_DECIBELS = -0.5
# Sentinel-1's sigma nought calibration in the middle of an IW swath.
_DIGITAL_NUMBER_OF_UNIT_AMPLITUDE = 600
# Atmospheric correction can leave dark water below zero, though not below this share of the offset.
_DARKEST_GREEN, _DARKEST_INFRARED = 0.9, 0.7
# At C band, in decibels: VH from bare ground to forest and in a city, and VV less VH on land.
_LAND_VH, _CITY_VH, _LAND_VV_OVER_VH = (-27, -10.5), -6, (4, 13)
_FAINTEST_ECHO = -42
# Whole words in a radar band's unit, name or file name.
RADAR_WORDS: dict[Encoding, str] = {
    "decibels": "db|decibels?",
    "digital-numbers": "dn|digital.numbers?",
    "amplitude": "amp|amplitude|magnitude",
    "power": "power|pwr|intensity|m2.m-?2",
}
# Product identifiers, in a file's path or tags.
OPTICAL_PRODUCTS: dict[Encoding, str] = {
    "sentinel-2-offset": r"MSIL(1C|2A)_\w+_N0[4-9]\d\d_|PROCESSING_BASELINE=0?[4-9]\.",
    "reflectance": r"MSIL(1C|2A)_\w+_N0[0-3]\d\d_|PROCESSING_BASELINE=0?[0-3]\.",
    "landsat-level-2": r"L[COET]0\d_L2S[PR]_",
    "landsat-level-1": r"L[CO]0[89]_L1(TP|GT|GS)_",
}


def water_index(bands: np.ndarray, encoding: Encoding) -> np.ndarray:
    """NDWI of green and near infrared, or SDWI of VV and VH, given along the first axis."""
    if encoding in OPTICAL_ZEROS:
        return ndwi(*(bands - _stored_zero(bands, encoding)))
    return sdwi(*_decibels(bands, encoding))


def _stored_zero(bands: np.ndarray, encoding: Encoding) -> float | np.ndarray:
    zero = OPTICAL_ZEROS[encoding]
    if encoding != "sentinel-2-offset":
        return zero
    # The numbers are often divided by 10,000 with the offset left in.
    return np.where(bands.max(axis=0) < 10, np.float32(zero / 10_000), np.float32(zero))


def _decibels(bands: np.ndarray, encoding: Encoding) -> np.ndarray:
    if encoding == "decibels":
        return bands
    if encoding == "digital-numbers":
        bands = bands / _DIGITAL_NUMBER_OF_UNIT_AMPLITUDE
    power = bands if encoding == "power" else bands * bands
    return 10 * np.log10(np.maximum(power, 1e-6))


def possible_optical_encodings(sample: np.ndarray) -> list[Encoding]:
    """Those that leave no more than stray cells of a (band, cell) sample well below zero."""
    filled = sample[:, (sample != 0).all(axis=0)]
    green, infrared = darkest = np.percentile(filled if filled.size else sample, 1, axis=1)
    zeros = {encoding: _stored_zero(darkest, encoding) for encoding in OPTICAL_ZEROS}
    return [
        encoding
        for encoding, zero in zeros.items()
        if not zero or (green >= _DARKEST_GREEN * zero and infrared >= _DARKEST_INFRARED * zero)
    ]


def land_decibels(sample: np.ndarray, encoding: Encoding) -> np.ndarray:
    """The backscatter of land in each band of a (band, cell) sample: its upper quartile."""
    return _decibels(np.percentile(sample, 75, axis=1), encoding)


def possible_radar_encodings(sample: np.ndarray) -> list[Encoding]:
    """Those in which the land of a (band, cell) sample echoes as land does."""
    if (median := np.median(sample)) < 0:
        return ["decibels"] if median > _FAINTEST_ECHO else []
    possible: list[Encoding] = []
    vh, vv = np.sort(land_decibels(sample, "power"))
    is_dark = 2 * vh < _LAND_VH[0]
    if is_dark or (vh <= _LAND_VH[1] and vv - vh >= _LAND_VV_OVER_VH[0]):
        possible.append("power")
    vh, vv = np.sort(land_decibels(sample, "amplitude"))
    too_faint = _decibels(np.percentile(sample, 1, axis=1), "amplitude").min() < _FAINTEST_ECHO
    like_land = _LAND_VH[0] <= vh <= _CITY_VH and vv - vh <= _LAND_VV_OVER_VH[1]
    if like_land and not (too_faint and possible):
        possible.append("amplitude")
    return possible


def ndwi(green: np.ndarray, infrared: np.ndarray) -> np.ndarray:
    """McFeeters 1996, doi:10.1080/01431169608948714. Dark water can reflect less than zero."""
    green, infrared = np.maximum(green, 1e-6), np.maximum(infrared, 1e-6)
    return (green - infrared) / (green + infrared)


def sdwi(vv: np.ndarray, vh: np.ndarray) -> np.ndarray:
    """The Sentinel-1 dual-polarised water index, ln(10 VV VH) - 8, of backscatter in decibels."""
    return np.log(10 * np.minimum(vv, _CLOSEST_DECIBELS) * np.minimum(vh, _CLOSEST_DECIBELS)) - 8


def bin_edges(index: WaterIndex) -> np.ndarray:
    return np.linspace(*_RANGES[index], _BINS + 1)


def histogram(values: np.ndarray, index: WaterIndex) -> np.ndarray:
    return np.histogram(values[~np.isnan(values)].clip(*_RANGES[index]), bin_edges(index))[0]


def water_threshold(counts: np.ndarray, index: WaterIndex) -> float | None:
    """Otsu's threshold of a ``histogram``, or None if it does not part water from land."""
    edges = bin_edges(index)
    threshold = otsu_threshold(counts, edges)
    return threshold if _splits_water_from_land(counts, edges, threshold) else None


def otsu_threshold(counts: np.ndarray, edges: np.ndarray) -> float:
    """The cut with the most variance between its two sides; the middle of a tie."""
    centres = (edges[:-1] + edges[1:]) / 2
    share, moment = np.cumsum(counts / counts.sum()), np.cumsum(counts * centres / counts.sum())
    balance = share * (1 - share)
    between = np.where(balance > 1e-12, (moment[-1] * share - moment) ** 2 / (balance + 1e-300), 0)
    return float(edges[1:][between >= between.max() * (1 - 1e-12)].mean())


def _splits_water_from_land(counts: np.ndarray, edges: np.ndarray, threshold: float) -> bool:
    """Otsu's method always finds two classes, even where the two are fields and forest."""
    upper = edges[:-1] >= threshold
    centres = (edges[:-1] + edges[1:]) / 2
    return bool(counts[upper] @ centres[upper] > 0 > counts[~upper] @ centres[~upper])
