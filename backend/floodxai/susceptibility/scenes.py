"""Opens a pair of satellite images, and settles how each stores its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
from rasterio.windows import Window

from floodxai.io.bands import Band
from floodxai.io.grid import Grid
from floodxai.io.preview import Preview
from floodxai.io.rasters import Raster, open_raster
from floodxai.io.units import Conversion
from floodxai.runtime import executor
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.water import (
    OPTICAL_PRODUCTS,
    OPTICAL_ZEROS,
    RADAR_ENCODINGS,
    RADAR_WORDS,
    Encoding,
    WaterIndex,
    histogram,
    land_decibels,
    possible_optical_encodings,
    possible_radar_encodings,
    water_index,
    water_threshold,
)

BRIGHTEST_LINEAR = 3.0

_OPTION = "--stored-as"
# Two readings of the images agree if only this share of the new water differs, or a speckle.
_TOLERATED_SHARE, _TOLERATED_CELLS = 0.02, 8
_PADDING_SHARE = 0.001


@dataclass(frozen=True)
class Image:
    """Two bands of one date, as rasters and band numbers: green and near infrared, or VV and VH."""

    bands: tuple[tuple[Raster, int], ...]
    moment: str
    encoding: Encoding = "reflectance"

    @property
    def grid(self) -> Grid:
        return self.bands[0][0].grid

    @property
    def described(self) -> list[Band]:
        return [raster.bands[number - 1] for raster, number in self.bands]

    def read(self, grid: Grid, window: Window, nearest: bool = False) -> np.ndarray:
        both = np.concatenate([r.read_onto(grid, window, [n], nearest) for r, n in self.bands])
        # Scenes are padded with zeros.
        both[:, (both == 0).all(axis=0)] = np.nan
        return both

    def water_index(self, grid: Grid, window: Window) -> np.ndarray:
        return water_index(self.read(grid, window), self.encoding)

    def blanking(self, value: float) -> "Image":
        """This image with a stored value taken for nodata."""
        return replace(self, bands=tuple((r.blanking([value], n), n) for r, n in self.bands))


def open_pair(
    before: Sequence[Path],
    after: Sequence[Path],
    *,
    index: WaterIndex,
    band_numbers: Sequence[int],
    stored_as: Sequence[Encoding],
    threshold: float | None,
) -> list[Image]:
    """The images before and after, each with its encoding: given, stated or plain from its values.

    Raises:
        InputError: The encoding is open, and the flood depends on it.
    """
    known = OPTICAL_ZEROS if index == "ndwi" else RADAR_ENCODINGS
    if len(stored_as) > 2 or any(encoding not in known for encoding in stored_as):
        raise InputError(
            f"For {index.upper()}, {_OPTION} takes one of {', '.join(known)}; or two, for the "
            "images before and after."
        )
    images = [
        _open(before, band_numbers, index, "before"),
        _open(after, band_numbers, index, "after"),
    ]
    grid = images[1].grid
    padded = [_without_padding(image, grid) for image in images]
    images, samples = [image for image, _ in padded], [sample for _, sample in padded]
    shared = ~np.isnan(samples).any(axis=(0, 1))
    if not shared.any():
        raise InputError("The two images have no cell in common. Check their CRS and extents.")
    samples = [sample[:, shared] for sample in samples]
    if stored_as:
        chosen = [stored_as[0], stored_as[-1]]
        for image, sample, encoding in zip(images, samples, chosen, strict=True):
            _check_given(image, sample, encoding)
    elif index == "ndwi":
        chosen = _settle_optical(images, samples, threshold)
    else:
        chosen = _settle_radar(images, samples)
    return [_encoded(image, encoding) for image, encoding in zip(images, chosen, strict=True)]


def _open(paths: Sequence[Path], numbers: Sequence[int], index: WaterIndex, moment: str) -> Image:
    rasters = [open_raster(path, f"image {moment} the flood") for path in paths]
    offered = [(r, number) for r in rasters for number in range(1, len(r.bands) + 1)]
    chosen = numbers or ([1, 2] if len(offered) == 2 else [])
    if len(chosen) != 2 or not all(1 <= number <= len(offered) for number in chosen):
        wanted = "green, then near infrared" if index == "ndwi" else "VV, then VH"
        raise InputError(
            f"The image {moment} the flood has {len(offered)} bands. Give two ({wanted}), or "
            "the numbers of those two."
        )
    bands = [offered[number - 1] for number in chosen]
    if index == "ndwi":
        bands = [(_with_tagged_packing(raster, number), number) for raster, number in bands]
    image = Image(tuple(bands), moment)
    # Once an offset is added, the zeros around a scene could no longer be told.
    return image.blanking(0) if _states_offset(image) else image


def _with_tagged_packing(raster: Raster, number: int) -> Raster:
    """Apply a scale and offset that stand in tags, which GDAL leaves to the reader."""
    band = raster.bands[number - 1]
    if band.packing != Conversion():
        return raster
    tags = {key.lower(): value for key, value in band.tags.items()}

    def tagged(*keys: str, default: float) -> float:
        stated = next((tags[key] for key in keys if key in tags), default)
        try:
            return float(stated)
        except ValueError:
            raise InputError(f"{raster.path.name} has {stated!r} as its {keys[0]}.") from None

    if stored_offset := tagged("boa_add_offset", "radio_add_offset", default=0):
        return raster.unpacking(Conversion(1e-4, stored_offset * 1e-4), number)
    scale = tagged("scale_factor", "scale", "reflectance_mult", default=1)
    offset = tagged("add_offset", "offset", "reflectance_add", default=0)
    return raster.unpacking(Conversion(scale, offset), number)


def _states_offset(image: Image) -> bool:
    return any(band.packing.offset for band in image.described)


def _without_padding(image: Image, grid: Grid) -> tuple[Image, np.ndarray]:
    """The image and an even sample of it, less a lowest or highest value that both bands share."""
    preview, windows = Preview.of(grid, 2), grid.windows(64)
    parts = executor.map_threads(lambda window: image.read(grid, window, nearest=True), windows)
    for window, part in zip(windows, parts, strict=True):
        preview.add(part, window)
    sample = preview.bands.reshape(2, -1)
    for extreme in (np.fmin.reduce(sample, axis=None), np.fmax.reduce(sample, axis=None)):
        padding = (sample == extreme).all(axis=0)
        if padding.mean() > _PADDING_SHARE:
            packing = image.described[0].packing
            stored = (float(extreme) - packing.offset) / packing.factor
            image = image.blanking(stored if packing == Conversion() else round(stored))
            sample[:, padding] = np.nan
    return image, sample


def _check_given(image: Image, sample: np.ndarray, encoding: Encoding) -> None:
    if encoding in OPTICAL_ZEROS:
        if encoding != "reflectance" and _states_offset(image):
            raise InputError(
                f"The image {image.moment} the flood states its own offset, which is applied. "
                f"Give reflectance for it in {_OPTION}."
            )
    elif (encoding == "decibels") != (np.median(sample) < 0):
        raise InputError(
            f"The image {image.moment} the flood has a median of {np.median(sample):.3g}, so it "
            f"cannot be in {encoding}. Correct {_OPTION}."
        )


def _settle_optical(
    images: Sequence[Image], samples: Sequence[np.ndarray], threshold: float | None
) -> list[Encoding]:
    possible = [_optical_encodings(*pair) for pair in zip(images, samples, strict=True)]
    readings = list(product(*possible))

    def new_water(encodings: Sequence[Encoding]) -> np.ndarray:
        before, after = map(water_index, samples, encodings)
        limit = threshold
        if limit is None:
            limit = water_threshold(histogram(after, "ndwi"), "ndwi") or 0.0
        return (after > limit) & ~(before > limit)

    first = new_water(readings[0])
    for other in map(new_water, readings[1:]):
        tolerated = max(_TOLERATED_SHARE * np.count_nonzero(first | other), _TOLERATED_CELLS)
        if np.count_nonzero(first != other) > tolerated:
            raise _open_question(images, possible)
    return list(readings[0])


def _optical_encodings(image: Image, sample: np.ndarray) -> list[Encoding]:
    if _states_offset(image):
        return ["reflectance"]
    possible = possible_optical_encodings(sample)
    names = [str(raster.path) for raster, _ in image.bands]
    tags = [f"{key}={value}" for band in image.described for key, value in band.tags.items()]
    # A product's name outlives the removal of its offset, so the values must bear it out.
    for encoding, identifier in OPTICAL_PRODUCTS.items():
        if encoding in possible and re.search(identifier, " ".join(names + tags), re.IGNORECASE):
            return [encoding]
    return possible


def _settle_radar(images: Sequence[Image], samples: Sequence[np.ndarray]) -> list[Encoding]:
    possible = [_radar_encodings(*pair) for pair in zip(images, samples, strict=True)]
    if not all(possible) or min(map(len, possible)) > 1:
        raise _open_question(images, possible)

    def change_of_land(encodings: Sequence[Encoding]) -> float:
        before, after = map(land_decibels, samples, encodings)
        return float(np.abs(after - before).sum())

    # Where one image is settled, the other shows the same land.
    return list(min(product(*possible), key=change_of_land))


def _radar_encodings(image: Image, sample: np.ndarray) -> list[Encoding]:
    possible = possible_radar_encodings(sample)
    if np.median(sample) < 0:
        return possible
    raster, band = image.bands[0][0], image.described[0]
    said = _radar_encoding_in(band.unit) or _radar_encoding_in(band.name)
    if np.median(sample) > BRIGHTEST_LINEAR:
        # Sentinel-1's uncalibrated band is itself called amplitude.
        return ["digital-numbers"] if said in ("amplitude", "digital-numbers") else []
    if said in ("amplitude", "power"):
        return [said]
    named = _radar_encoding_in(raster.path.stem)
    return [named] if named and named in possible else possible


def _radar_encoding_in(text: str) -> Encoding | None:
    for encoding, words in RADAR_WORDS.items():
        if re.search(f"(?<![a-z])({words})(?![a-z])", text.lower()):
            return encoding
    return None


def _open_question(images: Sequence[Image], possible: Sequence[Sequence[Encoding]]) -> InputError:
    doubts = [
        f"the image {image.moment} the flood may hold {' or '.join(own)}"
        if own
        else f"the image {image.moment} the flood is not plainly in decibels, power or amplitude, "
        "and may hold digital-numbers or lack its scale"
        for image, own in zip(images, possible, strict=True)
        if len(own) != 1
    ]
    return InputError(
        f"The flood depends on how the values are stored, and {'; '.join(doubts)}. Set {_OPTION} "
        "to one choice, or to two for the images before and after."
    )


def _encoded(image: Image, encoding: Encoding) -> Image:
    """A zero is padding in either band, unless dark water can be stored as one."""
    zero_is_padding = encoding == "decibels" or OPTICAL_ZEROS.get(encoding)
    return replace(image.blanking(0) if zero_is_padding else image, encoding=encoding)
