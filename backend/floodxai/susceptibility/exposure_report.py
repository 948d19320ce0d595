"""What the report shows of exposed assets and people."""

from dataclasses import replace
from typing import Any

import pandas as pd

from floodxai.io.styles import Categories
from floodxai.report import charts, maps
from floodxai.report.theme import INK
from floodxai.report.words import frame_table
from floodxai.runtime.result import Figure, Section, Table
from floodxai.susceptibility.exposure import HIGH, NAMES, NOT_ASSESSED

# Warm, so that the assets show on the map's blues. No class is green, as if it were safe.
_COLOURS = dict(
    zip(
        NAMES,
        ("#56b4e9", "#fee8a8", "#fec44f", "#fd8d3c", "#e31a1c", "#67001f", "#999999"),
        strict=True,
    )
)
STYLE = Categories(
    [(name, _COLOURS[name], name) for name in (NAMES[-1], *NAMES[:-1])],
    "class_name",
    # What is exposed stands out, and the rest does not bury the map.
    widths=(0.3, 0.3, 0.3, 0.3, 0.45, 0.7, 0.7),
    sizes=(1.2, 1.2, 0.9, 0.9, 1.2, 1.8, 1.8),
)
_HEADINGS = {"assets": "Assets", "km": "Kilometres", "people": "People"}
_MOST_DRAWN, _MOST_OUTLINED = 20_000, 300


def sections(assets: pd.DataFrame, summary: pd.DataFrame, zones: Any) -> list[Section]:
    """``zones`` is a GeoSeries of their polygons, which may be empty."""
    counted = [name for name in _HEADINGS if name in summary]
    totals = summary.groupby("class_name", sort=False)[counted].sum()

    def bars(figure: Any) -> None:
        panels = charts.panel_grid(figure, len(counted), sharey=True)
        for axes, name in zip(panels, counted, strict=True):
            axes.barh(NAMES, totals[name], color=list(_COLOURS.values()), edgecolor=INK, lw=0.4)
            axes.set_xlabel(_HEADINGS[name])
            axes.locator_params(axis="x", nbins=4)

    caption = "Each asset in the highest class that it touches."
    if len(assets) > _MOST_DRAWN:
        caption += f" A random {_MOST_DRAWN:,} are drawn."
    by_class: list[str | Figure | Table] = [
        "The classes rank land by how prone it is to flooding. They give no depth, damage or "
        "chance, and these counts are as good as the map is.",
        charts.on_axes(caption, (8, 6), _asset_map, assets, zones),
        Figure("What lies in each class.", bars, (8, 2.6)),
        frame_table(
            "An asset counts once, in its highest class. Kilometres and people are split.",
            _whole_people(totals.reset_index()),
            {"class_name": "Class", **_HEADINGS},
        ),
    ]
    found = [Section("By class", by_class)]
    if summary["zone"].nunique() > 1:
        found.append(_zone_section(summary, counted))
    return found


def _asset_map(axes: Any, assets: Any, zones: Any) -> None:
    shown = assets[["class", "class_name", "geometry"]].dropna(subset="geometry")
    shown = shown.sample(min(len(shown), _MOST_DRAWN), random_state=0)
    shown = shown.sort_values("class", na_position="first")
    is_crowded = len(shown) > _MOST_OUTLINED and not shown.geom_type.str.contains("Line").any()
    maps.draw(axes, maps.as_points(shown) if is_crowded else shown, replace(STYLE, widths=()))
    for dots in axes.collections if is_crowded else ():
        dots.set(sizes=[5], linewidth=0)
    maps.outline(axes, zones.to_crs(shown.crs))


def _zone_section(summary: pd.DataFrame, counted: list[str]) -> Section:
    def total(names: tuple[str, ...]) -> pd.DataFrame:
        return summary[summary["class_name"].isin(names)].groupby("zone")[counted].sum()

    ranked_by = "people" if "people" in counted else counted[-1]
    table = total(NAMES[HIGH:NOT_ASSESSED]).assign(
        all_assets=total(NAMES)["assets"], not_assessed=total(NAMES[NOT_ASSESSED:])["assets"]
    )
    table = _whole_people(table.sort_values(ranked_by, ascending=False, kind="stable"))
    headings = {name: f"{heading} exposed" for name, heading in _HEADINGS.items()}
    headings |= {"all_assets": "All assets", "not_assessed": "Assets not assessed"}
    size, label = charts.size_for(min(len(table), 15)), headings[ranked_by]
    most = table[ranked_by].to_dict()
    caption = "Exposed means in the high or very high class."
    return Section(
        "By zone",
        [
            charts.on_axes("The most exposed zones.", size, charts.ranked_bars, most, label, 15),
            frame_table(caption, table.reset_index(), {"zone": "Zone", **headings}),
        ],
    )


def _whole_people(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(people=table["people"].round().astype(int)) if "people" in table else table
