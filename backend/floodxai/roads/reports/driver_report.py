"""What attribute-roads tells its user."""

from functools import partial

import geopandas
import numpy as np
import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import maps
from floodxai.report.words import (
    frame_table,
    score_cells,
)
from floodxai.roads import assessment, drivers, factors, presets, table, totals
from floodxai.roads.reports import styles
from floodxai.roads.reports.training_report import SCORES, warn_about
from floodxai.roads.road_model import RoadModel
from floodxai.runtime import feedback
from floodxai.runtime.result import Figure, Result, Section, Table

_STREETS_SHOWN = 20
_STREET_HEADINGS = {
    "rank": "Rank",
    "street": "Street",
    "driver": "Main driver",
    "flooded_m": "Flooded (m)",
    "rain_m": "By rain (m)",
    "tide_m": "By tide (m)",
    "compound_m": "Compound (m)",
}
_CAUSED = {"rain": "by rain", "tide": "by tide", "undetermined": "undetermined"}
# Above their range these make a flood worse than any that the model has seen.
_WEATHER = factors.RAIN_NAMES + factors.TIDE_NAMES


def result(model: RoadModel, mapped: pd.DataFrame, explainer: str) -> Result:
    events = totals.by_event(mapped)
    worst = events["flooded_m"].idxmax()
    shown = mapped[mapped["event"] == worst]
    streets = totals.by_street(shown)
    warn_about(model)
    _warn_beyond_range(model, mapped)
    sums = events.sum()
    values = {
        "flooded": int(sums["segments"]),
        **{f"{n}_km": sums[f"{n}_m"] / 1000 for n in ("flooded", *drivers.DRIVERS, "compound")},
        **{f"{n}_area_m2": sums[f"{n}_m2"] for n in ("flooded", *drivers.DRIVERS)},
        "not_assessed": int(mapped["flooded"].isna().sum()),
        "beyond_range": int(mapped["beyond_range"].notna().sum()),
        "threshold": model.details.threshold,
        "predicts": mapped["predicts"].iloc[0],
    }
    sections = [_extent(shown, events, worst)]
    if "street" in mapped and len(streets):
        sections.append(_streets(streets, worst))
    if other := next((name for name in ("lime", "shap") if f"driver_{name}" in mapped), None):
        wet = mapped[mapped["driver"].notna()]
        values["agreement"] = (wet["driver"] == wet[f"driver_{other}"]).mean()
        sections.append(_comparison(wet, shown, explainer, other, values["agreement"]))
    if "outcome" in mapped and len(scored := mapped[mapped["outcome"].notna()]):
        scores = assessment.against_labels(scored)
        values |= scores
        sections.append(_against_labels(model, scored, shown, scores))
    sections.append(_about(model, explainer))
    finding = _finding(model, events.loc[worst], streets, len(events), worst)
    if unassessed := shown["flooded"].isna().sum():
        finding += f" {unassessed:,} segments, such as bridges and tunnels, were not assessed."
    return Result(finding, values, sections, attributions=True)


def _finding(
    model: RoadModel, event: pd.Series, streets: pd.DataFrame, count: int, name: str
) -> str:
    verb = "flood" if model.details.label == "depth" else "be reported as flooded"
    if not event["segments"]:
        return f"No road segment is expected to {verb}."
    opening = f"In {name}, the worst of {count} events, " if count > 1 else ""
    shares = ", ".join(
        f"{event[f'{driver}_m'] / 1000:,.1f} km {phrase}"
        for driver, phrase in _CAUSED.items()
        if event[f"{driver}_m"]
    )
    finding = (
        f"{opening}{event['flooded_m'] / 1000:,.1f} km of road ({int(event['segments']):,} "
        f"segments) is expected to {verb}: {shares}."
    )
    if event["compound_m"]:
        finding += f" Of this, {event['compound_m'] / 1000:,.1f} km takes rain and tide together."
    if len(named := streets["street"][streets["street"] != totals.NO_NAME]):
        finding += f" Worst hit: {', '.join(named[:3])}."
    return finding


def _warn_beyond_range(model: RoadModel, mapped: pd.DataFrame) -> None:
    x = table.factor_matrix(mapped[mapped["flooded"].notna()])
    for feature, values in zip(model.card.features, x.T, strict=True):
        outside = values[feature.outside(values)]
        above, below = outside[outside > feature.maximum], outside[outside < feature.minimum]
        sides = (
            ("above", above, np.max, feature.maximum),
            ("below", below, np.min, feature.minimum),
        )
        for word, beyond, extreme, limit in sides:
            if not beyond.size:
                continue
            farthest = f"{extreme(beyond):.4g} {feature.unit}".rstrip()
            worse = word == "above" and feature.name in _WEATHER
            feedback.warn(
                f"{feature.label} is {word} the training range on {beyond.size:,} rows: {farthest} "
                f"against {limit:.4g}.{' Flooding may be worse than shown.' if worse else ''}"
            )


def _map(caption: str, style: Categories, panels: dict[str, pd.DataFrame]) -> list[Figure]:
    if not all(isinstance(rows, geopandas.GeoDataFrame) for rows in panels.values()):
        return []

    size = (8, 6.2 if len(panels) == 1 else 4.2)
    return [Figure(caption, partial(maps.panels, layers=panels, style=style), size)]


def _extent(shown: pd.DataFrame, events: pd.DataFrame, worst: str) -> Section:
    own = events.loc[worst]
    by_driver = [
        {
            "Driver": name.capitalize().replace("Flooded", "All"),
            "Length (km)": own[f"{name}_m"] / 1000,
            "Area (m²)": int(own[f"{name}_m2"]),
        }
        for name in (*drivers.DRIVERS, "flooded")
    ]
    parts: list[Figure | Table] = [
        *_map(f"Flooded roads by driver: {worst}.", styles.DRIVERS, {"": shown}),
        Table(f"Flooded road by driver: {worst}.", by_driver),
    ]
    if len(events) > 1:
        rows = [
            {
                "Event": name,
                "Segments": int(event["segments"]),
                **{
                    f"{n.capitalize()} (km)": event[f"{n}_m"] / 1000
                    for n in (*drivers.DRIVERS, "compound")
                },
                "Area (m²)": int(event["flooded_m2"]),
            }
            for name, event in events.sort_values("flooded_m", ascending=False).iterrows()
        ]
        parts.append(Table("Every event. Compound floods count under their driver too.", rows))
    return Section("Flooded roads", parts)


def _streets(streets: pd.DataFrame, worst: str) -> Section:
    shown = streets.head(_STREETS_SHOWN)
    shown = shown.assign(**shown.filter(regex="_m$").round().astype(int))
    caption = f"{len(shown)} of the {len(streets)} flooded streets: {worst}."
    return Section("Streets", [frame_table(caption, shown, _STREET_HEADINGS)])


def _comparison(
    wet: pd.DataFrame, shown: pd.DataFrame, first: str, second: str, agreement: float
) -> Section:
    columns = {first.upper(): "driver", second.upper(): f"driver_{second}"}
    panels = {
        title: shown.assign(status=shown[column].fillna(shown["status"]))
        for title, column in columns.items()
    }
    counts = drivers.cross_count(wet["driver"], wet[f"driver_{second}"])
    counts = counts.add_prefix(f"{first.upper()}: ", axis=0).add_prefix(f"{second.upper()}: ")
    rows = counts.rename_axis("").reset_index().to_dict("records")
    text = f"They name the same driver for {agreement:.0%} of the flooded segments."
    return Section(
        "SHAP and LIME",
        [
            text if len(wet) else "Nothing floods, so there are no drivers to compare.",
            *_map(
                f"The driver by each explainer: {shown['event'].iloc[0]}.", styles.DRIVERS, panels
            ),
            Table("Flooded segments by the driver that each names.", rows),
        ],
    )


def _against_labels(
    model: RoadModel, scored: pd.DataFrame, shown: pd.DataFrame, scores: dict[str, float]
) -> Section:
    if seen := set(scored["event"].unique()) & set(model.details.events):
        feedback.warn(
            f"The model was trained on {len(seen)} of these events, such as {min(seen)}, so their "
            "hits and misses flatter it."
        )
    row = {name: scores[name.lower()] for name in assessment.OUTCOMES}
    row |= score_cells(scores, [key for key in SCORES if key in scores])
    labelled = shown["outcome"].notna().any()
    caption = f"Hits and misses: {shown['event'].iloc[0]}."
    figures = _map(caption, styles.OUTCOMES, {"": shown}) if labelled else []
    return Section("Against the observations", [*figures, Table("Over all events.", [row])])


def _about(model: RoadModel, explainer: str) -> Section:
    card, details = model.card, model.details
    flooded = (
        f"has {details.flood_depth_m:g} m of water or more"
        if details.label == "depth"
        else "is reported as flooded"
    )
    return Section(
        "The model",
        [
            f"The {presets.label(card.learner)} model, trained on "
            f"{len(details.events)} events, gives the probability that a segment {flooded}. From "
            f"{details.threshold:.3f} the segment is shown as flooded.",
            "The driver is that of the rain or tide factor with the largest positive "
            f"{explainer.upper()} contribution. A flood is compound if the model predicts none "
            f"without the rain, and none with the tide peaking at {details.calm_tide[0]:.2f} m.",
            Table(f"Its scores in {card.validation}.", [score_cells(card.scores, SCORES)]),
        ],
    )
