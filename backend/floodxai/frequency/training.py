"""Puts gauges' curves beside their attributes, and chooses those that may predict."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from floodxai.frequency.curves import Curve
from floodxai.frequency.distributions import Distribution
from floodxai.frequency.floods import SHORT_RECORD_YEARS, AnnualFloods
from floodxai.frequency.regional import INDEX_PERIOD, PERIODS, RARE_PERIOD, Gauges
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.words import counted, some_of
from floodxai.series.attributes import AREA, DESCRIPTORS, POSITION, Vocabulary
from floodxai.series.predictors import choose_predictors, without_fill_values

FEWEST_GAUGES, MOST_GAUGES = 10, 4000
_FEW_GROUPS = 20
# The predictors stand beside these columns in a prediction.
_OWN_COLUMNS = ("return_period", "discharge", "low", "high", "unit", "name", "donors", "base")
_VOCABULARY = Vocabulary(DESCRIPTORS, reserved=frozenset(_OWN_COLUMNS))
_LEAST_GROWTH, _SAME_AS_RECORD_LENGTH = 1e-3, 0.95


def usable_gauges(annual: AnnualFloods, sites: pd.DataFrame, distribution: Distribution) -> Gauges:
    """The sites that have an area and a curve. Their table is still that of ``sites``."""
    sites, peaks = sites.set_index("site"), annual.floods.groupby("site")["peak"]
    floods = pd.DataFrame.from_dict(
        {site: Curve.fit(own.to_numpy(), distribution).discharge(PERIODS) for site, own in peaks},
        "index",
        columns=PERIODS,
    )
    faults = {
        "the sites table gives no area": sites[AREA].reindex(floods.index).isna(),
        "the river is dry in half of its years": floods[INDEX_PERIOD] <= 0,
        "the fitted curve is flat": floods[RARE_PERIOD]
        < (1 + _LEAST_GROWTH) * floods[INDEX_PERIOD],
    }
    for fault, has_it in faults.items():
        if has_it.any():
            feedback.warn(f"The model leaves out {some_of(floods.index[has_it])}: {fault}.")
    floods = floods[~pd.DataFrame(faults).any(axis=1)]
    if not FEWEST_GAUGES <= len(floods) <= MOST_GAUGES:
        raise InputError(
            f"The records give {counted(len(floods), 'gauge')} with a curve and an area. A "
            f"regional model takes {FEWEST_GAUGES} to {MOST_GAUGES:,}."
        )
    years = annual.sites["years"][floods.index]
    with np.errstate(divide="ignore"):
        return Gauges(sites.loc[floods.index].assign(years=years), np.log(floods.to_numpy()))


def with_predictors(
    gauges: Gauges, only: Sequence[str], exclude: Sequence[str]
) -> tuple[Gauges, list[str]]:
    """Screens against the size of floods and against their growth, since either can leak."""
    table = pd.DataFrame(gauges.table).rename_axis("site").reset_index()
    table = table.drop(columns=[n for n in POSITION if table[n].isna().all()])
    targets = gauges.log_flood(INDEX_PERIOD), gauges.log_flood(RARE_PERIOD), gauges.log_growth()
    years = table.pop("years")
    predictors = choose_predictors(
        table.assign(peak=np.exp(targets[0])), only, exclude, vocabulary=_VOCABULARY
    )
    for target in targets[1:]:
        left = table[["site", *predictors]].assign(peak=np.exp(target))
        predictors = choose_predictors(left, predictors if only else ())
    if not only and years.nunique() > 2:
        lengths = [n for n in predictors[1:] if table[n].corr(years) > _SAME_AS_RECORD_LENGTH]
        feedback.drop("columns", len(lengths), f"the record's length: {', '.join(lengths)}")
        predictors = [name for name in predictors if name not in lengths]
    values = without_fill_values(gauges.table[list(dict.fromkeys([*predictors, *POSITION]))])
    return Gauges(values.assign(years=years.to_numpy()), gauges.log_floods), predictors


def cautions(gauges: Gauges, groups: int, scores: pd.DataFrame) -> list[str]:
    """The model's weaknesses, which it repeats wherever it is applied."""
    years, rare = gauges.table["years"].median(), scores.loc[RARE_PERIOD]
    weaknesses = {
        f"Half of the model's gauges have {years:.0f} years of record or less, so its rare floods "
        "are poorly known.": years < SHORT_RECORD_YEARS,
        f"The model has only {groups} independent groups of gauges, so its scores and intervals "
        "are themselves uncertain.": groups < _FEW_GROUPS,
        "On held-out basins the model is no better than one of area alone.": rare["median_ape"]
        >= rare["area_median_ape"],
    }
    return [text for text, applies in weaknesses.items() if applies]
