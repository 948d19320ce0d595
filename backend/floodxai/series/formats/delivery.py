"""What every format's reader takes and gives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.cells import blank_missing_words, to_numbers
from floodxai.io.missing import NEGATIVE_FILL_VALUES
from floodxai.runtime import feedback
from floodxai.series.readings import Layout, Readings
from floodxai.series.screening import WORD


@dataclass(frozen=True)
class Choices:
    """What the user has said about the files. ``layout`` is for plain tables."""

    site: str | None = None
    only_sites: Sequence[str] = ()
    keep_times: bool = False
    layout: Layout = field(default_factory=Layout)


@dataclass(frozen=True)
class Source:
    """``path`` can be opened; ``origin`` is where the user has it, perhaps compressed."""

    path: Path
    origin: Path
    head: str
    choices: Choices
    in_folder: bool

    @property
    def name(self) -> str:
        return self.origin.name

    def site_from_name(self, pattern: str = ".+") -> str:
        """The id of a file that does not hold one: the user's, or else part of its name."""
        found = re.search(pattern, self.path.stem)
        return self.choices.site or (found[0] if found else self.path.stem)


@dataclass(frozen=True)
class Delivery:
    """A file's series (``site``, ``date``, variables in ``units``) and what it says of sites.

    Of a site's deliveries that have a ``product``, only those of one product are used. A delivery
    with a ``point`` (latitude, longitude) is weather for the gauges near it.
    """

    format: str
    series: pd.DataFrame | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    sites: pd.DataFrame | None = None
    fill_values: Sequence[float] = NEGATIVE_FILL_VALUES
    product: str | None = None
    point: tuple[float, float] | None = None
    readings: Readings | None = None


def one_site(site: str, **details: object) -> pd.DataFrame:
    return pd.DataFrame([{"site": site, **details}])


def numbers(cells: pd.Series, source: Source) -> pd.Series:
    """Floats, with ``WORD`` where there is a word."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float)
    text = blank_missing_words(cells.str.strip())
    values = to_numbers(text)
    words = values.isna() & text.notna()
    feedback.drop(f"cells of {source.name}", words.sum(), "words in place of numbers")
    return values.mask(words, WORD)


def mean_temperature(highest: pd.Series, lowest: pd.Series) -> np.ndarray:
    """The middle of a day's extremes. A fill value in either stays one."""
    high, low = highest.to_numpy(float), lowest.to_numpy(float)
    either = np.minimum(high, low)
    return np.where(np.isin(either, NEGATIVE_FILL_VALUES), either, (high + low) / 2)
