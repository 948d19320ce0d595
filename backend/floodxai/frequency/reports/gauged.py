"""What flood-frequency tells its user of the curves, their fit and their records."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from floodxai.frequency.curves import DRAWS, Curve
from floodxai.frequency.distributions import DISTRIBUTIONS, LEAST_RECORD_CHANCE
from floodxai.frequency.floods import kind_in_words
from floodxai.frequency.gauged import Study
from floodxai.frequency.reports import curves
from floodxai.frequency.reports.curves import estimate, flood_name, position, site_name
from floodxai.report.theme import GREEN, GREY, INK, ORANGE, PINK
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.runtime.words import counted, short_number
from floodxai.series.trend import ALPHA

_OTHER_COLOURS = {"gev": PINK, "glo": ORANGE, "gumbel": GREY, "lp3": GREEN}
_DESIGN_HEADINGS = {
    "title": "Site",
    "design_discharge": "Flood",
    "design_low": "Low",
    "design_high": "High",
    "unit": "Unit",
    "years": "Years",
    "peak_kind": "Peaks",
}
_RECORD_HEADINGS = {
    "title": "Site",
    "span": "Record",
    "dry_years": "Dry years",
    "largest_flood": "Largest flood",
    "largest_flood_year": "In",
    "largest_return_period": "Its return period",
    "trend": "Trend",
    "trend_percent_per_decade": "% a decade",
    "trend_p": "p",
}
_FLOOD_HEADINGS = {
    "when": "When",
    "peak": "Peak",
    "return_period": "Return period on the curve",
    "empirical_return_period": "By rank",
    "mechanism": "Mechanism",
}


def finding(found: Study, sites: pd.DataFrame) -> str:
    """``sites``, here and below, are those with a curve, by id."""
    flood, kind = flood_name(found.settings.design_period), kind_in_words(sites["peak_kind"])
    top = sites.loc[sites["design_discharge"].idxmax()]
    name = site_name(sites, top.name)
    if len(sites) == 1:
        return f"The {flood} of {name} is {estimate(top)}, from {top['years']} years. {kind}"
    return (
        f"Fitted curves at {len(sites):,} sites, from a median of {sites['years'].median():.0f} "
        f"years. The largest {flood} is {estimate(top)}, at {name}. {kind}"
    )


def sections(found: Study, sites: pd.DataFrame) -> tuple[Section, Section, Section]:
    flood = flood_name(found.settings.design_period)
    titled = pd.DataFrame(sites).assign(title=[site_name(sites, site) for site in sites.index])
    caption = "Each year's flood at the return period of its rank, and the fitted distributions."
    design = frame_table(f"The {flood} and its 90% interval.", titled, _DESIGN_HEADINGS)
    parts: list[Figure | Table] = [
        *curves.site_map(f"The {flood}.", sites, curves.design_style(sites), flood),
        curves.site_plots(caption, sites, partial(_probability_plot, found)),
        *([design] if len(sites) > 1 else []),
        curves.curve_table(found.curves, sites),
    ]
    return Section("Frequency curves", parts), _fits(found, sites), _records(found, titled)


def _probability_plot(found: Study, axes: Any, site: str) -> None:
    floods, settings = found.floods[found.floods["site"] == site], found.settings
    ranked = floods["empirical_return_period"]
    longest = max(settings.return_periods[-1], ranked.max())
    periods = 1 + np.geomspace(ranked.min() - 1, longest - 1, 60)
    for name, family in DISTRIBUTIONS.items():
        curve, label = (
            Curve.fit(floods["peak"].to_numpy(), family),
            family.label[0].upper() + family.label[1:],
        )
        if name == settings.distribution:
            interval = curve.interval(periods, settings.seed)
            curves.band(axes, periods, curve.discharge(periods), *interval, f"{label}, as used")
            # A short record's interval would squeeze the floods into the plot's floor.
            top = min(interval[1][-1], 2 * max(curve.discharge(periods)[-1], floods["peak"].max()))
        else:
            look = {"color": _OTHER_COLOURS[name], "linewidth": 0.9, "linestyle": "--"}
            axes.plot(position(periods), curve.discharge(periods), label=label, **look)
    axes.scatter(position(ranked), floods["peak"], s=10, color=INK, zorder=3, label="Annual floods")
    axes.set_ylim(top=1.05 * max(top, floods["peak"].max()))


def _fits(found: Study, sites: pd.DataFrame) -> Section:
    flood, fits = flood_name(found.settings.design_period), found.fits
    against_used = fits["design_discharge"] / fits["site"].map(sites["design_discharge"])
    rows = []
    for name, family in DISTRIBUTIONS.items():
        own = fits[fits["distribution"] == name]
        row = {"Distribution": family.label, "Fit error (%)": own["fit_error_percent"].median()}
        if len(sites) == 1:
            only = own.iloc[0]
            row |= {flood: only["design_discharge"], **only[["location", "scale", "shape"]]}
        else:
            row["Closest at (sites)"] = int((sites["best_fit"] == name).sum())
            row[f"{flood}, over the one used"] = against_used[own.index].median()
        rows.append(row)
    text = (
        "The fit error is the root mean square gap between the floods and the curve, over the mean "
        "flood. One record can seldom tell the distributions apart, so follow the practice of your "
        "region and not the closest fit. The interval holds for the distribution that was used."
    )
    caption = "Each distribution's fit." if len(sites) == 1 else "Medians over the sites."
    return Section("Fit of each distribution", [text, Table(caption, rows)])


def _records(found: Study, sites: pd.DataFrame) -> Section:
    whole = sites.astype(
        dict.fromkeys(["first_year", "last_year", "largest_flood_year", "dry_years"], int)
    )
    whole["span"] = whole["first_year"].astype(str) + "–" + whole["last_year"].astype(str)
    tested, trends = sites["trend_p"].count(), sites["trend"].value_counts()
    text = "A curve takes every year to have the same chances, which a trend puts in doubt."
    if tested > 1:
        text += (
            f" Of {tested:,} records, {trends.get('rising', 0):,} rise and "
            f"{trends.get('falling', 0):,} fall at the {ALPHA:.0%} level; chance alone would give "
            f"{short_number(ALPHA * tested)} in all."
        )
    parts: list[str | Table] = [
        text,
        frame_table("The records, and the Mann-Kendall test.", whole, _RECORD_HEADINGS),
    ]
    if len(sites) == 1:
        floods = found.floods.sort_values("peak", ascending=False)
        floods["when"] = floods["date"].dt.strftime("%Y-%m-%d").fillna(floods["year"].astype(str))
        if "mechanism" in floods:
            floods["mechanism"] = floods["mechanism"].str.replace("_", " ")
        caption = f"Each annual flood in {sites['unit'].iloc[0]}, with its return period in years."
        parts.append(frame_table(caption, floods, _FLOOD_HEADINGS))
    return Section("The records", parts)


def skill(found: Study, sites: pd.DataFrame) -> str:
    label = DISTRIBUTIONS[found.settings.distribution].label
    width = (sites["design_high"] / sites["design_discharge"]).median()
    return (
        f"A {label} fit to a median of {sites['years'].median():.0f} years, not tested on other "
        f"floods. The top of the 90% interval is typically {width:.1f} times the estimate."
    )


def methods(found: Study, sites: pd.DataFrame) -> str:
    family = DISTRIBUTIONS[found.settings.distribution]
    how = (
        "the mean, standard deviation and skewness of their logarithms"
        if family.logarithmic
        else "L-moments"
    )
    taken = (
        " They were taken by water year, without the years in which gaps may hide the flood."
        if "year_start_month" in sites
        else ""
    )
    dry = (
        " Years without flow entered as a separate probability." if sites["dry_years"].any() else ""
    )
    raised = (
        f" At {counted(int(sites['skew_raised'].sum()), 'site')} the fit was bounded under or just "
        "above the largest flood, so its skew was raised until such a record had a chance of "
        f"{LEAST_RECORD_CHANCE:.0%} of holding that flood, or the bound was gone."
        if sites["skew_raised"].any()
        else ""
    )
    return (
        f"A {family.label} distribution was fitted by {how} to {len(found.floods):,} annual maxima "
        f"at {counted(len(sites), 'site')}, each site alone.{taken}{dry}{raised} "
        f"{kind_in_words(sites['peak_kind'])} The 90% intervals are fiducial: for each of "
        f"{DRAWS:,} simulated records, the parameters were found that reproduce the observed "
        "moments. Floods were plotted at Gringorten's positions, and tested for trend by the "
        "Mann-Kendall test with an allowance for autocorrelation (Hamed and Rao 1998, "
        "doi:10.1016/S0022-1694(97)00125-X)."
    )
