"""What a user may say about grids whose files leave it open."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

WEATHER = ("precipitation", "temperature", "radiation")
Accumulation = Literal["auto", "step", "since_midnight", "since_start", "hourly_mean"]
GridStamp = Literal["auto", "end", "start"]


@dataclass(frozen=True)
class GridSettings:
    """``names`` and ``units`` are by variable, and replace what the files have."""

    variables: tuple[str, ...] = WEATHER
    names: Mapping[str, str | None] = field(default_factory=dict)
    units: Mapping[str, str | None] = field(default_factory=dict)
    accumulation: Accumulation = "auto"
    stamp: GridStamp = "auto"
    crs: str | None = None
    selection: Mapping[str, str] = field(default_factory=dict)
    option_prefix: str = ""

    def option(self, variable: str, kind: str) -> str:
        """The tool's name for the option that gives a variable's unit or name."""
        return f"{self.option_prefix or variable}_{kind}"
