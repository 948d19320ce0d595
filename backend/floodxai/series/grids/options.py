"""The parameters of the tools that read weather grids."""

from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.series.grids.source import Accumulation, GridSettings, GridStamp


class GridOptions(declare.Parameters):
    """The options of every tool that reads weather grids."""

    accumulation: Accumulation = declare.option(
        "Accumulation",
        "What an amount in the grids is: that of its whole step, a total since midnight UTC "
        "(ERA5-Land) or since the first time, or a mean of hourly amounts. Asked for if unclear.",
        "auto",
    )
    grid_stamp: GridStamp = declare.option(
        "Time stamp of the grids",
        "Which end of its step a time marks, where there are no time bounds.",
        "auto",
    )
    grid_crs: str | None = declare.option(
        "Reference system of the grids", "Such as EPSG:3035, for NetCDF that states none.", None
    )
    grid_select: str | None = declare.option(
        "Member or level", "A value of each further dimension, such as number=0,height=2.", None
    )


def settings_of(options: GridOptions) -> GridSettings:
    pairs = [part.partition("=") for part in (options.grid_select or "").split(",") if part.strip()]
    if not all(value.strip() for _, _, value in pairs):
        raise InputError(f"grid_select is {options.grid_select!r}. Write it like number=0.")
    return GridSettings(
        accumulation=options.accumulation,
        stamp=options.grid_stamp,
        crs=options.grid_crs,
        selection={name.strip(): value.strip() for name, _, value in pairs},
    )
