"""Draws the cells to learn from and to test on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from floodxai.learn.model_file import Feature
from floodxai.runtime import executor, feedback
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.labels import DRY, FLOODED
from floodxai.susceptibility.stack import Stack

MAX_CLASSES = 64
_DRY_PER_FLOOD, _FEWEST_DRY = 5, 2000
_AREA_SAMPLES = 10_000


@dataclass(frozen=True)
class Cells:
    """Where samples lie on a grid, for learners that see a cell's neighbourhood."""

    stack: Stack
    labels: np.ndarray
    rows: np.ndarray
    cols: np.ndarray


@dataclass(frozen=True)
class Samples:
    """Samples in random order. ``weight`` is how many labelled cells each stands for."""

    features: Sequence[Feature]
    x: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    positions_m: np.ndarray
    cells: Cells | None = None

    def take(self, rows: np.ndarray) -> "Samples":
        c = self.cells
        cells = c and replace(c, rows=c.rows[rows], cols=c.cols[rows])
        parts = (part[rows] for part in (self.x, self.y, self.weight, self.positions_m))
        return Samples(self.features, *parts, cells)  # type: ignore[call-arg]

    def only(self, factors: Sequence[int]) -> "Samples":
        cells = self.cells and replace(self.cells, stack=self.cells.stack.only(factors))
        features = [self.features[index] for index in factors]
        return replace(self, features=features, x=self.x[:, factors], cells=cells)

    def balanced_weight(self) -> np.ndarray:
        """Weights that give both classes an equal say, and average 1."""
        return (len(self.y) / 2 / np.maximum(np.bincount(self.y, minlength=2), 1))[self.y]


def complete_cells(stack: Stack) -> np.ndarray:
    """True where every factor has a value. Only those cells are learnt from and mapped."""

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
    stack: Stack, complete: np.ndarray, labels: np.ndarray, most: int, seed: int
) -> Samples:
    """Draw evenly within each class, so the dry cells right beside a flood get their share."""
    generator = np.random.default_rng(seed)
    floods, flood_total = _draw(complete & (labels == FLOODED), most, generator)
    wanted = min(most, max(_FEWEST_DRY, _DRY_PER_FLOOD * len(floods)))
    dry, dry_total = _draw(complete & (labels == DRY), wanted, generator)
    if not (flood_total and dry_total):
        missing = "dry" if flood_total else "flooded"
        raise InputError(f"No {missing} cell of the inventory lies where the factors have values.")
    order = generator.permutation(len(floods) + len(dry))
    rows, cols = np.divmod(np.concatenate([floods, dry])[order], stack.grid.width)
    y = (order < len(floods)).astype(int)
    weight = np.where(y, flood_total / len(floods), dry_total / len(dry))
    width_m, height_m = (size.mean() for size in stack.grid.spacing_m)
    positions = np.column_stack([cols * width_m, rows * height_m])
    x = values_at(stack, rows, cols)
    return Samples(stack.features, x, y, weight, positions, Cells(stack, labels, rows, cols))


def draw_area(stack: Stack, complete: np.ndarray, seed: int) -> Samples:
    """Cells drawn evenly from the whole map, whatever their label."""
    cells, _ = _draw(complete, _AREA_SAMPLES, np.random.default_rng(seed))
    rows, cols = np.divmod(cells, stack.grid.width)
    blank = np.zeros(len(cells), int)
    place = Cells(stack, complete, rows, cols)
    return Samples(stack.features, values_at(stack, rows, cols), blank, blank + 1, blank, place)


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


def by_window(stack: Stack, rows: np.ndarray, cols: np.ndarray) -> list[tuple[Window, np.ndarray]]:
    """The windows that hold any of the cells, each with the numbers of its cells."""
    found = []
    for window in stack.windows():
        down, across = rows - window.row_off, cols - window.col_off
        inside = (down >= 0) & (down < window.height) & (across >= 0) & (across < window.width)
        if inside.any():
            found.append((window, np.flatnonzero(inside)))
    return found


def values_at(stack: Stack, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    x = np.empty((len(rows), len(stack.features)), np.float32)

    def gather(part: tuple[Window, np.ndarray]) -> None:
        window, own = part
        x[own] = stack.read(window)[:, rows[own] - window.row_off, cols[own] - window.col_off].T

    list(executor.map_threads(gather, by_window(stack, rows, cols)))
    return x


def described(samples: Samples, known: Sequence[Feature] | None = None) -> Samples:
    """The samples with each feature's range or classes. A copy of the label is refused."""
    if known:
        return replace(samples, features=known)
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
