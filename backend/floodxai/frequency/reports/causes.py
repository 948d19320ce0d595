"""What flood-frequency tells its user of the mechanisms behind rare and ordinary floods."""

from functools import partial
from typing import Any

import pandas as pd

from floodxai.frequency.causes import CLEAR_AGREEMENT, MIXTURE, RESAMPLES, Causes
from floodxai.frequency.curves import plotting_periods
from floodxai.frequency.gauged import Study
from floodxai.frequency.reports import curves
from floodxai.frequency.reports.curves import flood_name, position, site_name
from floodxai.io.styles import Categories
from floodxai.report.theme import GREY, INK, MECHANISM_COLOURS
from floodxai.report.words import frame_table
from floodxai.runtime.result import Section

METHODS = (
    " Each flood's mechanism was taken from the method of Jiang et al. (2022, "
    "doi:10.5194/hess-26-6339-2022). A GEV was fitted to the annual maxima of each mechanism, with "
    "L-moments drawn towards the site's common ones where floods were few, and these were mixed in "
    "proportion to their frequency. The mechanism of a rare flood is the one that gives most of "
    f"its exceedances, on average over {RESAMPLES} resampled records."
)
_HEADINGS = {
    "title": "Site",
    "usual": "Ordinary years",
    "usual_mechanism_share": "Share of the years",
    "design": "Rare flood",
    "design_mechanism_share": "Share of such floods",
    "design_mechanism_agreement": "Agreement",
    "design_discharge": "Flood, single curve",
    "mixture_discharge": "Flood, mixture",
}


def _words(mechanism: str) -> str:
    return "an unfamiliar mechanism" if mechanism == "unfamiliar" else mechanism.replace("_", " ")


def style(sites: pd.DataFrame) -> Categories:
    names = sorted(sites["design_mechanism"].dropna().unique())
    entries = [
        (name, MECHANISM_COLOURS.get(name, GREY), _words(name).capitalize()) for name in names
    ]
    return Categories([(None, "#ffffff", "No cause found"), *entries], "design_mechanism")


def finding(sites: pd.DataFrame, design_period: float) -> str:
    known, flood = sites[sites["design_mechanism"].notna()], flood_name(design_period)
    is_clear = known["design_mechanism_agreement"] >= CLEAR_AGREEMENT
    if len(known) > 1:
        counts, differs = (
            known["design_mechanism"].value_counts(),
            known["mechanism_differs"].astype(bool),
        )
        causes = ", ".join(f"{_words(name)} at {count:,}" for name, count in counts.items())
        return (
            f"The likeliest cause of the {flood} is {causes} of {len(known):,} sites. It differs "
            f"from that of ordinary years at {differs.sum():,}, and clearly so at "
            f"{(differs & is_clear).sum():,}."
        )
    site = known.iloc[0]
    where = f" at {site_name(sites, site.name)}" if len(sites) > 1 else ""
    usual = "as in ordinary years"
    if site["mechanism_differs"]:
        usual = f"whereas ordinary years have mostly {_words(site['usual_mechanism'])}"
    text = (
        f"The likeliest cause of the {flood}{where} is {_words(site['design_mechanism'])}, "
        f"{usual} ({site['usual_mechanism_share']:.0%} of the {site['classified_floods']:.0f} "
        "years in the events)."
    )
    if is_clear.iloc[0]:
        return text
    agreement = site["design_mechanism_agreement"]
    return f"{text} The record does not settle this: {agreement:.0%} of resampled records agree."


def section(causes: Causes, found: Study, sites: pd.DataFrame) -> Section:
    known, flood = (
        sites[sites["design_mechanism"].notna()],
        flood_name(found.settings.design_period),
    )
    known = known.sort_values("mechanism_differs", ascending=False, kind="stable")
    table = pd.DataFrame(known).assign(
        title=[site_name(known, site) for site in known.index],
        usual=known["usual_mechanism"].map(_words),
        design=known["design_mechanism"].map(_words),
    )
    text = (
        "A mechanism's curve says how often a year's largest flood is of that mechanism and of "
        "that size or more. These chances add up to the mixture's. Where the mixture lies well "
        "above the single curve, a rare mechanism with large floods may make the single curve too "
        f"low. An agreement under {CLEAR_AGREEMENT} means that a few floods decide the cause. "
        "Sites whose cause differs from that of ordinary years come first."
    )
    caption = "The annual floods by mechanism, each mechanism's curve, and their mixture."
    return Section(
        "What causes the floods",
        [
            text,
            *curves.site_map(f"The likeliest cause of the {flood}.", sites, style(sites), "Cause"),
            curves.site_plots(caption, known, partial(_mechanism_plot, causes)),
            frame_table(f"The mechanism of ordinary years, and of the {flood}.", table, _HEADINGS),
        ],
    )


def _mechanism_plot(causes: Causes, axes: Any, site: str) -> None:
    floods = causes.floods[causes.floods["site"] == site]
    colours = [MECHANISM_COLOURS.get(name, GREY) for name in floods["mechanism"]]
    ranked = plotting_periods(floods["peak"].to_numpy())
    axes.scatter(position(ranked), floods["peak"], s=14, c=colours, zorder=3)
    for name, own in causes.curves[causes.curves["site"] == site].groupby("mechanism", sort=False):
        colour, line = (
            (INK, "--") if name == MIXTURE else (MECHANISM_COLOURS.get(str(name), GREY), "-")
        )
        label = _words(str(name)).capitalize()
        axes.plot(position(own["return_period"]), own["discharge"], line, color=colour, label=label)
