"""Reads further drivers: any columns of the series that the networks should also learn from."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from floodxai.io.missing import is_fill
from floodxai.io.paths import split_layer
from floodxai.mechanisms.catchment import FLOWS
from floodxai.mechanisms.lstm import FORCINGS, MAX_FURTHER_DRIVERS
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.series.logs import read_log
from floodxai.series.readings import Layout, readings_of

_TAKEN = {*FORCINGS, *FLOWS, "site", "date", "days_before", "base"}
# No weather follows a river's flow as closely as this rank correlation; its own level does.
_COPY_OF_FLOW = 0.98


def names_of(headers: Sequence[str]) -> tuple[str, ...]:
    """The drivers' names in the outputs, where they are parts of column names."""
    names = tuple(re.sub(r"\W+", "_", header.lower()).strip("_") for header in headers)
    if len(names) > MAX_FURTHER_DRIVERS:
        raise InputError(f"There can be up to {MAX_FURTHER_DRIVERS} further drivers.")
    for header, name in zip(headers, names, strict=True):
        if name in _TAKEN or not name or names.count(name) > 1:
            raise InputError(f"{header} cannot be a further driver, as that name is in use.")
    return names


def with_drivers(
    series: pd.DataFrame, source: Input, headers: Sequence[str], columns: Mapping[str, str]
) -> pd.DataFrame:
    """The series with each driver's daily mean, in the file's own unit."""
    if not headers:
        return series
    layout = Layout(columns={key: name for key, name in columns.items() if name != key})
    log = read_log(source, layout.columns.get("date"), headers)
    rows = readings_of(log, [], layout, split_layer(source)[0].stem).rows
    names, site = names_of(headers), rows["site"].astype("str")
    for header, name in zip(headers, names, strict=True):
        values = log.cells.numbers(log.cells.named(header))
        fill = is_fill(values.to_numpy(), groups=pd.factorize(site)[0])
        feedback.drop(f"{name} values", fill.sum(), "codes for missing data")
        rows[name] = values.mask(fill)
    daily = rows.groupby([site, rows["date"].dt.normalize()])[list(names)].mean()
    return series.join(daily, on=["site", "date"])


def refuse_copies_of_flow(series: pd.DataFrame, headers: Sequence[str]) -> None:
    """A network that is given the answer scores well and explains nothing."""
    for header, name in zip(headers, names_of(headers), strict=True):
        for site, rows in series.groupby("site"):
            likeness = rows.filter([name, *FLOWS]).corr("spearman")[name].drop(name).abs().max()
            if likeness > _COPY_OF_FLOW:
                raise InputError(
                    f"At {site}, {header} all but equals the river's flow (rank correlation "
                    f"{likeness:.2f}), so it cannot be a driver of it."
                )
