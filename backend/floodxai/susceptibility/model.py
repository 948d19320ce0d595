"""A trained susceptibility model: what its file holds, and how it scores and explains new land."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from floodxai.explain import packages
from floodxai.explain.explanation import Explanation
from floodxai.io.frames import as_input, axes_of, is_array, raster_file, read_array, with_index_of
from floodxai.io.grid import Grid
from floodxai.io.staging import final_path, scratch_folder
from floodxai.learn.blend import Blend
from floodxai.learn.devices import pick_device
from floodxai.learn.learners import LEARNERS
from floodxai.learn.model import Model
from floodxai.learn.model_file import ModelFile
from floodxai.learn.network import Network
from floodxai.learn.trained_model import TrainedModel
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Device, Input
from floodxai.runtime.session import library_call
from floodxai.susceptibility import prior, provenance
from floodxai.susceptibility.applicability import refuse_other_units
from floodxai.susceptibility.arguments import (
    AREA_INPUTS,
    SEVERAL_RASTERS,
    as_source,
    choose_cells,
)
from floodxai.susceptibility.card import Place, SusceptibilityDetails
from floodxai.susceptibility.explaining import FactorExplainer
from floodxai.susceptibility.inventory import water_labels
from floodxai.susceptibility.map_raster import BANDS, draw_maps
from floodxai.susceptibility.mapping import (
    Scorer,
    TrainedMap,
    at_cells,
    factor_of_input,
)
from floodxai.susceptibility.sampling import complete_cells, draw_area, read_factor_values
from floodxai.susceptibility.stack import (
    FactorSources,
    Stack,
    open_stack,
    trained_factors,
)

CELL_RATIO_WARNED, CELL_RATIO_REFUSED = 2, 4
# The learner on the card of a model that learnt nothing, and how the uncertainties' names begin.
TERRAIN, UNCERTAINTY = "terrain", "uncertainty "


class SusceptibilityModel(TrainedModel[SusceptibilityDetails]):
    """Scores land from 0 to 1 by how prone it is to flooding, and says why.

    ``map_susceptibility`` and ``compare_learners`` train it.

    Source:
        Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on the Swin Transformer
        Deep Learning Method.

    Args:
        card: Its factors, and its scores on held-out blocks.
        details: Its class breaks and area of applicability, for all floods and for each type.
        weights: A fitted learner for each of those.

    Example:
        >>> import floodxai, pandas as pd
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> model = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).model
        >>> sites = pd.DataFrame({"hand_10km2": [0.5, 60], "slope": [1, 8]}, ["bank", "hill"])
        >>> model.predict(sites)["susceptibility"].idxmax()
        'bank'
        >>> model.predict(dem)["band"].values.tolist()
        ['susceptibility', 'class', 'unfamiliar', 'uncertainty']
        >>> model.explain(dem, cells=200).to_frame().shape
        (200, 3)
    """

    workflow = "susceptibility"
    details_type = SusceptibilityDetails
    # Where its file and its inputs lie on this computer. Neither is saved.
    _folder: Path | None = None
    _places: Mapping[str, Path] = {}

    @classmethod
    def _of(cls, file: ModelFile) -> Self:
        model = super()._of(file)
        model._folder = file.path.absolute().parent
        return model

    def save(self, path: str | PathLike[str]) -> None:
        """Write a ``.fxai`` file, with the way from it to those of its inputs that are near."""
        folder = final_path(Path(path).expanduser().absolute()).parent
        inputs = self.details.inputs.seen_from(folder, self._places)
        details = self.details.model_copy(update={"inputs": inputs})
        TrainedModel.save(SusceptibilityModel(self.card, details, self.weights), path)

    def made_from(
        self, files: Mapping[provenance.Role, Sequence[Input]], reading: provenance.Reading
    ) -> "SusceptibilityModel":
        """This model with a record of its inputs, by the names of their parameters."""
        described, places = provenance.describe(files)
        inputs = provenance.Provenance(files=described, reading=reading)
        details = self.details.model_copy(update={"inputs": inputs})
        model = SusceptibilityModel(self.card, details, self.weights)
        model._places = places
        return model

    def own_inputs(self, names: Sequence[str]) -> dict[str, Any]:
        """Those of the named files and settings that it was made with, found again unchanged."""
        stored = self.details.inputs
        if not stored.files:
            raise InputError(
                "This model holds no record of its inputs. Give the DEM or factor stack, any other "
                "factors, and for the jackknife the flood inventory."
            )
        found = {name: value for name, value in stored.reading if name in names}
        files = provenance.find_all(
            {name: own for name, own in stored.files.items() if name in names},
            self._folder,
            self._places,
        )
        several = (*SEVERAL_RASTERS, "vector_factors")
        return found | {name: own if name in several else own[0] for name, own in files.items()}

    def check(self) -> None:
        count, inputs = len(self.features), len(factor_of_input(self.features))
        widths = {model.width for model in self.weights.values()}
        if len(self.details.maps) != len(self._classifiers) or not count or widths != {inputs}:
            raise ValueError("its card and its weights disagree")
        for model, own in zip(self._classifiers, self.details.maps, strict=True):
            sizes = {len(row) for row in own.background} | {len(own.spreads)}
            is_known = self.card.learner in (*LEARNERS, TERRAIN) or model.kind == "estimator"
            fits = sizes == {count} and own.applicability.fits(count)
            if not (is_known and fits):
                raise ValueError("its card and its weights disagree")

    @property
    def _classifiers(self) -> list[Model]:
        return [model for name, model in self.weights.items() if not name.startswith(UNCERTAINTY)]

    def in_area(self, grid: Grid) -> "SusceptibilityModel":
        """This model, or if the grid is far from where a blend learnt, one led by its prior.

        Its classes are then those of terrain alone, and its folds say nothing of its uncertainty.
        """
        place, models = self.details.place, self._classifiers
        blends = [model for model in models if isinstance(model, Blend)]
        can_defer = len(blends) == len(models) and prior.has_prior(self.features)
        if not (can_defer and place and place.is_far_from(Place.of(grid))):
            return self
        feedback.warn(
            "This area is far from where the model was trained, and flood levels do not carry "
            f"between valleys. So terrain alone decides {1 - prior.SHARE_ELSEWHERE:.0%} of the "
            "score, and sets the classes. To trust what was learnt, give same_landscape."
        )
        maps = [own.model_copy(update={"breaks": prior.PRIOR_BREAKS}) for own in self.details.maps]
        weights = {str(i): prior.for_another_place(blend) for i, blend in enumerate(blends)}
        details = self.details.model_copy(update={"maps": maps, "place": None})
        return SusceptibilityModel(self.card, details, weights)

    @library_call()
    def predict(
        self,
        data: Any = None,
        *,
        permanent_water: Any = None,
        flood_type: str | None = None,
        same_landscape: bool = False,
        device: Device = "auto",
        **area: Any,
    ) -> Any:
        """The score, its class from 1 to 5, and 1 where the terrain is unlike the training data.

        A row or cell that lacks a factor gets NaN. The class has an example.

        Args:
            data: A table with a column for each factor, a DEM or a factor stack, as an object or
                a path. A raster is a DEM if its one band is not named after a factor.
            permanent_water: For a raster, the rivers and lakes, which get class 0 and no score.
            flood_type: One of the types that the model was trained on. By default, all floods.
            same_landscape: Trust what was learnt even on a raster far from the training area.
            device: Where a network runs.
            **area: ``dem`` or ``stack`` in place of ``data``, and as for ``apply_susceptibility``:
                ``extra_factors``, ``class_factors``, ``vector_factors``, ``class_columns``,
                ``study_area``, ``rivers``, ``inflows``, ``inflow_area_column`` and
                ``elevation_unit``. ``dem`` may be a list of tiles.

        Returns:
            ``susceptibility``, ``class``, ``unfamiliar`` and ``uncertainty``: for a table a frame
            with its index, and for a raster the bands of a DataArray.
        """
        with scratch_folder() as folder:
            source = as_source(data, area, self.features, folder)
            trained = self._for(source, same_landscape)._map_of(flood_type, device)
            if isinstance(source, FactorSources):
                stack, labels = self.open_stack(source), None
                if permanent_water is not None:
                    water = as_input(permanent_water, "permanent_water")
                    water = raster_file(water, folder) if is_array(permanent_water) else water
                    labels = water_labels(water, stack.grid, source.study)
                draw_maps([trained], stack, folder / "map.tif", labels=labels, new_area=True)
                return read_array(folder / "map.tif", axes_of([data, *area.values()]))
        if permanent_water is not None:
            raise InputError("permanent_water goes with a raster, not a table.")
        table = self._read_rows(source, trained)
        bands = _of_complete_rows(trained.bands_of_rows, table.to_numpy())
        return pd.DataFrame(bands, table.index, list(BANDS))

    @library_call()
    def explain(
        self,
        data: Any = None,
        *,
        cells: Any = 1000,
        seed: int = 0,
        explain_with: packages.Package = "floodxai",
        flood_type: str | None = None,
        same_landscape: bool = False,
        device: Device = "auto",
        **area: Any,
    ) -> Explanation:
        """Each factor's contribution to the score of a table's rows, or of cells of a raster.

        Cells are indexed by the x and y of their centres. The class has an example.

        Args:
            data: As for ``predict``. By default, the files that the model was made from.
            cells: For a raster, how many cells to draw evenly, or a layer of points to explain.
            seed: Of that draw.
            explain_with: ``shap`` or ``lime`` runs that published package.
            flood_type: As for ``predict``.
            same_landscape: As for ``predict``.
            device: As for ``predict``.
            **area: As for ``predict``.
        """
        if data is None and not area.keys() & {"dem", "stack", "factor_stack"}:
            area = self.own_inputs([name for name in AREA_INPUTS if name not in area]) | area
        with scratch_folder() as folder:
            source = as_source(data, area, self.features, folder)
            trained = self._for(source, same_landscape)._map_of(flood_type, device)
            scorer, background = trained.scorer, trained.background
            explainer_for = partial(FactorExplainer, scorer, background, explain_with)
            if isinstance(source, FactorSources):
                stack = self.open_stack(source)
                complete, surveyed = self.survey(stack)
                chosen, drawn = choose_cells(stack, complete, cells, seed)
                packages.check(explain_with, len(chosen.rows))
                explainer, x = explainer_for(surveyed), chosen.values()
                found = at_cells(chosen, trained.scorer.margin_cells, explainer.block).T
                centres = stack.grid.centres(chosen.rows, chosen.cols)
                index = pd.MultiIndex.from_arrays(centres, names=["x", "y"])
            else:
                table = self._read_rows(source, trained)
                x, index, drawn = table.to_numpy(), table.index, ""
                explainer = explainer_for(np.vstack([x, trained.background]))
                found = _of_complete_rows(explainer.rows, x)
        return Explanation(
            contributions=found[:, :-1],
            base=found[:, -1],
            scale=explainer.scale,
            values=x,
            method=explainer.method + drawn,
        ).named(self.features, index)

    def maps(self, device: Device = "cpu") -> list[TrainedMap]:
        """The map of all floods, and then that of each type, with any network on ``device``."""
        maps = []
        for index, model in enumerate(self._classifiers):
            own, uncertainty = self.details.maps[index], self.weights.get(f"{UNCERTAINTY}{index}")
            if isinstance(model, Network) and model.device != (wanted := pick_device(device)):
                model = deepcopy(model).to(wanted)
            maps.append(TrainedMap(Scorer(self.features, model), own, uncertainty))
        return maps

    def open_stack(self, sources: FactorSources) -> Stack:
        """The model's factors in an area, made as they were for training."""
        if not self.maps()[0].is_led_by_terrain:
            _check_cell_size(self.details.cell_size_m, sources.grid().cell_size_m)
        if sources.dem and bool(sources.rivers) != self.details.river_layer:
            was = "with" if self.details.river_layer else "without"
            feedback.warn(
                f"The model was trained {was} a river layer, unlike this run, so the height above "
                "and the distance to rivers may not mean the same."
            )
        if sources.dem and self.details.cell_size_m is None:
            raise InputError(
                "The model was trained on a table, whose factors may be defined unlike those "
                "derived from a DEM. Give a factor stack with bands named as the table's columns."
            )
        choose = partial(trained_factors, trained=self.features)
        return open_stack(sources, choose, self.details.river_area_km2)

    def survey(self, stack: Stack) -> tuple[np.ndarray, np.ndarray]:
        """Which cells have every factor, and an even sample of them, checked against training."""
        complete = complete_cells(stack)
        x = draw_area(stack, complete, seed=0).x
        self.maps()[0].check_area(x)
        return complete, x

    def _for(self, source: FactorSources | Input, same_landscape: bool) -> "SusceptibilityModel":
        if same_landscape or not isinstance(source, FactorSources):
            return self
        return self.in_area(source.grid())

    def _map_of(self, flood_type: str | None, device: Device) -> TrainedMap:
        maps = {each.details.flood_type: each for each in self.maps(device)}
        if (key := flood_type and flood_type.lower()) not in maps:
            types = ", ".join(filter(None, maps)) or "none"
            raise InputError(f"The model has no flood type {flood_type}. It has: {types}.")
        return maps[key]

    def _read_rows(self, source: Input, trained: TrainedMap) -> pd.DataFrame:
        if trained.scorer.margin_cells:
            raise InputError("This network sees a cell's neighbourhood, so it needs rasters.")
        table = read_factor_values(source, self.features)
        complete = table.dropna()
        if complete.empty:
            raise InputError(f"No row of {source.name} has a value for every factor.")
        if lacking := len(table) - len(complete):
            feedback.warn(f"{lacking:,} of {len(table):,} rows lack a factor, and so a score.")
        refuse_other_units(self.features, complete.to_numpy())
        return with_index_of(source, table)


def _of_complete_rows(function: Callable[[np.ndarray], np.ndarray], x: np.ndarray) -> np.ndarray:
    complete = ~np.isnan(x).any(axis=1)
    found = function(x[complete])
    result = np.full((len(x), found.shape[1]), np.nan, np.float32)
    result[complete] = found
    return result


def _check_cell_size(trained_m: float | None, here_m: float) -> None:
    if trained_m is None:
        return
    ratio = max(trained_m / here_m, here_m / trained_m)
    message = (
        f"The model was trained on cells of {trained_m:.3g} m, and these are {here_m:.3g} m. Slope "
        f"and the other local factors change with cell size; resample to about {trained_m:.3g} m."
    )
    if ratio > CELL_RATIO_REFUSED:
        raise InputError(message)
    if ratio > CELL_RATIO_WARNED:
        feedback.warn(message)
