"""How road-events and forecast-roads read their files of rain and tide."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from floodxai.io.paths import Source, expand
from floodxai.roads.inputs.columns import TABLE_ENDINGS
from floodxai.roads.inputs.rain import RainFormat
from floodxai.roads.inputs.tide import TideFormat
from floodxai.runtime import parameters as declare
from floodxai.series.rain_logs import Totals
from floodxai.series.time import parse_zone

_ZONE = "If it differs from the time zone, and the file does not state it."


class WeatherFiles(declare.Reported):
    time_zone: str | None = declare.option(
        "Time zone",
        "Of the events, and of times that state none: UTC, UTC-5 or America/New_York. Needed only "
        "if the files' clocks differ.",
        None,
    )
    rain_unit: str = declare.option(
        "Rain unit",
        "Any amount or rate, such as inch or mm/h. Auto takes the stated unit, else mm per step.",
        "auto",
    )
    tide_unit: str = declare.option(
        "Tide unit",
        "Any length, such as foot or cm. Auto takes the stated unit, else metres.",
        "auto",
    )
    tide_offset: list[float] = declare.option(
        "Tide datum offset",
        "Added to the tide to reach the DEM's datum: one value, or one for each tide file. "
        "Needed, if only as 0, where a file states a datum that is not known to be the DEM's.",
        [],
        unit="m",
    )
    rain_scale: float = declare.option(
        "What if: rain times", "Multiplies all rain.", 1.0, minimum=0, maximum=100
    )
    sea_level_rise: float = declare.option(
        "What if: sea higher by",
        "Added to every tide level.",
        0.0,
        unit="m",
        minimum=-10,
        maximum=10,
    )
    earlier_rain: float | None = declare.option(
        "Earlier rain",
        "What fell in the three days before a forecast's rain series starts.",
        None,
        unit="mm",
        minimum=0,
    )
    rain_stamp: Literal["end", "start"] = declare.option(
        "Rain time marks", "Whether a reading's time is the end or the start of its step.", "end"
    )
    rain_totals: Totals = declare.option(
        "Rain totals",
        "Whether a value is the rain of its step, or a running total. Auto follows the header.",
        "auto",
    )
    rain_per_tip: float | None = declare.option(
        "Rain per tip",
        "The size of the bucket, for a log that only counts or times its tips.",
        None,
        unit="mm",
        minimum=0.001,
    )
    low_water: float | None = declare.option(
        "Low water",
        "The usual low water in the DEM's datum, to draw a curve between high waters alone.",
        None,
        unit="m",
    )
    rain_time_zone: str | None = declare.option("Time zone of the rain", _ZONE, None)
    tide_time_zone: str | None = declare.option("Time zone of the tide", _ZONE, None)
    rain_column: str | None = declare.option(
        "Rain column", "By default, rain, precipitation or the only numbers.", None
    )
    tide_column: str | None = declare.option(
        "Tide column", "By default, observed levels before forecast or predicted ones.", None
    )

    def rain_format(self) -> RainFormat:
        return RainFormat(
            unit=given_unit(self.rain_unit),
            zone=parse_zone(self.rain_time_zone),
            column=self.rain_column,
            stamp=self.rain_stamp,
            totals=self.rain_totals,
            tip_mm=self.rain_per_tip,
        )

    def tide_format(self, ground_datum: Callable[[], Any]) -> TideFormat:
        return TideFormat(
            unit=given_unit(self.tide_unit),
            zone=parse_zone(self.tide_time_zone),
            column=self.tide_column,
            offsets_m=self.tide_offset,
            low_water_m=self.low_water,
            ground_datum=ground_datum,
        )

    @property
    def is_what_if(self) -> bool:
        return self.rain_scale != 1 or self.sea_level_rise != 0

    def adjustments(self) -> str:
        """What was done to the rain and the tide, as sentences of a methods paragraph."""
        offsets = ", ".join(f"{offset:+g}" for offset in self.tide_offset)
        sentences = {
            f" The tide was moved by {offsets} m to the DEM's datum.": any(self.tide_offset),
            f" As a what-if, rain was multiplied by {self.rain_scale:g} and the sea moved by "
            f"{self.sea_level_rise:+g} m.": self.is_what_if,
        }
        return "".join(sentence for sentence, applies in sentences.items() if applies)


def table_files(
    paths: Sequence[Source], endings: Sequence[str] = TABLE_ENDINGS
) -> list[Source | Path]:
    return list(expand(paths, endings=endings, recursive=False))


def given_unit(unit: str) -> str | None:
    return None if unit == "auto" else unit
