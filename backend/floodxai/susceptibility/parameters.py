"""The groups of parameters that the susceptibility tools share."""

from pathlib import Path
from typing import Literal

from pydantic import field_validator

from floodxai.runtime import parameters as declare
from floodxai.runtime.inputs import Device
from floodxai.terrain import options
from floodxai.terrain.options import ElevationUnit


class ModelParameter(declare.Parameters):
    trained_model: Path = declare.trained_model("map-susceptibility or compare-learners")


class _Area(declare.Parameters):
    dem: Path | None = options.dem(None)


class FactorParameters(_Area):
    rivers: Path | None = options.rivers()
    extra_factors: list[Path] = declare.raster(
        "Extra factors",
        "Continuous rasters such as rainfall, temperature, snow water equivalent or NDVI, in any "
        "CRS and resolution. A factor takes its file's name.",
        [],
    )
    class_factors: list[Path] = declare.raster(
        "Class factors", "Rasters of class codes, such as soil group, lithology or land use.", []
    )
    factor_stack: Path | None = declare.raster(
        "Factor stack",
        "A ready raster with a band for each factor, in place of the DEM.",
        None,
        advanced=True,
    )
    inflows: Path | None = options.inflows()
    inflow_area_column: str = options.inflow_area_column()
    elevation_unit: ElevationUnit = options.elevation_unit()
    work_folder: str | None = declare.work_folder()


class FactorChoice(FactorParameters):
    """For the tools that choose factors; the others take them from a model."""

    factors: list[str] = declare.option(
        "Factors", "Use only these. By default, all but absolute elevation.", []
    )
    screening: Path | None = declare.table(
        "Factor screening",
        "Use the factors that this table from screen-factors recommends.",
        None,
        advanced=True,
    )
    class_names: list[str] = declare.option(
        "Class bands or columns",
        "Bands of the stack, or columns of the table, that hold class codes.",
        [],
    )
    river_area: float = options.river_area()


class InventoryParameters(_Area):
    inventory: Path | None = declare.layer(
        "Flood inventory", "Past floods, as points, polygons or a raster.", None
    )
    surveyed_area: Path | None = declare.vector(
        "Surveyed area",
        "Where floods would have been recorded. Dry cells are drawn only inside it.",
        None,
        geometry=["polygon"],
        needs="inventory",
    )
    permanent_water: Path | None = declare.layer(
        "Permanent water",
        "Rivers and lakes, as polygons or a raster that is not 0 on water. They count as neither "
        "flooded nor dry.",
        None,
        needs="inventory",
    )
    flood_values: list[str] = declare.option(
        "Flood values", "The codes or words for flooded. By default, 1 or yes.", [], advanced=False
    )
    dry_values: list[str] = declare.option(
        "Dry values", "The codes or words for dry. By default, 0 or no.", [], advanced=False
    )
    label_column: str | None = declare.option(
        "Label column", "The column of those codes, if the features are both flooded and dry.", None
    )
    all_flooded: bool = declare.option(
        "Every feature is a flood", "No column of the inventory marks dry places.", False
    )

    @field_validator("flood_values", "dry_values", mode="before")
    @classmethod
    def _numbers_as_text(cls, values: object) -> object:
        listed = values if isinstance(values, list | tuple) else [values]
        return [str(value) for value in listed]


class TypeParameters(declare.Parameters):
    type_column: str | None = declare.option(
        "Flood type column", "Each type in this column of the inventory gets its own map.", None
    )


class RunParameters(declare.Parameters):
    device: Device = declare.device()
    jobs: int | None = declare.jobs()
    scheduler: str | None = declare.scheduler()


class SamplingParameters(declare.Parameters):
    samples: int = declare.option(
        "Samples",
        "The most flooded cells, and the most dry cells, to draw.",
        20_000,
        minimum=100,
        maximum=1_000_000,
    )
    seed: int = declare.seed()


class TrainingParameters(SamplingParameters, RunParameters):
    preset: Literal["default", "paper"] = declare.option(
        "Preset", "Paper takes the settings of the paper's Table 2.", "default"
    )
    epochs: int | None = declare.option(
        "Epochs", "The most that a network trains for. By default, the preset's.", None, minimum=1
    )
    blocks: int = declare.option(
        "Blocks",
        "Validation cuts the area into this many blocks each way.",
        5,
        minimum=2,
        maximum=50,
    )
    folds: int = declare.option("Folds", "Each holds out some blocks.", 5, minimum=2, maximum=25)
    buffer: float | None = declare.option(
        "Buffer",
        "The gap between training and test cells. By default, a twentieth of a block.",
        None,
        unit="m",
        minimum=0,
    )


class SampleSource(SamplingParameters, FactorChoice, InventoryParameters):
    table: Path | None = declare.table(
        "Sample table",
        "Ready samples with coordinates, a label and a numeric column for each factor, in place "
        "of the DEM and the inventory.",
        None,
    )
    x_column: str | None = declare.column("X column", "Longitude or easting.", None, of="table")
    y_column: str | None = declare.column("Y column", "Latitude or northing.", None, of="table")


class MapOutputs(declare.Reported):
    output: Path = declare.raster_output(
        "Susceptibility",
        "Band 1 is the score from 0 to 1, band 2 its class from 1 to 5, and band 3 is 1 where the "
        "terrain is unlike the training data.",
    )
    classes_output: Path | None = declare.raster_output(
        "Susceptibility classes", "The five classes as a layer of their own.", None, advanced=True
    )
    unfamiliar_output: Path | None = declare.raster_output(
        "Unfamiliar terrain", "The cells outside the model's area of applicability.", None
    )
