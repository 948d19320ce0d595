"""The labelled rows from which a road model learns, and whether they are fit to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from floodxai.roads import factors
from floodxai.runtime.errors import InputError

MIN_EVENTS_WITH_FLOODS = 3
MIN_FLOODED = 30
_LONGEST_STORM_DAYS = 7


@dataclass(frozen=True)
class Examples:
    """The factors, whether the segment flooded, and the numbers of its event and segment.

    ``names`` are the columns of ``x``: the nine, and then any depths of the water balance.
    """

    x: np.ndarray
    y: np.ndarray
    event: np.ndarray
    segment: np.ndarray
    event_names: Sequence[str]
    names: Sequence[str]

    @classmethod
    def of(cls, rows: pd.DataFrame, names: Sequence[str] = factors.NAMES) -> "Examples":
        """From rows with ``flooded``, sorted so that the model does not depend on their order."""
        rows = rows.sort_values(["event", "segment"])
        event, event_names = pd.factorize(rows["event"])
        flooded, segment = rows["flooded"].to_numpy(bool), pd.factorize(rows["segment"])[0]
        return cls(factors.matrix(rows, names), flooded, event, segment, list(event_names), names)

    def part(self, rows: np.ndarray) -> "Examples":
        x, y, event, segment = (a[rows] for a in (self.x, self.y, self.event, self.segment))
        return replace(self, x=x, y=y, event=event, segment=segment)

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.x, columns=list(self.names))

    def storms(self) -> np.ndarray:
        """Each row's storm. Days in a row with floods are one, so that no fold splits them."""
        dates = pd.to_datetime(pd.Series(self.event_names), format="%Y-%m-%d", errors="coerce")
        has_floods = pd.Series(np.bincount(self.event, self.y, len(dates)) > 0)
        goes_on = (dates.diff().dt.days == 1) & has_floods & has_floods.shift(fill_value=False)
        day_of_storm = dates.groupby((~goes_on).cumsum()).cumcount()
        return (day_of_storm % _LONGEST_STORM_DAYS == 0).cumsum().to_numpy()[self.event]

    def spread_over_events(self, count: int, seed: int) -> np.ndarray:
        """The factors of rows drawn evenly from the events, which decide what weather is usual."""
        by_event = np.lexsort([np.random.default_rng(seed).random(len(self.y)), self.event])
        positions = (np.arange(count) + 0.5) / count * len(by_event)
        return self.x[by_event[positions.astype(int)]]


def check_enough(examples: Examples, what: str) -> None:
    """``what`` says what the positive class is, as in "flooded segments"."""
    floods, events = examples.y.sum(), len(np.unique(examples.event[examples.y]))
    if floods < MIN_FLOODED or events < MIN_EVENTS_WITH_FLOODS:
        raise InputError(
            f"The table has {floods:,} {what} in {events} events: too few to train on and to "
            f"validate, which takes {MIN_FLOODED} in {MIN_EVENTS_WITH_FLOODS} events."
        )
    if (dry := len(examples.y) - floods) < MIN_FLOODED:
        raise InputError(
            f"The table has {floods:,} {what} and only {dry} others. A model needs dry roads too; "
            "check the unit of the depths."
        )


def check_no_copy(rows: pd.DataFrame, label: str) -> None:
    for name, column in zip(factors.NAMES, factors.matrix(rows).T, strict=True):
        if np.ptp(column) and abs(np.corrcoef(column, rows[label])[0, 1]) > 0.9999:
            raise InputError(f"{name} is a copy of the label, so no score would mean anything.")
