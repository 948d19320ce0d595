"""The parameters that the susceptibility tools share, and what they stand for."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from pydantic import field_validator

from floodxai.io.grid import Grid
from floodxai.io.outputs import TableOutput
from floodxai.io.tiles import tile_files
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device, Input
from floodxai.susceptibility import sampling
from floodxai.susceptibility.card import TrainingSettings
from floodxai.susceptibility.inventory import Inventory, read_inventory, water_labels
from floodxai.susceptibility.labels import Labelling
from floodxai.susceptibility.map_raster import HATCHING, DrawnMap, draw_maps
from floodxai.susceptibility.mapping import TrainedMap
from floodxai.susceptibility.model import SusceptibilityModel
from floodxai.susceptibility.provenance import Reading, Role
from floodxai.susceptibility.sampling import Samples
from floodxai.susceptibility.stack import FactorChoice, FactorSources, Stack, open_stack
from floodxai.susceptibility.study_area import StudyArea
from floodxai.terrain import options
from floodxai.terrain.options import ElevationUnit

SAMPLE_INPUTS = {"dem": ["factor_stack", "table"], "inventory": ["table"]}
INVENTORY_INPUTS = ("inventory", "surveyed_area", *(field.name for field in fields(Labelling)))


class ModelParameter(declare.Parameters):
    trained_model: Input = declare.trained_model("map-susceptibility or compare-learners")


class _Area(declare.Parameters):
    dem: list[Path] = options.dem_tiles([])


class FactorParameters(_Area):
    study_area: Input | None = declare.vector(
        "Study area",
        "The land to map. Factors still come from the whole DEM, so give a wider one.",
        None,
        geometry=["polygon"],
    )
    rivers: Input | None = options.rivers()
    extra_factors: list[Path] = declare.raster(
        "Extra factors",
        "Continuous rasters such as rainfall, temperature, snow water equivalent or NDVI, in any "
        "CRS and resolution. A factor takes its file's name.",
        [],
    )
    class_factors: list[Path] = declare.raster(
        "Class factors", "Rasters of class codes, such as soil group, lithology or land use.", []
    )
    vector_factors: list[Input] = declare.vector(
        "Factors from layers",
        "Polygons give a factor of classes, and lines or points the distance to them. A factor "
        "takes its layer's name.",
        [],
    )
    class_columns: list[str] = declare.option(
        "Class columns",
        "The columns of those polygons that hold the classes, if they have several. Write none "
        "for just inside and outside.",
        [],
    )
    factor_stack: Path | None = declare.raster(
        "Factor stack",
        "A ready raster with a band for each factor, in place of the DEM.",
        None,
        advanced=True,
    )
    inflows: Input | None = options.inflows()
    inflow_area_column: str = options.inflow_area_column()
    elevation_unit: ElevationUnit = options.elevation_unit()
    work_folder: str | None = declare.work_folder()

    def factor_sources(self) -> FactorSources:
        return FactorSources(**{f.name: getattr(self, f.name) for f in fields(FactorSources)})


class ChoiceParameters(FactorParameters):
    """For the tools that choose factors; the others take them from a model."""

    factors: list[str] = declare.option(
        "Factors",
        "Use only these. By default, all but absolute elevation and five near copies.",
        [],
    )
    screening: Input | None = declare.table(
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

    def factor_choice(self, paper: bool = False) -> FactorChoice:
        recommended = _recommended(self.screening) if self.screening else []
        return FactorChoice([*self.factors, *recommended], self.class_names, paper)


class InventoryParameters(_Area):
    inventory: Input | None = declare.layer(
        "Flood inventory", "Past floods, as points, polygons or a raster.", None
    )
    surveyed_area: Input | None = declare.vector(
        "Surveyed area",
        "Where floods would have been recorded. Dry cells are drawn only inside it.",
        None,
        geometry=["polygon"],
        needs="inventory",
    )
    permanent_water: Input | None = declare.layer(
        "Permanent water",
        "Rivers and lakes, as polygons or a raster that is not 0 on water. They are class 0, "
        "neither flooded nor dry.",
        None,
    )
    flood_values: list[str] = declare.option(
        "Flood values", "The codes or words for flooded. By default, 1 or yes.", []
    )
    dry_values: list[str] = declare.option(
        "Dry values", "The codes or words for dry. By default, 0 or no.", []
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

    def labelling(self) -> Labelling:
        return Labelling(self.flood_values, self.dry_values, self.label_column, self.all_flooded)

    def read_inventory(
        self, grid: Grid, type_column: str | None = None, study: StudyArea | None = None
    ) -> Inventory:
        if self.inventory is None:
            raise InputError("Give a flood inventory.")
        return read_inventory(
            self.inventory,
            grid,
            self.labelling(),
            surveyed_area=self.surveyed_area,
            permanent_water=self.permanent_water,
            type_column=type_column,
            study=study,
        )

    def map_labels(self, sources: FactorSources, inventory: Inventory | None) -> np.ndarray | None:
        """What is known of the cells: floods and water, water alone, or nothing."""
        if inventory:
            return inventory.labels
        if self.permanent_water:
            return water_labels(self.permanent_water, sources.grid(), sources.study)
        return None


class TransferParameters(ModelParameter):
    same_landscape: bool = declare.option(
        "Same landscape",
        "Trust what a blend has learnt even far from its training area, where terrain alone "
        "otherwise decides.",
        False,
    )

    def model_for(self, grid: Grid) -> SusceptibilityModel:
        model = SusceptibilityModel.load(self.trained_model)
        return model if self.same_landscape else model.in_area(grid)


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

    class_breaks: Literal["auto", "floods", "natural"] = declare.option(
        "Class breaks",
        "Floods: the classes from the top down hold at least 50, 75, 95 and 99% of held-out "
        "floods. Natural: the natural breaks of the scores. Auto is floods, "
        "but for the paper preset.",
        "auto",
    )

    @property
    def has_natural_breaks(self) -> bool:
        is_papers = self.class_breaks == "auto" and self.preset == "paper"
        return is_papers or self.class_breaks == "natural"

    def training(self) -> TrainingSettings:
        return TrainingSettings(**self.model_dump(include=set(TrainingSettings.model_fields)))


class SampleSource(SamplingParameters, ChoiceParameters, InventoryParameters):
    table: Input | None = declare.table(
        "Sample table",
        "Ready samples with coordinates, a label and a numeric column for each factor, in place "
        "of the DEM and the inventory.",
        None,
    )
    x_column: str | None = declare.column("X column", "Longitude or easting.", None, of="table")
    y_column: str | None = declare.column("Y column", "Latitude or northing.", None, of="table")

    def read_samples(self, paper: bool = False) -> tuple[Samples, Samples]:
        """The labelled samples, and samples of the whole area."""
        has_rasters = self.dem or self.factor_stack
        if bool(self.table) == bool(self.inventory) or (self.table and has_rasters):
            raise InputError("Give either a DEM with a flood inventory, or a sample table.")
        choice = self.factor_choice(paper)
        if self.table:
            samples = sampling.read_samples(
                self.table,
                self.labelling(),
                choice,
                x_column=self.x_column,
                y_column=self.y_column,
                seed=self.seed,
            )
            return sampling.with_ranges(samples), samples
        sources = self.factor_sources()
        inventory = self.read_inventory(sources.grid(), study=sources.study)
        stack = open_stack(sources, choice.pick, self.river_area)
        with feedback.step("Drawing samples", 1, 1):
            complete = sampling.complete_cells(stack)
            samples = sampling.draw_samples(
                stack,
                complete,
                inventory.labels,
                self.samples,
                self.seed,
                presence_only=inventory.presence_only,
            )
            return sampling.with_ranges(samples), sampling.draw_area(stack, complete, self.seed)


class MapOutputs(declare.Reported):
    output: Path = declare.raster_output(
        "Susceptibility",
        "Band 1 is the score from 0 to 1, band 2 its class from 1 to 5 or 0 on permanent water, "
        "band 3 is 1 where the terrain is unlike the training data, and band 4 is the score's "
        "standard deviation across the folds.",
    )
    classes_output: Path | None = declare.raster_output(
        "Susceptibility classes",
        "The five classes as a layer of their own.",
        None,
        advanced=True,
        unticked=True,
    )
    unfamiliar_output: Path | None = declare.raster_output(
        "Unfamiliar cells",
        "The cells outside the model's area of applicability.",
        None,
        advanced=True,
        unticked=True,
    )
    hatching_output: Path | None = declare.table_output(
        "Unfamiliar land", "Land unlike the training data, as polygons that QGIS hatches.", None
    )

    def draw_maps(
        self,
        maps: Sequence[TrainedMap],
        stack: Stack,
        labels: np.ndarray | None,
        new_area: bool = False,
        tested: bool = False,
    ) -> list[DrawnMap]:
        return draw_maps(
            maps,
            stack,
            self.output,
            class_output=self.classes_output,
            unfamiliar_output=self.unfamiliar_output,
            labels=labels,
            new_area=new_area,
            tested=tested,
        )


def with_inputs(model: SusceptibilityModel, p: declare.Parameters) -> SusceptibilityModel:
    """The model with a record of the files and settings that explaining will need again."""
    given = {role: getattr(p, role) for role in get_args(Role) if getattr(p, role)}
    files = {role: own if isinstance(own, list) else [own] for role, own in given.items()}
    files["dem"] = tile_files(files.get("dem", []))
    return model.made_from(files, Reading(**p.model_dump(include=set(Reading.model_fields))))


def hatching(drawn: DrawnMap) -> dict[str, TableOutput]:
    return {"hatching_output": TableOutput(drawn.unfamiliar_outlines, HATCHING)}


def type_maps(drawn: Sequence[DrawnMap]) -> dict[str, Any]:
    """The ``rasters`` and ``layers`` of a result that has a map for each type of flood."""
    return {
        "rasters": {f"type_{each.trained.details.flood_type}": each.path for each in drawn[1:]},
        "layers": {f"Susceptibility to {each.trained.title}": each.path for each in drawn[1:]},
    }


def _recommended(screening: Input) -> list[str]:
    from floodxai.io.tables import Column, read_table

    table = read_table(screening, {"factor": Column("text"), "recommended": Column("text")})
    kept = table["factor"][table["recommended"].str.lower().isin(["true", "1", "yes"])].tolist()
    if not kept:
        raise InputError(f"{screening.name} recommends no factor.")
    return kept
