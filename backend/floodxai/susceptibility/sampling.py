"""The samples to learn from and to test on: drawn from rasters, or read from a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from rasterio.windows import Window

from floodxai.io.grid import Grid, overlap, widen
from floodxai.io.missing import FILL_VALUES, is_fill
from floodxai.learn.model_file import Feature
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.susceptibility.labels import DRY, FLOODED, LABEL_KEY, UNKNOWN, Labelling, read_labels
from floodxai.susceptibility.stack import Band, FactorChoice, Stack, factor_name
from floodxai.terrain.factors import FACTORS

MAX_CLASSES = 64
_DRY_PER_FLOOD, _FEWEST_DRY = 5, 2000
_AREA_SAMPLES = 10_000
_UNBIASED_REPORTS, _REPORTED_WITHIN_M, _LEAST_CHANCE = 100, 1000.0, 0.05
_CANDIDATES_PER_DRY = 5
TILE = 32
# A training tile holds its sample in its middle half, so it reaches no further than this.
TILE_REACH = TILE * 3 // 4

_METRES_PER_DEGREE = 111_195
_IDENTIFIER = re.compile(r"(.*_)?(f?id|objectid|oid|pointid|index)_?|unnamed.*")
# Keys that no column of a user's table has.
_X, _Y = "the x", "the y"


@dataclass(frozen=True)
class Cells:
    """Where samples lie on a grid, for learners that see a cell's neighbourhood."""

    stack: Stack
    labels: np.ndarray
    rows: np.ndarray
    cols: np.ndarray

    def by_window(self) -> list[tuple[Window, np.ndarray]]:
        """The windows that hold any of the cells, each with the numbers of its cells."""
        found = []
        for window in self.stack.windows():
            down, across = self.rows - window.row_off, self.cols - window.col_off
            inside = (down >= 0) & (down < window.height) & (across >= 0) & (across < window.width)
            if inside.any():
                found.append((window, np.flatnonzero(inside)))
        return found

    def bounding_window(self) -> Window:
        top, left = self.rows.min(), self.cols.min()
        return Window(left, top, self.cols.max() + 1 - left, self.rows.max() + 1 - top)

    def values(self) -> np.ndarray:
        """Their factors, as (cell, factor)."""
        sources = self.stack.sources
        x = np.empty((len(self.rows), len(sources)), np.float32)
        for index, source in enumerate(sources):
            if not isinstance(source, Band):
                x[:, index] = source[self.rows, self.cols]
        in_files = [index for index, source in enumerate(sources) if isinstance(source, Band)]
        files = self.stack.only(in_files)

        def gather(part: tuple[Window, np.ndarray]) -> None:
            window, own = part
            down, across = self.rows[own] - window.row_off, self.cols[own] - window.col_off
            x[own[:, None], in_files] = files.read(window)[:, down, across].T

        list(executor.map_threads(gather, self.by_window() if in_files else []))
        if self.stack.inside is not None:
            x[~self.stack.inside[self.rows, self.cols]] = np.nan
        return x


@dataclass(frozen=True)
class Samples:
    """Samples in random order. ``weight`` is how many labelled cells each stands for."""

    features: Sequence[Feature]
    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    positions_m: np.ndarray
    cells: Cells | None = None
    presence_only: bool = False

    def take(self, rows: np.ndarray) -> "Samples":
        cells = self.cells and replace(
            self.cells, rows=self.cells.rows[rows], cols=self.cells.cols[rows]
        )
        parts = {name: getattr(self, name)[rows] for name in ("x", "y", "weight", "positions_m")}
        return replace(self, **parts, cells=cells)

    def first_of_each_class(self, count: int) -> "Samples":
        """At most ``count`` dry samples, and then as many flooded ones."""
        return self.take(np.concatenate([np.flatnonzero(self.y == y)[:count] for y in (0, 1)]))

    def only(self, factors: Sequence[int]) -> "Samples":
        cells = self.cells and replace(self.cells, stack=self.cells.stack.only(factors))
        features = [self.features[index] for index in factors]
        return replace(self, features=features, x=self.x[:, factors], cells=cells)

    def balanced_weight(self) -> np.ndarray:
        """Weights that give both classes an equal say, and average 1."""
        return (len(self.y) / 2 / np.maximum(np.bincount(self.y, minlength=2), 1))[self.y]


def complete_cells(stack: Stack) -> np.ndarray:
    """True where every factor has a value. Only those cells are learnt from and mapped."""
    # Whatever is derived from the DEM has the DEM's gaps, so one such factor stands for all.
    pairs = enumerate(zip(stack.features, stack.sources, strict=True))
    derived = [i for i, (f, source) in pairs if f.name in FACTORS and not isinstance(source, Band)]
    stack = stack.only([i for i in range(len(stack.features)) if i not in derived[1:]])

    def survey(window: Window) -> tuple[np.ndarray, np.ndarray]:
        known = ~np.isnan(stack.read(window))
        return known.all(axis=0), (known[0] & ~known).sum(axis=(1, 2))

    complete, gaps = np.empty(stack.grid.shape, bool), np.zeros(len(stack.features), int)
    windows = stack.windows()
    for window, (part, missing) in zip(windows, executor.map_threads(survey, windows), strict=True):
        complete[window.toslices()] = part
        gaps += missing
    report_gaps(stack.features, gaps, int(np.count_nonzero(complete)))
    return complete


def report_gaps(features: Sequence[Feature], gaps: np.ndarray, complete: int) -> None:
    """``gaps`` counts, for each factor, the cells of the first factor that it lacks."""
    if not complete:
        name = features[int(gaps.argmax())].name
        raise InputError(f"The factor {name} has no values on the DEM. Check its CRS and extent.")
    for feature, count in zip(features, gaps, strict=True):
        feedback.drop("cells", count, f"no value of {feature.name}")
        if count > complete / 20:
            feedback.warn(f"{count:,} cells have no value of {feature.name}, and so no score.")


def draw_samples(
    stack: Stack,
    complete: np.ndarray,
    labels: np.ndarray,
    most: int,
    seed: int,
    *,
    presence_only: bool = False,
) -> Samples:
    """Draw evenly within each class, so the dry cells right beside a flood get their share.

    Beside reports that are ``presence_only``, dry cells are drawn mainly where people did report.
    """
    generator = np.random.default_rng(seed)
    floods, flood_total = _draw(complete & (labels == FLOODED), most, generator)
    wanted = min(most, max(_FEWEST_DRY, _DRY_PER_FLOOD * len(floods)))
    is_biased = presence_only and len(floods) > _UNBIASED_REPORTS
    candidates = _CANDIDATES_PER_DRY * wanted if is_biased else wanted
    dry, dry_total = _draw(complete & (labels == DRY), candidates, generator)
    if not (flood_total and dry_total):
        missing = "dry" if flood_total else "flooded"
        raise InputError(f"No {missing} cell of the inventory lies where the factors have values.")
    if is_biased:
        chance = _chance_of_a_report(stack.grid, dry, floods)
        dry = generator.permutation(dry[generator.random(len(dry)) < chance])[:wanted]
    order = generator.permutation(len(floods) + len(dry))
    rows, cols = np.divmod(np.concatenate([floods, dry])[order], stack.grid.width)
    y = (order < len(floods)).astype(int)
    weight = np.where(y, flood_total / len(floods), dry_total / len(dry))
    cells, positions = Cells(stack, labels, rows, cols), _metres_on(stack.grid, rows, cols)
    return Samples(stack.features, cells.values(), y, weight, positions, cells, presence_only)


def _chance_of_a_report(grid: Grid, cells: np.ndarray, reports: np.ndarray) -> np.ndarray:
    """Among few reports a gap is chance. Among thousands, it is where nobody looked."""
    from scipy.spatial import KDTree

    here, reported = (_metres_on(grid, *np.divmod(each, grid.width)) for each in (cells, reports))
    distance_m, _ = KDTree(reported).query(here)
    is_near = distance_m <= max(_REPORTED_WITHIN_M, 3 * grid.cell_size_m)
    return np.where(is_near, 1, max(_UNBIASED_REPORTS / len(reports), _LEAST_CHANCE))


def _metres_on(grid: Grid, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    width_m, height_m = (size.mean() for size in grid.spacing_m)
    return np.column_stack([cols * width_m, rows * height_m])


def draw_area(stack: Stack, complete: np.ndarray, seed: int, most: int = _AREA_SAMPLES) -> Samples:
    """Cells drawn evenly from the whole map, whatever their label."""
    drawn, _ = _draw(complete, most, np.random.default_rng(seed))
    cells = Cells(stack, complete, *np.divmod(drawn, stack.grid.width))
    unused = np.zeros(len(drawn), int)
    return Samples(stack.features, cells.values(), unused, np.ones(len(drawn)), unused, cells)


def _draw(mask: np.ndarray, most: int, generator: np.random.Generator) -> tuple[np.ndarray, int]:
    """Flat cells drawn from the mask, and how many it has; it never lists them all."""
    ends = np.count_nonzero(mask, axis=1).cumsum()
    picks = np.sort(generator.choice(ends[-1], min(most, ends[-1]), replace=False))
    rows = np.searchsorted(ends, picks, side="right")
    cells = np.empty(len(picks), int)
    for row, first, count in zip(*np.unique(rows, True, return_counts=True), strict=True):
        own = slice(first, first + count)
        cells[own] = row * mask.shape[1] + np.flatnonzero(mask[row])[picks[own] - ends[row]]
    return cells, int(ends[-1])


def with_ranges(samples: Samples) -> Samples:
    """The samples with each feature's range or classes. A copy of the label is refused."""
    features = []
    for feature, values in zip(samples.features, samples.x.T, strict=True):
        known = ~np.isnan(values)
        _refuse_copy_of_label(feature, values[known], samples.y[known])
        if feature.classes is None:
            features.append(feature.with_range(values))
            continue
        classes = np.unique(values[known])
        if len(classes) > MAX_CLASSES:
            raise InputError(
                f"The class factor {feature.name} has {len(classes):,} different values; the limit "
                f"is {MAX_CLASSES}. Merge classes, or give it as a continuous factor."
            )
        features.append(feature.model_copy(update={"classes": classes.tolist()}))
    return replace(samples, features=features)


def _refuse_copy_of_label(feature: Feature, values: np.ndarray, y: np.ndarray) -> None:
    """A flood mask or depth has one value on all of one class, and never on the other."""
    for label in (0, 1):
        own, other = values[y == label], values[y != label]
        if min(len(own), len(other)) >= 10:
            usual = np.median(own)
            if (own == usual).mean() > 0.995 and (other == usual).mean() < 0.005:
                raise InputError(
                    f"The factor {feature.name} is a copy of the flood label, so a model would "
                    "learn nothing else. Leave it out."
                )


def tiles_around(cells: Cells, generator: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The factors and the labels of a tile at a random offset around each sample."""
    count = len(cells.rows)
    tops, lefts = [cells.rows, cells.cols] - generator.integers(
        TILE - TILE_REACH, TILE_REACH, (2, count)
    )
    values = np.empty((count, len(cells.stack.features), TILE, TILE), np.float32)
    labels = np.full((count, TILE, TILE), UNKNOWN, np.uint8)
    for window, own in cells.by_window():
        wide = widen(window, TILE)
        views = sliding_window_view(cells.stack.read(wide), (TILE, TILE), axis=(1, 2))
        values[own] = views[:, tops[own] - wide.row_off, lefts[own] - wide.col_off].swapaxes(0, 1)
    for tile, top, left in zip(labels, tops, lefts, strict=True):
        on_grid, in_tile = overlap(Window(left, top, TILE, TILE), cells.labels.shape)
        tile[in_tile] = cells.labels[on_grid]
    labels[np.isnan(values).any(axis=1)] = UNKNOWN
    return values, labels


def read_samples(
    path: Input,
    labelling: Labelling,
    choice: FactorChoice,
    *,
    x_column: str | None = None,
    y_column: str | None = None,
    seed: int = 0,
) -> Samples:
    """Samples from a ready table with coordinates, in place of rasters and an inventory."""
    from floodxai.io.points import read_coordinates
    from floodxai.io.tables import Column, read_table

    named = {
        LABEL_KEY: Column("text", labelling.label_column),
        _X: Column("number", x_column),
        _Y: Column("number", y_column),
    }
    table = read_table(path, {key: column for key, column in named.items() if column.source})
    found = read_coordinates(table, path.name, x=x_column and _X, y=y_column and _Y)
    positions = _positions_m(table, found, path.name)
    pair = found.columns if found else ()
    attributes = table.drop(columns=[*pair, "geometry"], errors="ignore")
    label, y = read_labels(attributes, labelling, path.name, needed=True)
    columns = _factor_columns(attributes.drop(columns=label), path.name)
    # By name, so that the order of the columns does not change the model.
    features = choice.pick([Feature(name=n, label=columns[n]) for n in sorted(columns)])
    x = _without_fills(table[[columns[feature.name] for feature in features]], path.name)
    usable = (y != UNKNOWN) & np.isfinite(positions).all(axis=1)
    feedback.drop(f"rows of {path.name}", (~usable).sum(), "no label or no coordinates")
    if len(np.unique(y[usable])) < 2:
        raise InputError(f"{path.name} needs both flooded and dry rows.")
    # Ordered by place first, so that the table's own order does not matter.
    rows = np.flatnonzero(usable)[np.lexsort(positions[usable].T)]
    rows = np.random.default_rng(seed).permutation(rows)
    return Samples(features, x[rows], y[rows].astype(int), np.ones(len(rows)), positions[rows])


def read_factor_values(path: Input, features: Sequence[Feature]) -> pd.DataFrame:
    """A trained model's factors from a table. A header that states another unit is converted."""
    from floodxai.io.tables import Column, open_table, read_columns

    cells = open_table(path, [feature.name for feature in features])
    headers = {factor_name(str(header)): header for header in cells.headers}
    columns = {
        f.name: Column("number", headers[f.name])
        if f.name in headers
        else Column("number", unit=f.unit or None, fill_values=FILL_VALUES)
        for f in features
    }
    named = [feature for feature in features if feature.class_names]
    columns |= {feature.name: Column("text", headers.get(feature.name)) for feature in named}
    table = read_columns(cells, columns)[list(columns)]
    for feature in named:
        table[feature.name] = class_codes(table[feature.name], feature.class_names or [])
    return pd.DataFrame(_without_fills(table, path.name), table.index, table.columns)


def class_codes(names: pd.Series, known: Sequence[str]) -> np.ndarray:
    """Each name's place among those known, whatever its case; the next place if it is new."""
    codes = {name.casefold(): code for code, name in enumerate(known)}
    found = names.str.casefold().map(codes).astype(float).fillna(len(known))
    return found.mask(names.isna()).to_numpy()


def _without_fills(table: pd.DataFrame, source: str) -> np.ndarray:
    x = table.to_numpy(np.float32, copy=True)
    filled = np.apply_along_axis(is_fill, 0, x)
    feedback.drop(f"cells of {source}", filled.sum(), "a fill value such as -9999")
    x[filled] = np.nan
    return x


def _positions_m(table: Any, found: Any, source: str) -> np.ndarray:
    from floodxai.io.points import has_geometry

    metres = 1.0
    if has_geometry(table) and not (found and found.columns == (_X, _Y)):
        places = table.geometry.representative_point()
        x, y = places.x.to_numpy(), places.y.to_numpy()
        in_degrees = table.crs.is_geographic if table.crs else np.nanmax(np.abs(y)) <= 90
        metres = table.crs.axis_info[0].unit_conversion_factor if table.crs else 1.0
    elif found:
        x, y, in_degrees, _ = found
    else:
        raise InputError(
            f"{source} has no coordinates for spatial folds. Name its x and y columns."
        )
    if in_degrees:
        x, metres = x * np.cos(np.radians(np.nanmean(y))), _METRES_PER_DEGREE
    return np.column_stack([x, y]) * metres


def _factor_columns(table: Any, source: str) -> dict[str, str]:
    columns: dict[str, str] = {}
    for column in table.columns:
        name = factor_name(column)
        if _IDENTIFIER.fullmatch(name):
            feedback.drop(f"column {column}", 1, "a row number is no factor")
        elif table[column].dtype.kind not in "biuf" or table[column].isna().all():
            feedback.drop(f"column {column}", 1, "not all numbers")
        elif columns.setdefault(name, column) != column:
            raise InputError(f"{source} has both {columns[name]} and {column}. Rename one.")
    if not columns:
        raise InputError(f"{source} has no numeric column to use as a factor.")
    return columns
