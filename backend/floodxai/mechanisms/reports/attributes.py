"""The mechanisms against the catchments' attributes, after Fig. 6b-e of Jiang et al. 2022."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.io.cells import name_key
from floodxai.io.missing import NEGATIVE_FILL_VALUES, is_fill
from floodxai.mechanisms.regimes import COLOURS, MECHANISMS, label
from floodxai.report import charts
from floodxai.report.theme import INK
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Figure, Section, Table

MIN_CATCHMENTS, MAX_ATTRIBUTES = 5, 11
_USUAL = re.compile(r"elev|altitude|slope|snow|arid|^area|^latitude$", re.IGNORECASE)
_SEASON = "mean_flood_day"
_HEADINGS = {_SEASON: "Mean flood date", "latitude": "Latitude (°)", "area_km2": "Area (km²)"}
_MONTH_STARTS = pd.date_range("2001-01-01", periods=12, freq="MS").day_of_year.to_numpy()


def chosen(places: pd.DataFrame, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The named columns of a sites table, or else its usual attributes, as numbers by site."""
    numbers = pd.DataFrame(places).set_index("site").select_dtypes("number").astype(float)
    if names:
        columns = {name_key(column): column for column in numbers.columns}
        if absent := [name for name in names if name_key(name) not in columns]:
            raise InputError(
                f"The sites have no column of numbers called {absent[0]}. They have: "
                f"{', '.join(numbers.columns[:40])}."
            )
        if len(names) > MAX_ATTRIBUTES:
            raise InputError(f"Choose at most {MAX_ATTRIBUTES} attributes.")
        numbers = numbers[list(dict.fromkeys(columns[name_key(name)] for name in names))]
    else:
        numbers = numbers[
            [name for name in numbers.columns if _USUAL.search(name)][:MAX_ATTRIBUTES]
        ]
    return numbers.apply(lambda own: own.mask(is_fill(own.to_numpy(), codes=NEGATIVE_FILL_VALUES)))


def correlations(catchments: pd.DataFrame, attributes: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation of each attribute, as a row, with each mechanism's share."""
    shares = catchments[[f"share_{name}" for name in MECHANISMS]].reindex(attributes.index)
    both = pd.DataFrame(np.hstack([attributes, shares.astype(float)]))
    table = both.corr("spearman", min_periods=MIN_CATCHMENTS).to_numpy()
    return pd.DataFrame(
        table[: -len(MECHANISMS), -len(MECHANISMS) :], attributes.columns, MECHANISMS
    )


def sections(catchments: pd.DataFrame, attributes: pd.DataFrame) -> list[Section]:
    """``catchments`` has each site's regime, shares and season. Too few give no section."""
    catchments = catchments.dropna(subset="regime")
    if len(catchments) < MIN_CATCHMENTS:
        return []
    attributes = attributes.reindex(catchments.index)
    attributes = attributes.loc[
        :, (attributes.count() >= MIN_CATCHMENTS) & (attributes.nunique() > 1)
    ]
    shown = attributes.assign(**{_SEASON: catchments[_SEASON]})
    height = (0.9 + 0.27 * catchments["regime"].nunique()) * np.ceil(shown.shape[1] / 3)
    caption = "A dot for each catchment, in the row of its regime. A bar marks the median."
    figure = Figure(caption, partial(_draw, catchments["regime"], shown), (10, height))
    rows = [
        {"Attribute": _HEADINGS.get(str(name), name), **row.rename(label)}
        for name, row in correlations(catchments, attributes).iterrows()
    ]
    caption = (
        "Spearman's rank correlation of each attribute with each mechanism's share, from -1 to 1. "
        "Neighbours are alike and attributes go together, so this shows no cause and is no test."
    )
    return [Section("Mechanisms and catchment attributes", [figure, Table(caption, rows)])]


def _draw(regimes: pd.Series, attributes: pd.DataFrame, figure: Any) -> None:
    present = [name for name in COLOURS if (regimes == name).any()]
    jitter = pd.Series(np.random.default_rng(0).uniform(-0.25, 0.25, len(regimes)), regimes.index)
    panels = charts.panel_grid(figure, attributes.shape[1], sharey=True)
    for axes, (name, values) in zip(panels, attributes.items(), strict=True):
        for row, regime in enumerate(present):
            own = values[regimes == regime].dropna()
            look = {"color": COLOURS[regime], "edgecolors": INK, "linewidths": 0.2}
            axes.scatter(own, row + jitter[own.index], s=14, label=label(regime), **look)
            # Dates go round the year, and have no median.
            if len(own) and name != _SEASON:
                axes.plot([own.median()] * 2, [row - 0.4, row + 0.4], color=INK, label="Median")
        axes.set_xlabel(_HEADINGS.get(str(name), name))
        if name == _SEASON:
            axes.set_xticks(_MONTH_STARTS + 15, charts.MONTH_INITIALS)
            axes.set_xlim(0, 366)
        elif values.min() > 0 and values.max() > 100 * values.min():
            charts.log_axes(axes, "x")
            axes.xaxis.get_major_locator().set_params(subs=[1])
    counts = regimes.value_counts()
    panels[0].set_yticks(range(len(present)), [f"{label(r)} ({counts[r]})" for r in present])
    panels[0].invert_yaxis()
