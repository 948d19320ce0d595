"""Generated from the tools' declarations by `make manifest`."""

import datetime
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypeVar

import pandas as pd
import xarray as xr

from floodxai.learn.learners import Estimator
from floodxai.app.results import ToolResult as ToolResult
from floodxai.explain import Explanation as Explanation
from floodxai.explain import shap_values as shap_values
from floodxai.frequency import FrequencyModel as FrequencyModel
from floodxai.learn import SpatialBlocks as SpatialBlocks
from floodxai.learn import group_folds as group_folds
from floodxai.learn.trained_model import TrainedModel as TrainedModel
from floodxai.learn.trained_model import load_model as load_model
from floodxai.mechanisms import MechanismModel as MechanismModel
from floodxai.mechanisms import flood_season as flood_season
from floodxai.onset import OnsetModel as OnsetModel
from floodxai.onset import OnsetRule as OnsetRule
from floodxai.onset import onset_day as onset_day
from floodxai.peaks import PeakModel as PeakModel
from floodxai.roads import RoadModel as RoadModel
from floodxai.runtime.errors import FloodXAIError as FloodXAIError
from floodxai.runtime.errors import FloodXAIWarning as FloodXAIWarning
from floodxai.runtime.errors import InputError as InputError
from floodxai.series import Trend as Trend
from floodxai.series import mann_kendall as mann_kendall
from floodxai.series import regional_kendall as regional_kendall
from floodxai.series import sens_slope as sens_slope
from floodxai.susceptibility import SusceptibilityModel as SusceptibilityModel
from floodxai.susceptibility import gi_star as gi_star
from floodxai.terrain import conditioning_factors as conditioning_factors

__version__: str

_Item = TypeVar("_Item")
_OneOrMore: TypeAlias = _Item | Sequence[_Item]
_Path: TypeAlias = str | PathLike[str]
_Table: TypeAlias = _Path | pd.DataFrame
_Raster: TypeAlias = _Path | xr.DataArray | xr.Dataset

def sample_data(
    *,
    workflows: _OneOrMore[Literal['susceptibility', 'roads', 'mechanisms', 'peaks', 'onset']] | None = ...,
    seed: int | None = 0,
    output: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Writes simulated inputs for every workflow.

    Nothing in them was measured, and they describe no real place. README.txt lists the files.

    Args:
        workflows: Only these. By default, all. Choices: susceptibility, roads, mechanisms, peaks,
            onset.
        seed: The same seed gives the same result on the CPU.
        output: Gets a folder for each workflow.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``.

    Source:
        The simulators in floodxai.samples.

    Example:
        >>> import floodxai, os
        >>> result = floodxai.sample_data(workflows="onset")
        >>> "series.csv" in os.listdir(f"{result.output}/onset")
        True
    """

def doctor(
    *,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Loads every library, and lists their versions and the devices that networks can use.

    A library that only one learner needs costs only that learner if it does not load.

    Args:
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``.

    Source:
        The installed libraries themselves.

    Example:
        >>> import floodxai
        >>> "cpu" in floodxai.doctor().devices
        True
    """

def terrain_factors(
    *,
    dem: _OneOrMore[_Raster],
    rivers: _Table | None = None,
    inflows: _Table | None = None,
    factors: _OneOrMore[Literal['elevation', 'slope', 'aspect', 'curvature', 'convergence', 'tpi', 'tri', 'spi', 'sti', 'twi', 'river_distance', 'hand', 'depth_to_water', 'hand_0_1km2', 'distance_0_1km2', 'hand_10km2', 'distance_10km2', 'hand_100km2', 'distance_100km2', 'above_main_river', 'above_mean_300m', 'above_lowest_300m', 'above_mean_1000m', 'above_lowest_1000m', 'above_mean_3000m', 'above_lowest_3000m', 'above_mean_10000m', 'above_lowest_10000m', 'pond_depth', 'flood_index', 'above_river_level', 'main_river_distance', 'main_river_rise', 'relief_300m', 'incision_300m', 'relief_1000m', 'incision_1000m', 'relief_3000m', 'incision_3000m', 'relief_10000m', 'incision_10000m', 'below_highest_100m', 'below_highest_300m', 'below_highest_1000m', 'below_highest_3000m', 'flood_index_mean_30m', 'flood_index_highest_30m', 'flood_index_mean_100m', 'flood_index_highest_100m', 'flood_index_mean_300m', 'flood_index_highest_300m', 'flood_index_mean_1000m', 'flood_index_highest_1000m']] | None = ...,
    river_area: float | None = 1.0,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    jobs: int | None = None,
    output: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Derives flood conditioning factors from a DEM.

    Slope, aspect, curvature, convergence, TPI, TRI, SPI, STI, TWI and depth to water; height above
    and distance to drainage at several stream sizes; and relative elevation at several scales.

    Args:
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        factors: Only these factors. By default, all. Choices: elevation, slope, aspect, curvature,
            convergence, tpi, tri, spi, sti, twi, river_distance, hand, depth_to_water, hand_0_1km2,
            distance_0_1km2, hand_10km2, distance_10km2, hand_100km2, distance_100km2,
            above_main_river, above_mean_300m, above_lowest_300m, above_mean_1000m,
            above_lowest_1000m, above_mean_3000m, above_lowest_3000m, above_mean_10000m,
            above_lowest_10000m, pond_depth, flood_index, above_river_level, main_river_distance,
            main_river_rise, relief_300m, incision_300m, relief_1000m, incision_1000m, relief_3000m,
            incision_3000m, relief_10000m, incision_10000m, below_highest_100m, below_highest_300m,
            below_highest_1000m, below_highest_3000m, flood_index_mean_30m, flood_index_highest_30m,
            flood_index_mean_100m, flood_index_highest_100m, flood_index_mean_300m,
            flood_index_highest_300m, flood_index_mean_1000m, flood_index_highest_1000m.
        river_area: The catchment at which a stream counts as a river. In km².
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        jobs: How many cores to use. By default, all.
        output: One named band for each factor.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``raster``.

    Source:
        Horn (1981, doi:10.1109/PROC.1981.11918) for slope and aspect, Beven and Kirkby (1979,
        doi:10.1080/02626667909491834) for TWI, and Rennó et al. (2008,
        doi:10.1016/j.rse.2008.03.018) for height above drainage.

    Example:
        >>> import floodxai
        >>> dem = "sample/susceptibility/dem.tif"
        >>> floodxai.terrain_factors(dem=dem, factors=["slope", "hand"]).raster.shape
        (2, 400, 400)
    """

def apply_susceptibility(
    *,
    trained_model: _Path | TrainedModel[Any],
    dem: _OneOrMore[_Raster] | None = ...,
    extra_factors: _OneOrMore[_Raster] | None = ...,
    permanent_water: _Table | _Raster | None = None,
    study_area: _Table | None = None,
    inventory: _Table | _Raster | None = None,
    flood_values: _OneOrMore[str] | None = ...,
    same_landscape: bool | None = False,
    rivers: _Table | None = None,
    class_factors: _OneOrMore[_Raster] | None = ...,
    vector_factors: _OneOrMore[_Table] | None = ...,
    class_columns: _OneOrMore[str] | None = ...,
    factor_stack: _Raster | None = None,
    inflows: _Table | None = None,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    work_folder: _Path | None = None,
    surveyed_area: _Table | None = None,
    dry_values: _OneOrMore[str] | None = ...,
    label_column: str | None = None,
    all_flooded: bool | None = False,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] | None = 'auto',
    jobs: int | None = None,
    scheduler: str | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    classes_output: _Path | None = None,
    unfamiliar_output: _Path | None = None,
    hatching_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Maps another area with a trained susceptibility model.

    The model keeps its class breaks, and marks terrain unlike any that it has seen. Far from its
    training area, a blend gives way to terrain alone. Give extra factors under the file names that
    it was trained with. An inventory is optional: it measures how well the model does here.

    Args:
        trained_model: A model file from map-susceptibility or compare-learners. A path or the
            model.
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        extra_factors: Continuous rasters such as rainfall, temperature, snow water equivalent or
            NDVI, in any CRS and resolution. A factor takes its file's name. A path or a DataArray.
        permanent_water: Rivers and lakes, as polygons or a raster that is not 0 on water. They are
            class 0, neither flooded nor dry. A path, a GeoDataFrame or a DataArray.
        study_area: The land to map. Factors still come from the whole DEM, so give a wider one. A
            path or a GeoDataFrame.
        inventory: Past floods, as points, polygons or a raster. A path, a GeoDataFrame or a
            DataArray.
        flood_values: The codes or words for flooded. By default, 1 or yes.
        same_landscape: Trust what a blend has learnt even far from its training area, where terrain
            alone otherwise decides.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        class_factors: Rasters of class codes, such as soil group, lithology or land use. A path or
            a DataArray.
        vector_factors: Polygons give a factor of classes, and lines or points the distance to them.
            A factor takes its layer's name. A path or a GeoDataFrame.
        class_columns: The columns of those polygons that hold the classes, if they have several.
            Write none for just inside and outside.
        factor_stack: A ready raster with a band for each factor, in place of the DEM. A path or a
            DataArray.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        surveyed_area: Where floods would have been recorded. Dry cells are drawn only inside it. A
            path or a GeoDataFrame.
        dry_values: The codes or words for dry. By default, 0 or no.
        label_column: The column of those codes, if the features are both flooded and dry.
        all_flooded: No column of the inventory marks dry places.
        device: Where networks run: auto takes CUDA, then MPS, then the CPU. Choices: auto, cpu,
            cuda, mps.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        no_report: Do not write the report.
        output: Band 1 is the score from 0 to 1, band 2 its class from 1 to 5 or 0 on permanent
            water, band 3 is 1 where the terrain is unlike the training data, and band 4 is the
            score's standard deviation across the folds.
        classes_output: The five classes as a layer of their own.
        unfamiliar_output: The cells outside the model's area of applicability.
        hatching_output: Land unlike the training data, as polygons that QGIS hatches.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["hatching"]``, ``raster``, ``rasters["classes"]``,
        ``rasters["unfamiliar"]``, ``unfamiliar_share``, ``auc``.

    Source:
        Unfamiliar terrain is that outside the area of applicability of Meyer and Pebesma (2021,
        doi:10.1111/2041-210X.13650).

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> model = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).model
        >>> result = floodxai.apply_susceptibility(trained_model=model, dem=dem)
        >>> result.raster["band"].values.tolist()
        ['susceptibility', 'class', 'unfamiliar', 'uncertainty']
    """

def compare_learners(
    *,
    dem: _OneOrMore[_Raster] | None = ...,
    inventory: _Table | _Raster | None = None,
    flood_values: _OneOrMore[str] | None = ...,
    surveyed_area: _Table | None = None,
    permanent_water: _Table | _Raster | None = None,
    extra_factors: _OneOrMore[_Raster] | None = ...,
    learners: _OneOrMore[Literal['blend', 'catboost', 'extra-trees', 'random-forest', 'xgboost', 'lightgbm', 'logistic-regression', 'mlp', 'svm', 'dnn', 'cnn', 'swin'] | Estimator] | None = ...,
    dry_values: _OneOrMore[str] | None = ...,
    label_column: str | None = None,
    all_flooded: bool | None = False,
    study_area: _Table | None = None,
    rivers: _Table | None = None,
    class_factors: _OneOrMore[_Raster] | None = ...,
    vector_factors: _OneOrMore[_Table] | None = ...,
    class_columns: _OneOrMore[str] | None = ...,
    factor_stack: _Raster | None = None,
    inflows: _Table | None = None,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    work_folder: _Path | None = None,
    factors: _OneOrMore[str] | None = ...,
    screening: _Table | None = None,
    class_names: _OneOrMore[str] | None = ...,
    river_area: float | None = 1.0,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] | None = 'auto',
    jobs: int | None = None,
    scheduler: str | None = None,
    samples: int | None = 20000,
    seed: int | None = 0,
    table: _Table | None = None,
    x_column: str | None = None,
    y_column: str | None = None,
    preset: Literal['default', 'paper'] | None = 'default',
    epochs: int | None = None,
    blocks: int | None = 5,
    folds: int | None = 5,
    buffer: float | None = None,
    class_breaks: Literal['auto', 'floods', 'natural'] | None = 'auto',
    trials: int | None = 0,
    no_report: bool | None = False,
    output: _Path | None = None,
    model_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[SusceptibilityModel]:
    """Tests several learners on the same spatial folds, and saves the winner as a model.

    Give a DEM with a flood inventory, or a ready table of samples with coordinates.

    Args:
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        inventory: Past floods, as points, polygons or a raster. A path, a GeoDataFrame or a
            DataArray.
        flood_values: The codes or words for flooded. By default, 1 or yes.
        surveyed_area: Where floods would have been recorded. Dry cells are drawn only inside it. A
            path or a GeoDataFrame.
        permanent_water: Rivers and lakes, as polygons or a raster that is not 0 on water. They are
            class 0, neither flooded nor dry. A path, a GeoDataFrame or a DataArray.
        extra_factors: Continuous rasters such as rainfall, temperature, snow water equivalent or
            NDVI, in any CRS and resolution. A factor takes its file's name. A path or a DataArray.
        learners: The networks need the deep-learning extra, and cnn and swin need rasters. In
            Python it may be a scikit-learn estimator, which is validated but cannot be saved.
            Choices: blend, catboost, extra-trees, random-forest, xgboost, lightgbm, logistic-
            regression, mlp, svm, dnn, cnn, swin.
        dry_values: The codes or words for dry. By default, 0 or no.
        label_column: The column of those codes, if the features are both flooded and dry.
        all_flooded: No column of the inventory marks dry places.
        study_area: The land to map. Factors still come from the whole DEM, so give a wider one. A
            path or a GeoDataFrame.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        class_factors: Rasters of class codes, such as soil group, lithology or land use. A path or
            a DataArray.
        vector_factors: Polygons give a factor of classes, and lines or points the distance to them.
            A factor takes its layer's name. A path or a GeoDataFrame.
        class_columns: The columns of those polygons that hold the classes, if they have several.
            Write none for just inside and outside.
        factor_stack: A ready raster with a band for each factor, in place of the DEM. A path or a
            DataArray.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        factors: Use only these. By default, all but absolute elevation and five near copies.
        screening: Use the factors that this table from screen-factors recommends. A path or a
            DataFrame.
        class_names: Bands of the stack, or columns of the table, that hold class codes.
        river_area: The catchment at which a stream counts as a river. In km².
        device: Where networks run: auto takes CUDA, then MPS, then the CPU. Choices: auto, cpu,
            cuda, mps.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        samples: The most flooded cells, and the most dry cells, to draw.
        seed: The same seed gives the same result on the CPU.
        table: Ready samples with coordinates, a label and a numeric column for each factor, in
            place of the DEM and the inventory. A path or a DataFrame.
        x_column: Longitude or easting.
        y_column: Latitude or northing.
        preset: Paper takes the settings of the paper's Table 2. Choices: default, paper.
        epochs: The most that a network trains for. By default, the preset's.
        blocks: Validation cuts the area into this many blocks each way.
        folds: Each holds out some blocks.
        buffer: The gap between training and test cells. By default, a twentieth of a block. In m.
        class_breaks: Floods: the classes from the top down hold at least 50, 75, 95 and 99% of
            held-out floods. Natural: the natural breaks of the scores. Auto is floods, but for the
            paper preset. Choices: auto, floods, natural.
        trials: Settings to try for each learner inside each fold; each costs three fits. 0 is no
            tuning.
        no_report: Do not write the report.
        output: A row for each learner, the best first.
        model_output: The trained model, for later use.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``model``, ``auc``.

    Source:
        The learners are those of Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based
        on the Swin Transformer Deep Learning Method, and boosted trees.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> quick["learners"] = ["catboost", "svm"]
        >>> result = floodxai.compare_learners(dem=dem, inventory=floods, **quick)
        >>> sorted(result.table["learner"]), result.model.card.learner == result.winner
        (['catboost', 'svm'], True)
    """

def explain_susceptibility(
    *,
    trained_model: _Path | TrainedModel[Any],
    dem: _OneOrMore[_Raster] | None = ...,
    extra_factors: _OneOrMore[_Raster] | None = ...,
    permanent_water: _Table | _Raster | None = None,
    study_area: _Table | None = None,
    jackknife: bool | None = False,
    same_landscape: bool | None = False,
    rivers: _Table | None = None,
    class_factors: _OneOrMore[_Raster] | None = ...,
    vector_factors: _OneOrMore[_Table] | None = ...,
    class_columns: _OneOrMore[str] | None = ...,
    factor_stack: _Raster | None = None,
    inflows: _Table | None = None,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    work_folder: _Path | None = None,
    inventory: _Table | _Raster | None = None,
    surveyed_area: _Table | None = None,
    flood_values: _OneOrMore[str] | None = ...,
    dry_values: _OneOrMore[str] | None = ...,
    label_column: str | None = None,
    all_flooded: bool | None = False,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] | None = 'auto',
    jobs: int | None = None,
    scheduler: str | None = None,
    grouping: Literal['family', 'correlation', 'none'] | None = 'family',
    groups: _OneOrMore[str] | None = ...,
    group_bands: bool | None = False,
    step: int | None = None,
    explain_with: Literal['floodxai', 'shap', 'lime'] | None = 'floodxai',
    no_report: bool | None = False,
    output: _Path | None = None,
    dominant_output: _Path | None = None,
    jackknife_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Says for every cell which factors make it susceptible.

    Give the model alone for the area that it was made from, whose files it finds again, or with the
    rasters of any area. The paper's jackknife retrains it without each cause in turn.

    Args:
        trained_model: A model file from map-susceptibility or compare-learners. A path or the
            model.
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        extra_factors: Continuous rasters such as rainfall, temperature, snow water equivalent or
            NDVI, in any CRS and resolution. A factor takes its file's name. A path or a DataArray.
        permanent_water: Rivers and lakes, as polygons or a raster that is not 0 on water. They are
            class 0, neither flooded nor dry. A path, a GeoDataFrame or a DataArray.
        study_area: The land to map. Factors still come from the whole DEM, so give a wider one. A
            path or a GeoDataFrame.
        jackknife: Retrain without each cause in turn. Giving an inventory asks for this too.
        same_landscape: Trust what a blend has learnt even far from its training area, where terrain
            alone otherwise decides.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        class_factors: Rasters of class codes, such as soil group, lithology or land use. A path or
            a DataArray.
        vector_factors: Polygons give a factor of classes, and lines or points the distance to them.
            A factor takes its layer's name. A path or a GeoDataFrame.
        class_columns: The columns of those polygons that hold the classes, if they have several.
            Write none for just inside and outside.
        factor_stack: A ready raster with a band for each factor, in place of the DEM. A path or a
            DataArray.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        inventory: Past floods, as points, polygons or a raster. A path, a GeoDataFrame or a
            DataArray.
        surveyed_area: Where floods would have been recorded. Dry cells are drawn only inside it. A
            path or a GeoDataFrame.
        flood_values: The codes or words for flooded. By default, 1 or yes.
        dry_values: The codes or words for dry. By default, 0 or no.
        label_column: The column of those codes, if the features are both flooded and dry.
        all_flooded: No column of the inventory marks dry places.
        device: Where networks run: auto takes CUDA, then MPS, then the CPU. Choices: auto, cpu,
            cuda, mps.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        grouping: Which factors read as one cause in the dominant map, the jackknife and the report:
            those of one family, those with a rank correlation of 0.7 or more, or none. Choices:
            family, correlation, none.
        groups: Each written as Name=factor+factor.
        group_bands: Write a band a cause, not a factor.
        step: Explain every n-th cell each way. By default up to 2 million cells, from 10,000 to 1
            million for the learners that are slow to explain, and as many as shap or lime take.
        explain_with: floodxai is the fast way. shap and lime run that published package itself, so
            that you can cite it, on at most 5,000 rows or cells. lime needs the extra of its name.
            Choices: floodxai, shap, lime.
        no_report: Do not write the report.
        output: A band for each factor, and a last one with the base value.
        dominant_output: What raises the score most, from moderate susceptibility up. By default,
            beside the main output.
        jackknife_output: The AUC without each cause.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["jackknife"]``, ``raster``, ``rasters["dominant"]``.

    Source:
        Trees are explained as in Lundberg et al. (2020, doi:10.1038/s42256-019-0138-9). The
        jackknife is that of Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on
        the Swin Transformer Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> model = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).model
        >>> result = floodxai.explain_susceptibility(trained_model=model, step=4)
        >>> result.raster["band"].values.tolist(), result.rasters["dominant"].shape
        (['why_slope', 'why_hand_10km2', 'why_base'], (100, 100))
    """

def flood_exposure(
    *,
    susceptibility: _Raster,
    assets: _Table,
    population: _Table | _Raster | None = None,
    population_column: str | None = None,
    zones: _Table | None = None,
    zone_column: str | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    summary_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Gives each building, road or site its class, and counts assets, kilometres and people.

    An asset takes the highest class and score that it touches. Kilometres and people are split
    between the classes and zones that they lie in. What lies off the map is not assessed.

    Args:
        susceptibility: A susceptibility map, or its classes. A path or a DataArray.
        assets: Buildings, roads or sites: points, lines, polygons or a table with coordinates. A
            path or a DataFrame.
        population: A raster of people in each cell, or polygons or points with a count. A path, a
            GeoDataFrame or a DataArray.
        population_column: The count, if it has no usual name such as population.
        zones: Wards or districts to count by. A path or a GeoDataFrame.
        zone_column: Zones of one name are counted together.
        no_report: Do not write the report.
        output: The assets with their class and score, and lines with km in each class.
        summary_output: Assets, kilometres and people. By default, beside the main output.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["summary"]``, ``exposed_assets``,
        ``exposed_km``, ``exposed_people``, ``assets_not_assessed``.

    Source:
        Lines and polygons are cut exactly at the edges of the map's cells, and people are shared
        out by area.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> mapped = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).raster
        >>> buildings = "sample/susceptibility/buildings.gpkg"
        >>> result = floodxai.flood_exposure(susceptibility=mapped, assets=buildings)
        >>> int(result.tables["summary"]["assets"].sum()), list(result.table)[-4:]
        (1500, ['class', 'class_name', 'score', 'assessed_share'])
    """

def flood_extent(
    *,
    before: _OneOrMore[_Raster],
    after: _OneOrMore[_Raster],
    index: Literal['ndwi', 'sdwi'] | None = 'ndwi',
    bands: _OneOrMore[int] | None = ...,
    stored_as: _OneOrMore[Literal['reflectance', 'sentinel-2-offset', 'landsat-level-1', 'landsat-level-2', 'decibels', 'power', 'amplitude', 'digital-numbers']] | None = ...,
    threshold: float | None = None,
    min_cells: int | None = 8,
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Outlines the water that appeared between two satellite images.

    Use it to check a recorded flood or to make an inventory. Mask clouds and their shadows as
    nodata first.

    Args:
        before: Green then near infrared, or VV then VH: two rasters, or one with both bands. A path
            or a DataArray.
        after: The same bands. Its grid is used. A path or a DataArray.
        index: NDWI for optical images, SDWI for Sentinel-1. Choices: ndwi, sdwi.
        bands: The two to use, if an image has more.
        stored_as: One choice for both images, or two for before and after. Reflectance may have any
            scale; sentinel-2-offset is baseline 04.00 or later, with its 1000 still in. By default,
            what the files state or their values show. Choices: reflectance, sentinel-2-offset,
            landsat-level-1, landsat-level-2, decibels, power, amplitude, digital-numbers.
        threshold: Water lies above this index. By default, Otsu's threshold.
        min_cells: Smaller ones are speckle. In cells.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: Polygons of new water, with their areas.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``flooded_km2``, ``threshold``.

    Source:
        NDWI is from McFeeters (1996, doi:10.1080/01431169608948714).

    Example:
        >>> import floodxai
        >>> image = "sample/susceptibility/{}_{}.tif".format
        >>> before = [image("green", "before"), image("nir", "before")]
        >>> after = [image("green", "after"), image("nir", "after")]
        >>> list(floodxai.flood_extent(before=before, after=after).table)
        ['geometry', 'area_km2']
    """

def map_susceptibility(
    *,
    dem: _OneOrMore[_Raster] | None = ...,
    inventory: _Table | _Raster | None = None,
    flood_values: _OneOrMore[str] | None = ...,
    surveyed_area: _Table | None = None,
    permanent_water: _Table | _Raster | None = None,
    study_area: _Table | None = None,
    extra_factors: _OneOrMore[_Raster] | None = ...,
    dry_values: _OneOrMore[str] | None = ...,
    label_column: str | None = None,
    all_flooded: bool | None = False,
    rivers: _Table | None = None,
    class_factors: _OneOrMore[_Raster] | None = ...,
    vector_factors: _OneOrMore[_Table] | None = ...,
    class_columns: _OneOrMore[str] | None = ...,
    factor_stack: _Raster | None = None,
    inflows: _Table | None = None,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    work_folder: _Path | None = None,
    factors: _OneOrMore[str] | None = ...,
    screening: _Table | None = None,
    class_names: _OneOrMore[str] | None = ...,
    river_area: float | None = 1.0,
    type_column: str | None = None,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] | None = 'auto',
    jobs: int | None = None,
    scheduler: str | None = None,
    samples: int | None = 20000,
    seed: int | None = 0,
    preset: Literal['default', 'paper'] | None = 'default',
    epochs: int | None = None,
    blocks: int | None = 5,
    folds: int | None = 5,
    buffer: float | None = None,
    class_breaks: Literal['auto', 'floods', 'natural'] | None = 'auto',
    learner: Literal['blend', 'catboost', 'extra-trees', 'random-forest', 'xgboost', 'lightgbm', 'logistic-regression', 'mlp', 'svm', 'dnn', 'cnn', 'swin'] | Estimator | None = 'blend',
    no_report: bool | None = False,
    output: _Path | None = None,
    classes_output: _Path | None = None,
    unfamiliar_output: _Path | None = None,
    hatching_output: _Path | None = None,
    model_output: _Path | None = None,
    samples_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[SusceptibilityModel]:
    """Maps which land is prone to flooding, from terrain and any past floods.

    Give a DEM, and a flood inventory if there is one. The map scores every cell from 0 to 1 on the
    DEM's grid, and the report says how well that score finds floods in blocks of land held out of
    training. With no inventory the map comes from terrain alone, and is not validated.

    Args:
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        inventory: Past floods, as points, polygons or a raster. Without any, terrain alone decides.
            A path, a GeoDataFrame or a DataArray.
        flood_values: The codes or words for flooded. By default, 1 or yes.
        surveyed_area: Where floods would have been recorded. Dry cells are drawn only inside it. A
            path or a GeoDataFrame.
        permanent_water: Rivers and lakes, as polygons or a raster that is not 0 on water. They are
            class 0, neither flooded nor dry. A path, a GeoDataFrame or a DataArray.
        study_area: The land to map. Factors still come from the whole DEM, so give a wider one. A
            path or a GeoDataFrame.
        extra_factors: Continuous rasters such as rainfall, temperature, snow water equivalent or
            NDVI, in any CRS and resolution. A factor takes its file's name. A path or a DataArray.
        dry_values: The codes or words for dry. By default, 0 or no.
        label_column: The column of those codes, if the features are both flooded and dry.
        all_flooded: No column of the inventory marks dry places.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        class_factors: Rasters of class codes, such as soil group, lithology or land use. A path or
            a DataArray.
        vector_factors: Polygons give a factor of classes, and lines or points the distance to them.
            A factor takes its layer's name. A path or a GeoDataFrame.
        class_columns: The columns of those polygons that hold the classes, if they have several.
            Write none for just inside and outside.
        factor_stack: A ready raster with a band for each factor, in place of the DEM. A path or a
            DataArray.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        factors: Use only these. By default, all but absolute elevation and five near copies.
        screening: Use the factors that this table from screen-factors recommends. A path or a
            DataFrame.
        class_names: Bands of the stack, or columns of the table, that hold class codes.
        river_area: The catchment at which a stream counts as a river. In km².
        type_column: Each type in this column of the inventory gets its own map.
        device: Where networks run: auto takes CUDA, then MPS, then the CPU. Choices: auto, cpu,
            cuda, mps.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        samples: The most flooded cells, and the most dry cells, to draw.
        seed: The same seed gives the same result on the CPU.
        preset: Paper takes the settings of the paper's Table 2. Choices: default, paper.
        epochs: The most that a network trains for. By default, the preset's.
        blocks: Validation cuts the area into this many blocks each way.
        folds: Each holds out some blocks.
        buffer: The gap between training and test cells. By default, a twentieth of a block. In m.
        class_breaks: Floods: the classes from the top down hold at least 50, 75, 95 and 99% of
            held-out floods. Natural: the natural breaks of the scores. Auto is floods, but for the
            paper preset. Choices: auto, floods, natural.
        learner: Blend corrects the map of terrain alone, as far as the floods allow. The networks
            (dnn, cnn, swin) need the deep-learning extra. In Python it may be a scikit-learn
            estimator, which is validated but cannot be saved. Choices: blend, catboost, extra-
            trees, random-forest, xgboost, lightgbm, logistic-regression, mlp, svm, dnn, cnn, swin.
        no_report: Do not write the report.
        output: Band 1 is the score from 0 to 1, band 2 its class from 1 to 5 or 0 on permanent
            water, band 3 is 1 where the terrain is unlike the training data, and band 4 is the
            score's standard deviation across the folds.
        classes_output: The five classes as a layer of their own.
        unfamiliar_output: The cells outside the model's area of applicability.
        hatching_output: Land unlike the training data, as polygons that QGIS hatches.
        model_output: The trained model, for later use.
        samples_output: The cells that were learnt from, with their factors, folds and held-out
            scores.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["hatching"]``, ``tables["samples"]``, ``raster``,
        ``rasters["classes"]``, ``rasters["unfamiliar"]``, ``model``, ``auc``, ``baseline_auc``,
        ``unfamiliar_share``.

    Source:
        Snowmelt Flood Susceptibility Assessment in Kunlun Mountains Based on the Swin Transformer
        Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> result = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick)
        >>> result.auc > 0.8, result.raster.sel(band="class").shape, result.model
        (True, (400, 400), <SusceptibilityModel: blend on 2 features>)
    """

def screen_factors(
    *,
    dem: _OneOrMore[_Raster] | None = ...,
    inventory: _Table | _Raster | None = None,
    flood_values: _OneOrMore[str] | None = ...,
    surveyed_area: _Table | None = None,
    permanent_water: _Table | _Raster | None = None,
    extra_factors: _OneOrMore[_Raster] | None = ...,
    class_factors: _OneOrMore[_Raster] | None = ...,
    dry_values: _OneOrMore[str] | None = ...,
    label_column: str | None = None,
    all_flooded: bool | None = False,
    study_area: _Table | None = None,
    rivers: _Table | None = None,
    vector_factors: _OneOrMore[_Table] | None = ...,
    class_columns: _OneOrMore[str] | None = ...,
    factor_stack: _Raster | None = None,
    inflows: _Table | None = None,
    inflow_area_column: str | None = 'area_km2',
    elevation_unit: str | None = 'auto',
    work_folder: _Path | None = None,
    factors: _OneOrMore[str] | None = ...,
    screening: _Table | None = None,
    class_names: _OneOrMore[str] | None = ...,
    river_area: float | None = 1.0,
    samples: int | None = 20000,
    seed: int | None = 0,
    table: _Table | None = None,
    x_column: str | None = None,
    y_column: str | None = None,
    vif_limit: float | None = 9.0,
    neighbours: int | None = 10,
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Finds factors that repeat each other or say little about floods, and recommends a set.

    It gives each factor's variance inflation (VIF), its ReliefF weight and its rank correlations.

    Args:
        dem: Ground elevation, in any CRS: one raster, or tiles as files, a folder or a wildcard.
            Outputs take the grid of the finest. A path or a DataArray.
        inventory: Past floods, as points, polygons or a raster. A path, a GeoDataFrame or a
            DataArray.
        flood_values: The codes or words for flooded. By default, 1 or yes.
        surveyed_area: Where floods would have been recorded. Dry cells are drawn only inside it. A
            path or a GeoDataFrame.
        permanent_water: Rivers and lakes, as polygons or a raster that is not 0 on water. They are
            class 0, neither flooded nor dry. A path, a GeoDataFrame or a DataArray.
        extra_factors: Continuous rasters such as rainfall, temperature, snow water equivalent or
            NDVI, in any CRS and resolution. A factor takes its file's name. A path or a DataArray.
        class_factors: Rasters of class codes, such as soil group, lithology or land use. A path or
            a DataArray.
        dry_values: The codes or words for dry. By default, 0 or no.
        label_column: The column of those codes, if the features are both flooded and dry.
        all_flooded: No column of the inventory marks dry places.
        study_area: The land to map. Factors still come from the whole DEM, so give a wider one. A
            path or a GeoDataFrame.
        rivers: River lines or polygons. Without them, rivers come from flow accumulation. A path or
            a GeoDataFrame.
        vector_factors: Polygons give a factor of classes, and lines or points the distance to them.
            A factor takes its layer's name. A path or a GeoDataFrame.
        class_columns: The columns of those polygons that hold the classes, if they have several.
            Write none for just inside and outside.
        factor_stack: A ready raster with a band for each factor, in place of the DEM. A path or a
            DataArray.
        inflows: Points where rivers enter the DEM, with the catchment area that each brings, or 0
            where none enters. A run's layer of entering rivers will do, once its areas are typed
            in. A path or a GeoDataFrame.
        inflow_area_column: The area in km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        factors: Use only these. By default, all but absolute elevation and five near copies.
        screening: Use the factors that this table from screen-factors recommends. A path or a
            DataFrame.
        class_names: Bands of the stack, or columns of the table, that hold class codes.
        river_area: The catchment at which a stream counts as a river. In km².
        samples: The most flooded cells, and the most dry cells, to draw.
        seed: The same seed gives the same result on the CPU.
        table: Ready samples with coordinates, a label and a numeric column for each factor, in
            place of the DEM and the inventory. A path or a DataFrame.
        x_column: Longitude or easting.
        y_column: Latitude or northing.
        vif_limit: A higher VIF is flagged.
        neighbours: How many of each class a sample is compared with.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: A row for each factor. The mapping tool accepts it as its screening.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``.

    Source:
        The screening by VIF and ReliefF follows Snowmelt Flood Susceptibility Assessment in Kunlun
        Mountains Based on the Swin Transformer Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> floodxai.screen_factors(dem=dem, inventory=floods, **quick).table["factor"].tolist()
        ['hand_10km2', 'slope']
    """

def susceptibility_hotspots(
    *,
    susceptibility: _Raster,
    zones: _Table,
    neighbours: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Finds clusters of zones with high or low susceptibility, by Getis-Ord Gi*.

    Significance is corrected for testing many zones at once, by the false discovery rate.

    Args:
        susceptibility: A map; its first band is used. A path or a DataArray.
        zones: Districts, townships or a grid. A path or a GeoDataFrame.
        neighbours: Use this many nearest zones. By default, the zones that touch.
        no_report: Do not write the report.
        output: The zones with their mean score, share scored, Gi* z-score, p, corrected p and
            class.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``hot_spots``, ``cold_spots``.

    Source:
        Ord and Getis (1995, doi:10.1111/j.1538-4632.1995.tb00912.x).

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> mapped = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).raster
        >>> zones = "sample/susceptibility/districts.gpkg"
        >>> list(floodxai.susceptibility_hotspots(susceptibility=mapped, zones=zones).table)[-5:]
        ['gi_z', 'gi_p', 'gi_q', 'gi_bin', 'hotspot']
    """

def attribute_roads(
    *,
    trained_model: _Path | TrainedModel[Any],
    table: _Table,
    event: _OneOrMore[str] | None = ...,
    explainer: Literal['shap', 'lime'] | None = 'shap',
    explain_with: Literal['floodxai', 'shap', 'lime'] | None = 'floodxai',
    compare: bool | None = False,
    segments: _Table | None = None,
    threshold: float | None = None,
    seed: int | None = 0,
    jobs: int | None = None,
    segment_column: str | None = 'segment',
    event_column: str | None = 'event',
    depth_column: str | None = 'depth',
    max_1hr_column: str | None = 'Max_1HR',
    max_1hr_2_column: str | None = 'Max_1HR_2',
    max_1hr_72_column: str | None = 'Max_1HR_72',
    rh_count_column: str | None = 'RH_Count',
    max_1td_column: str | None = 'Max_1TD',
    td_count_column: str | None = 'TD_Count',
    ev_column: str | None = 'EV',
    dtw_column: str | None = 'DTW',
    twi_column: str | None = 'TWI',
    no_report: bool | None = False,
    output: _Path | None = None,
    streets_output: _Path | None = None,
    outcomes_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Predicts which road segments flood, and whether rain or tide is the driver.

    The driver is the one that floods the road alone, or else the one that contributes more. A flood
    is compound if the model predicts none without the rain, and none with a calm tide. A road that
    the sea covers by a clear margin is flooded whatever the model says, and one that nothing
    vouches for in record rain or tide is unknown. Segments with a missing factor, such as bridges,
    are marked as not assessed.

    Args:
        trained_model: A model file from train-road-model. A path or the model.
        table: From road-events: a forecast, or past events. A path or a DataFrame.
        event: Only these. By default, all.
        explainer: SHAP names the driver more reliably than LIME. Choices: shap, lime.
        explain_with: floodxai is the fast way. shap and lime run that published package itself, so
            that you can cite it, on at most 5,000 rows or cells. lime needs the extra of its name.
            Choices: floodxai, shap, lime.
        compare: Add the other's driver, and map both in the report.
        segments: Gives lines and street names to a table without them. A path or a DataFrame.
        threshold: The probability from which a segment is flooded. By default, the model's.
        seed: The same seed gives the same result on the CPU.
        jobs: How many cores to use. By default, all.
        segment_column: The segment's id.
        event_column: The event's name.
        depth_column: The greatest depth of water, in metres.
        max_1hr_column: Peak hourly rain, in mm.
        max_1hr_2_column: Rain in the 2 hours before.
        max_1hr_72_column: Rain in the 72 hours before.
        rh_count_column: Hours of rain.
        max_1td_column: Peak tide, in metres.
        td_count_column: Hours of high tide.
        ev_column: Elevation, in metres.
        dtw_column: Depth to water, in centimetres.
        twi_column: Topographic wetness index.
        no_report: Do not write the report.
        output: Each segment's flooding and its driver.
        streets_output: Each event's flooded streets, the worst first.
        outcomes_output: TP, FP, TN or FN, if the table has labels.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["streets"]``, ``tables["outcomes"]``,
        ``flooded``, ``flooded_km``, ``rain_km``, ``tide_km``.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> past = "sample/roads/road_events.csv"
        >>> model = floodxai.train_road_model(table=past, folds=2).model
        >>> tonight = floodxai.road_events(
        ...     segments="sample/roads/segments.gpkg",
        ...     rain="sample/roads/forecast_rain.csv",
        ...     tide="sample/roads/forecast_tide.csv",
        ...     earlier_rain=0,
        ... ).table
        >>> found = floodxai.attribute_roads(trained_model=model, table=tonight)
        >>> found.rain_km > 0, found.tide_km > 0, list(found.tables)
        (True, True, ['output', 'streets'])
    """

def forecast_roads(
    *,
    roads: _Table,
    dem: _Raster,
    water: _Table | None = None,
    rain: _OneOrMore[_Table | _Raster] | None = ...,
    rain_total: float | None = None,
    tide: _OneOrMore[_Table | _Raster] | None = ...,
    tide_peak: float | None = None,
    rain_hours: float | None = 3.0,
    peak_time: str | None = None,
    drainage: float | None = 12.0,
    trained_model: _Path | TrainedModel[Any] | None = None,
    flood_depth: float | None = 0.3,
    dem_error: float | None = 0.1,
    class_column: str | None = None,
    sea_level: float | None = 0.0,
    highest_ground: float | None = None,
    elevation_unit: str | None = 'auto',
    jobs: int | None = None,
    time_zone: str | None = None,
    rain_unit: str | None = 'auto',
    tide_unit: str | None = 'auto',
    tide_offset: _OneOrMore[float] | None = ...,
    rain_scale: float | None = 1.0,
    sea_level_rise: float | None = 0.0,
    earlier_rain: float | None = None,
    rain_stamp: Literal['end', 'start'] | None = 'end',
    rain_totals: Literal['auto', 'step', 'running'] | None = 'auto',
    rain_per_tip: float | None = None,
    low_water: float | None = None,
    rain_time_zone: str | None = None,
    tide_time_zone: str | None = None,
    rain_column: str | None = None,
    tide_column: str | None = None,
    street_column: str | None = None,
    bridge_columns: _OneOrMore[str] | None = ...,
    bridge_values: _OneOrMore[str] | None = ...,
    length: float | None = 50.0,
    width: float | None = 7.2,
    no_report: bool | None = False,
    output: _Path | None = None,
    streets_output: _Path | None = None,
    depth_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Forecasts which streets close, when, how deep and why, with no training data.

    Rain, drainage and the moving sea are stepped through the DEM's hollows. Runs with rain alone
    and tide alone give the driver, and runs with other drainage and DEM error tell likely from
    possible. A large town is kept in your cache folder, so that the next night is quick.

    The report is a brief. In QGIS, the temporal controller plays the closures.

    Args:
        roads: Centre lines in any CRS, or OpenStreetMap's lines. A path or a GeoDataFrame.
        dem: Bare-earth elevation, in any CRS. A path or a DataArray.
        water: Where the tide sets the level. By default, ground below sea level, open to the edge.
            A path or a GeoDataFrame.
        rain: Times and rain at any step, for the whole town.
        rain_total: In place of a file. It falls over the hours of rain, 3 unless set. In mm.
        tide: Times and water levels at one place.
        tide_peak: In place of a file, in the DEM's datum. In m.
        rain_hours: How long the typed rain lasts. It is heaviest in the middle.
        peak_time: Such as 2027-01-04 22:00. By default the other file's peak; with no file, times
            are told in hours from the peak.
        drainage: What drains and soil take each hour from wherever rain falls or water stands. In
            mm/h.
        trained_model: From train-road-model, to correct the water balance. A path or the model.
        flood_depth: From this depth a road is flooded. In m.
        dem_error: Tells likely from possible. In m.
        class_column: By default, highway, fclass, road_class or class.
        sea_level: In the DEM's datum. Lower ground open to the edge is sea. In m.
        highest_ground: Higher cells, such as buildings, are left out. In m.
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        jobs: How many cores to use. By default, all.
        time_zone: Of the events, and of times that state none: UTC, UTC-5 or America/New_York.
            Needed only if the files' clocks differ.
        rain_unit: Any amount or rate, such as inch or mm/h. Auto takes the stated unit, else mm per
            step.
        tide_unit: Any length, such as foot or cm. Auto takes the stated unit, else metres.
        tide_offset: Added to the tide to reach the DEM's datum: one value, or one for each tide
            file. Needed, if only as 0, where a file states a datum that is not known to be the
            DEM's. In m.
        rain_scale: Multiplies all rain.
        sea_level_rise: Added to every tide level. In m.
        earlier_rain: What fell in the three days before a forecast's rain series starts. In mm.
        rain_stamp: Whether a reading's time is the end or the start of its step. Choices: end,
            start.
        rain_totals: Whether a value is the rain of its step, or a running total. Auto follows the
            header. Choices: auto, step, running.
        rain_per_tip: The size of the bucket, for a log that only counts or times its tips. In mm.
        low_water: The usual low water in the DEM's datum, to draw a curve between high waters
            alone. In m.
        rain_time_zone: If it differs from the time zone, and the file does not state it.
        tide_time_zone: If it differs from the time zone, and the file does not state it.
        rain_column: By default, rain, precipitation or the only numbers.
        tide_column: By default, observed levels before forecast or predicted ones.
        street_column: By default, street or name.
        bridge_columns: They mark roads that are not on the ground. By default, bridge and tunnel.
        bridge_values: By default, anything but empty, no, false, F or 0.
        length: Each road is cut into equal pieces as close to this as can be. In m.
        width: The width over which rasters are read, and areas are counted. In m.
        no_report: Do not write the report.
        output: A line for each segment.
        streets_output: The streets that may close, by name and class.
        depth_output: In metres, on the DEM's grid.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["streets"]``, ``rasters["depth"]``,
        ``closed_km``, ``cut_off_km``.

    Source:
        The segments and the closing depth follow Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> roads, dem = "sample/roads/roads.gpkg", "sample/roads/dem.tif"
        >>> tonight = floodxai.forecast_roads(roads=roads, dem=dem, tide_peak=1.6).table
        >>> tonight.driver.dropna().unique().tolist()
        ['tide']
    """

def road_events(
    *,
    segments: _Table | None = None,
    rain: _OneOrMore[_Table | _Raster] | None = ...,
    gauges: _Table | None = None,
    tide: _OneOrMore[_Table | _Raster] | None = ...,
    dem: _Raster | None = None,
    depth_table: _Table | None = None,
    flood_reports: _Table | None = None,
    events: _Table | None = None,
    depth_rasters: _OneOrMore[_Raster] | None = ...,
    level_rasters: _OneOrMore[_Raster] | None = ...,
    water: _Table | None = None,
    drainage: float | None = 12.0,
    sea_level: float | None = 0.0,
    highest_ground: float | None = None,
    sensors: _Table | None = None,
    unlisted: Literal['auto', 'dry', 'unknown'] | None = 'auto',
    hourly_tables: _OneOrMore[_Table | _Raster] | None = ...,
    flood_depth: float | None = 0.3,
    high_tide: float | None = 0.8,
    rain_days: int | None = None,
    tide_days: int | None = None,
    quiet_days: int | None = None,
    quiet_is_dry: bool | None = False,
    segment_column: str | None = 'segment',
    gauge_column: str | None = None,
    report_time_column: str | None = None,
    report_distance: float | None = 30.0,
    report_delay: float | None = 24.0,
    depth_unit: str | None = 'auto',
    elevation_unit: str | None = 'auto',
    jobs: int | None = None,
    time_zone: str | None = None,
    rain_unit: str | None = 'auto',
    tide_unit: str | None = 'auto',
    tide_offset: _OneOrMore[float] | None = ...,
    rain_scale: float | None = 1.0,
    sea_level_rise: float | None = 0.0,
    earlier_rain: float | None = None,
    rain_stamp: Literal['end', 'start'] | None = 'end',
    rain_totals: Literal['auto', 'step', 'running'] | None = 'auto',
    rain_per_tip: float | None = None,
    low_water: float | None = None,
    rain_time_zone: str | None = None,
    tide_time_zone: str | None = None,
    rain_column: str | None = None,
    tide_column: str | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    events_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Works out the nine rain, tide and terrain factors for each road segment and event.

    For a forecast, give the segments, one rain series and one tide curve. To train a model, give
    long series and one source of labels. Measured depths and reports give every day, with a storm
    kept whole across midnight. For rasters the top rain days, the top tide days and some quiet ones
    are picked. Or list the events.

    With a DEM, the water balance adds each segment's depth by the tide alone and by the rain alone.
    A model that is trained with them needs them in every forecast.

    Rain is interpolated from the gauges that were working in each hour. An event with an hour that
    no gauge saw, or with a gap in the tide, is left out.

    Args:
        segments: From segment-roads. A path or a DataFrame.
        rain: Times and rain at any step: one series, or several gauges told apart by a gauge
            column, a column each, or the files' names.
        gauges: Ids with points, or with longitude and latitude. Not needed for one series. A path
            or a DataFrame.
        tide: Times and water levels at one place.
        dem: Adds the water balance's depths, from which a model learns more. Water-level rasters
            need it too. A path or a DataArray.
        depth_table: Rows of segment or sensor, time or event, and depth. It may list only the
            floods. A path or a DataFrame.
        flood_reports: Points, or longitude and latitude, each with a time. A path or a DataFrame.
        events: A date, or a start and an end, and optionally an event name. Without it, series of
            up to a week are one forecast, and longer ones give every day that has observed labels,
            or else picked days. A path or a DataFrame.
        depth_rasters: Each with its event's name or date in its file name. A path or a DataArray.
        level_rasters: Named like depth rasters. They need the DEM. A path or a DataArray.
        water: Where the tide sets the level. By default, low ground that is open to the DEM's edge.
            A path or a GeoDataFrame.
        drainage: What drains and soil take each hour, in the water balance. In mm/h.
        sea_level: In the DEM's datum. Lower ground open to the edge is sea. In m.
        highest_ground: Higher cells, such as buildings, are left out. In m.
        sensors: Those of the depth table: ids with points, or with longitude and latitude, and
            optionally the dates when each was installed and removed. A path or a DataFrame.
        unlisted: What a day in service without a row in the depth table was. Auto takes it as dry
            if the table lists only floods. Choices: auto, dry, unknown.
        hourly_tables: In place of rain, tide and labels: FID_, DateTime, RH, HR_2, HR_72, TD_HR,
            w_depth, ELV, DTW and TWI.
        flood_depth: From this depth a road is flooded. In m.
        high_tide: Hours above it are counted; in the DEM's datum. In m.
        rain_days: Top rain days to pick. By default 16, or every day with observed labels.
        tide_days: Top tide days to pick. By default 10, or every day with observed labels.
        quiet_days: Calm days to pick. By default 4, or every day with observed labels.
        quiet_is_dry: Give depth 0 to quiet days that have no depths.
        segment_column: The id.
        gauge_column: By default, gauge, site, station, code or id.
        report_time_column: By default, datetime, date or time.
        report_distance: How far from its segment a report or sensor may lie. In m.
        report_delay: How long after its event a report may come. In h.
        depth_unit: Any length, for depths and water levels. Auto takes the stated unit, else the
            DEM's for levels, else metres.
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        jobs: How many cores to use. By default, all.
        time_zone: Of the events, and of times that state none: UTC, UTC-5 or America/New_York.
            Needed only if the files' clocks differ.
        rain_unit: Any amount or rate, such as inch or mm/h. Auto takes the stated unit, else mm per
            step.
        tide_unit: Any length, such as foot or cm. Auto takes the stated unit, else metres.
        tide_offset: Added to the tide to reach the DEM's datum: one value, or one for each tide
            file. Needed, if only as 0, where a file states a datum that is not known to be the
            DEM's. In m.
        rain_scale: Multiplies all rain.
        sea_level_rise: Added to every tide level. In m.
        earlier_rain: What fell in the three days before a forecast's rain series starts. In mm.
        rain_stamp: Whether a reading's time is the end or the start of its step. Choices: end,
            start.
        rain_totals: Whether a value is the rain of its step, or a running total. Auto follows the
            header. Choices: auto, step, running.
        rain_per_tip: The size of the bucket, for a log that only counts or times its tips. In mm.
        low_water: The usual low water in the DEM's datum, to draw a curve between high waters
            alone. In m.
        rain_time_zone: If it differs from the time zone, and the file does not state it.
        tide_time_zone: If it differs from the time zone, and the file does not state it.
        rain_column: By default, rain, precipitation or the only numbers.
        tide_column: By default, observed levels before forecast or predicted ones.
        no_report: Do not write the report.
        output: A row for each segment and event.
        events_output: The events with their times, rain and tide.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["events"]``, ``event_count``, ``rows``.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> import pandas as pd
        >>> hours = pd.date_range("2024-09-14 18:00", periods=4, freq="h")
        >>> tonight = floodxai.road_events(
        ...     segments="sample/roads/segments.gpkg",
        ...     rain=pd.Series([0, 12, 30, 4], hours),
        ...     tide=pd.Series([0.5, 0.9, 1.1, 0.7], hours),
        ...     earlier_rain=0,
        ... ).table
        >>> tonight.loc[0, ["Max_1HR", "Max_1TD", "TD_Count"]].astype(float).tolist()
        [30.0, 1.1, 2.0]
    """

def segment_roads(
    *,
    roads: _Table,
    dem: _Raster,
    water: _Table | None = None,
    sea_level: float | None = 0.0,
    highest_ground: float | None = None,
    elevation_unit: str | None = 'auto',
    jobs: int | None = None,
    street_column: str | None = None,
    bridge_columns: _OneOrMore[str] | None = ...,
    bridge_values: _OneOrMore[str] | None = ...,
    length: float | None = 50.0,
    width: float | None = 7.2,
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Cuts roads into segments, each with its elevation, wetness index and depth to water.

    A segment keeps its road's attributes. Its id comes from its position, so it stays the same when
    other roads are added, removed or reordered. Bridges and tunnels get no terrain factors, because
    a bare-earth DEM does not show their level; later maps mark them as not assessed.

    Args:
        roads: Centre lines, in any CRS. A path or a GeoDataFrame.
        dem: Bare-earth elevation, in any CRS. A path or a DataArray.
        water: Shores and rivers, for depth to water. By default, the DEM's sea and streams. A path
            or a GeoDataFrame.
        sea_level: In the DEM's datum. Lower ground open to the edge is sea. In m.
        highest_ground: Higher cells, such as buildings, are left out. In m.
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        jobs: How many cores to use. By default, all.
        street_column: By default, street or name.
        bridge_columns: They mark roads that are not on the ground. By default, bridge and tunnel.
        bridge_values: By default, anything but empty, no, false, F or 0.
        length: Each road is cut into equal pieces as close to this as can be. In m.
        width: The width over which rasters are read, and areas are counted. In m.
        no_report: Do not write the report.
        output: A line for each, with its terrain factors.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``segments``, ``length_km``.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> roads, dem = "sample/roads/roads.gpkg", "sample/roads/dem.tif"
        >>> cut = floodxai.segment_roads(roads=roads, dem=dem)
        >>> list(cut.table.filter(["street", "EV", "DTW", "TWI"]))
        ['street', 'EV', 'DTW', 'TWI']
    """

def train_road_model(
    *,
    table: _Table,
    learner: Literal['catboost', 'extra-trees', 'random-forest', 'xgboost', 'lightgbm', 'logistic-regression', 'mlp', 'svm', 'dnn'] | Estimator | None = None,
    preset: Literal['default', 'paper'] | None = 'default',
    flood_depth: float | None = None,
    tune: bool | None = False,
    trials: int | None = None,
    folds: int | None = 5,
    max_rows: int | None = 100000,
    seed: int | None = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    segment_column: str | None = 'segment',
    event_column: str | None = 'event',
    depth_column: str | None = 'depth',
    max_1hr_column: str | None = 'Max_1HR',
    max_1hr_2_column: str | None = 'Max_1HR_2',
    max_1hr_72_column: str | None = 'Max_1HR_72',
    rh_count_column: str | None = 'RH_Count',
    max_1td_column: str | None = 'Max_1TD',
    td_count_column: str | None = 'TD_Count',
    ev_column: str | None = 'EV',
    dtw_column: str | None = 'DTW',
    twi_column: str | None = 'TWI',
    no_report: bool | None = False,
    model_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[RoadModel]:
    """Learns which road segments flood from the rain, tide and terrain of past events.

    The default is gradient boosting in which no rain or tide factor can lower the probability as it
    rises. Beside the paper's nine factors it learns the tide at which each road floods, and uses
    the water balance's depths if the table has them. Scores come from whole events that the model
    had not seen, at the real share of flooded segments, and for rainy and rainless events apart.
    The threshold with the best F1 on the training events is stored with the model, which is fitted
    to all events.

    Args:
        table: From road-events, with labels. A path or a DataFrame.
        learner: By default lightgbm, which is monotone in rain and tide; with the paper's preset,
            random-forest. In Python it may be a scikit-learn estimator, which is validated but
            cannot be saved. Choices: catboost, extra-trees, random-forest, xgboost, lightgbm,
            logistic-regression, mlp, svm, dnn.
        preset: paper takes the paper's settings, balanced classes, and alternate events for
            testing. Choices: default, paper.
        flood_depth: From this depth a road is flooded. By default the table's own, else 0.3. In m.
        tune: Search the learner's grid on half of the events, and test on the rest.
        trials: How many points of the grid to try. By default, all.
        folds: Groups of events to hold out in turn.
        max_rows: Larger tables are sampled for fitting. Scores use every row.
        seed: The same seed gives the same result on the CPU.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        segment_column: The segment's id.
        event_column: The event's name.
        depth_column: The greatest depth of water, in metres.
        max_1hr_column: Peak hourly rain, in mm.
        max_1hr_2_column: Rain in the 2 hours before.
        max_1hr_72_column: Rain in the 72 hours before.
        rh_count_column: Hours of rain.
        max_1td_column: Peak tide, in metres.
        td_count_column: Hours of high tide.
        ev_column: Elevation, in metres.
        dtw_column: Depth to water, in centimetres.
        twi_column: Topographic wetness index.
        no_report: Do not write the report.
        model_output: The trained model, for later use.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``model``, ``auc``, ``average_precision``, ``f1``.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> past = "sample/roads/road_events.csv"
        >>> trained = floodxai.train_road_model(table=past, folds=2, max_rows=5000)
        >>> trained.model, trained.f1 > trained.baseline_f1
        (<RoadModel: lightgbm on 10 features>, True)
    """

def catchment_weather(
    *,
    accumulation: Literal['auto', 'step', 'since_midnight', 'since_start', 'hourly_mean'] | None = 'auto',
    grid_stamp: Literal['auto', 'end', 'start'] | None = 'auto',
    grid_crs: str | None = None,
    grid_select: str | None = None,
    grids: _OneOrMore[_Table | _Raster],
    catchments: _Table,
    site_column: str | None = None,
    series: _Table | None = None,
    min_cover: float | None = 0.8,
    time_zone: str | None = None,
    precipitation_variable: str | None = None,
    temperature_variable: str | None = None,
    radiation_variable: str | None = None,
    precipitation_unit: str | None = None,
    temperature_unit: str | None = None,
    radiation_unit: str | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    sites_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Averages gridded weather over catchments, day by day, and joins their discharge.

    Each cell counts by the area that the catchment covers of it. Units are converted, finer steps
    become days, and temperature is the middle of the day's extremes where the grids have no mean.

    Args:
        accumulation: What an amount in the grids is: that of its whole step, a total since midnight
            UTC (ERA5-Land) or since the first time, or a mean of hourly amounts. Asked for if
            unclear. Choices: auto, step, since_midnight, since_start, hourly_mean.
        grid_stamp: Which end of its step a time marks, where there are no time bounds. Choices:
            auto, end, start.
        grid_crs: Such as EPSG:3035, for NetCDF that states none.
        grid_select: A value of each further dimension, such as number=0,height=2.
        grids: NetCDF files or GeoTIFFs with daily or finer steps, or folders or archives of them;
            in Python also an xarray Dataset or DataArray.
        catchments: Their outlines. A path or a GeoDataFrame.
        site_column: The catchments' id. By default site, gauge_id or the like.
        series: A series table, whose discharge, runoff, level and ice codes are joined. A path or a
            DataFrame.
        min_cover: A day needs values over this share of a catchment.
        time_zone: In which days begin, such as UTC-5 or Europe/Berlin. By default UTC.
        precipitation_variable: Its name in the files, if that is not a usual one. The word none
            leaves it out.
        temperature_variable: Its name in the files, if that is not a usual one. The word none
            leaves it out.
        radiation_variable: Its name in the files, if that is not a usual one. The word none leaves
            it out.
        precipitation_unit: Replaces the unit that the files state.
        temperature_unit: Replaces the unit that the files state.
        radiation_unit: Replaces the unit that the files state.
        no_report: Do not write the report.
        output: A row per catchment and day.
        sites_output: The catchments with their position, area and cover.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["sites"]``, ``sites``, ``rows``.

    Source:
        The share of each cell that a catchment covers comes from the package exactextract.

    Example:
        >>> import floodxai, xarray
        >>> outlets, dem = "sample/peaks/ungauged.gpkg", "sample/peaks/dem.tif"
        >>> basins = floodxai.basin_descriptors(outlets=outlets, dem=dem).table
        >>> rain = xarray.load_dataset("sample/peaks/rain.nc").sel(time="2020")
        >>> floodxai.catchment_weather(grids=rain, catchments=basins).table.shape
        (1098, 3)
    """

def import_series(
    *,
    files: _OneOrMore[_Table | _Raster],
    site: str | None = None,
    only_sites: _OneOrMore[str] | None = ...,
    keep_times: bool | None = False,
    prefer_first: bool | None = False,
    forcing: Literal['daymet', 'maurer', 'maurer_extended', 'nldas', 'nldas_extended'] | None = 'daymet',
    ice_codes: _Table | None = None,
    site_column: str | None = None,
    date_column: str | None = None,
    precipitation_column: str | None = None,
    temperature_column: str | None = None,
    minimum_temperature_column: str | None = None,
    maximum_temperature_column: str | None = None,
    radiation_column: str | None = None,
    discharge_column: str | None = None,
    runoff_column: str | None = None,
    level_column: str | None = None,
    ice_code_column: str | None = None,
    precipitation_unit: str | None = None,
    temperature_unit: str | None = None,
    radiation_unit: str | None = None,
    discharge_unit: str | None = None,
    runoff_unit: str | None = None,
    level_unit: str | None = None,
    time_zone: str | None = None,
    precipitation_stamp: Literal['end', 'start'] | None = 'end',
    precipitation_totals: Literal['auto', 'step', 'running'] | None = 'auto',
    missing_values: _OneOrMore[float] | None = ...,
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    sites_output: _Path | None = None,
    peaks_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Reads files as agencies deliver them into one series table, and converts their units.

    It knows the USGS's Water Data API, RDB, JSON and annual peaks, the Water Survey of Canada,
    GRDC, CAMELS-US, -GB, -DE, -CH and -FR, Caravan, MOPEX, NASA POWER, Open-Meteo, NOAA water
    levels, AIS GMVO Form 14, and plain tables. Sentinels, words such as Ice and impossible values
    become gaps, which are counted per site. Ice symbols become the states stable ice, breakup, jam,
    frozen and dry.

    Args:
        files: Series in any mix of formats, and lists of sites. Files may be .gz.
        site: The id for files that hold none. By default, the file's name.
        only_sites: By default, all.
        keep_times: Keep steps finer than a day, instead of making daily values.
        prefer_first: Where files disagree, take the first instead of stopping.
        forcing: The product to take where there are several. Choices: daymet, maurer,
            maurer_extended, nldas, nldas_extended.
        ice_codes: Your own meanings, as columns code and state (stable_ice, breakup, jam, frozen,
            dry, or empty). A path or a DataFrame.
        site_column: For plain tables: the column with the site, if it has another name.
        date_column: For plain tables: the column with the date, if it has another name.
        precipitation_column: For plain tables: the column with the precipitation, if it has another
            name.
        temperature_column: For plain tables: the column with the temperature, if it has another
            name.
        minimum_temperature_column: For plain tables: the column with the minimum temperature, if it
            has another name.
        maximum_temperature_column: For plain tables: the column with the maximum temperature, if it
            has another name.
        radiation_column: For plain tables: the column with the radiation, if it has another name.
        discharge_column: For plain tables: the column with the discharge, if it has another name.
        runoff_column: For plain tables: the column with the runoff, if it has another name.
        level_column: For plain tables: the column with the level, if it has another name.
        ice_code_column: For plain tables: the column with the ice code, if it has another name.
        precipitation_unit: For plain tables, if not mm: 0.1mm, cm, m, in, mm/h, kg/m2/s.
        temperature_unit: For plain tables, if not °C: K, F, 0.1C.
        radiation_unit: For plain tables, if not MJ/m²: W/m2, kWh/m2, J/m2.
        discharge_unit: For plain tables, if not m³/s: cfs, l/s, megalitres/d.
        runoff_unit: For plain tables, if not mm/day: mm/h, m/d, in/d.
        level_unit: For plain tables, if not cm: mm, m, ft.
        time_zone: Where days begin, and the zone of times that state none: America/New_York, or
            UTC-5.
        precipitation_stamp: Whether a time ends or starts the step of its amount. A date always
            covers its day. Choices: end, start.
        precipitation_totals: Whether each value is the amount of its step or a running total. auto
            obeys the header. Choices: auto, step, running.
        missing_values: For plain tables: numbers that mean a gap, besides -999 and its like.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: A row per site and date; or annual peaks, if the files hold nothing else.
        sites_output: What the files say about each site, and the counts of its values and gaps.
        peaks_output: The USGS's annual peaks: site, date, peak in m³/s, and their codes.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["sites"]``, ``tables["peaks"]``,
        ``sites``, ``rows``.

    Source:
        Each agency's own files; docs/series.md lists the formats.

    Example:
        >>> import floodxai
        >>> series = floodxai.import_series(files="sample/peaks/series.csv").table
        >>> list(series)[:3]
        ['site', 'date', 'precipitation']
    """

def cluster_mechanisms(
    *,
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    trained_model: _Path | TrainedModel[Any] | None = None,
    seed: int | None = 0,
    events: _Table,
    clusters: int | None = 3,
    use_reference: bool | None = False,
    sites: _Table | None = None,
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    events_output: _Path | None = None,
    model_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[MechanismModel]:
    """Clusters saved floods again, or assigns them to saved centroids, without retraining.

    Use it to cluster one region or several runs together as the paper does, to try another number
    of clusters, or to classify new catchments as an earlier study did. A flood's cluster depends on
    the floods that it is pooled with.

    Args:
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        trained_model: Assign the floods to the centroids of an earlier run. A path or the model.
        seed: The same seed gives the same result on the CPU.
        events: From flood-mechanisms: all, some, or merged runs. A path or a DataFrame.
        clusters: How many clusters k-means forms. Each is named from its centroid, so two may be
            one mechanism.
        use_reference: Classify as flood-mechanisms does, and form no clusters.
        sites: Catchment outlines, to map in place of points. A path or a DataFrame.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: A row per catchment: its NSE, its shares and its dominant mechanism, or the mixture.
        events_output: The floods with their new mechanisms.
        model_output: The clusters' centroids, to classify other floods alike.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["events"]``, ``model``, ``catchments``,
        ``floods``, ``share_recent_precipitation``, ``share_antecedent_precipitation``,
        ``share_snowmelt``, ``share_unfamiliar``.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=20,
        ... )
        >>> again = floodxai.cluster_mechanisms(events=run.tables["events"], clusters=5)
        >>> again.model.centroids.shape
        (5, 6)
    """

def explain_flood(
    *,
    series: _Table,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    trained_model: _Path | TrainedModel[Any],
    date: datetime.date | str,
    search_days: int | None = 0,
    weather_forecast: _Table | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    daily_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Explains last week's flood, or one in a weather forecast, with saved networks.

    It needs at least 180 days of weather up to the date, and no discharge. Nothing is trained, and
    the flood is classified as those of the study were.

    Args:
        series: A row per site and date, as import-series writes. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        trained_model: The networks that flood-mechanisms saved. A path or the model.
        date: The day of the peak.
        search_days: Take each site's highest flow within so many days of the date. In days.
        weather_forecast: Like the series, for the days whose weather they lack. A path or a
            DataFrame.
        no_report: Do not write the report.
        output: A row per site: the flood's mechanism, peak and contributions.
        daily_output: A row per flood and each day before it, for the explanation panel. By default
            it is written beside the main output, ending in _daily.gpkg.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["daily"]``, ``floods``,
        ``beyond_training``.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> series = "sample/mechanisms/series.csv"
        >>> run = floodxai.flood_mechanisms(
        ...     series=series, sites="sample/mechanisms/sites.csv", folds=2, training_steps=20
        ... )
        >>> spring = floodxai.explain_flood(
        ...     trained_model=run.model, series=series, date="2020-05-01", search_days=45
        ... )
        >>> spring.table.set_index("site").loc["simulated_alpine", "mechanism"]
        'snowmelt'
    """

def flood_mechanisms(
    *,
    series: _Table,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    trained_model: _Path | TrainedModel[Any] | None = None,
    seed: int | None = 0,
    sites: _Table,
    peaks_per_year: float | None = None,
    year_start_month: int | None = None,
    min_years: float | None = 5,
    min_nse: float | None = 0.5,
    recent_days: int | None = 7,
    preset: Literal['default', 'paper'] | None = 'default',
    clusters: int | None = None,
    memory_days: int | None = None,
    drivers: _OneOrMore[str] | None = ...,
    folds: int | None = None,
    training_steps: int | None = 50,
    pages: int | None = 20,
    device: Literal['auto', 'cpu', 'cuda', 'mps'] | None = 'auto',
    jobs: int | None = None,
    scheduler: str | None = None,
    work_folder: _Path | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    events: _Path | None = None,
    networks_output: _Path | None = None,
    simulated_output: _Path | None = None,
    daily_output: _Path | None = None,
    model_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[MechanismModel]:
    """Finds what caused each annual flood: recent rain, earlier rain, or snowmelt.

    LSTMs that have seen a hundred other rivers are fine-tuned on each catchment's precipitation,
    temperature and discharge, and tested on years that they never saw. Integrated gradients split
    every flood among its drivers, and it gets the mechanism of the nearest fixed reference.

    Args:
        series: A row per site and date, as import-series writes. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        trained_model: Assign the floods to the centroids of an earlier run. A path or the model.
        seed: The same seed gives the same result on the CPU.
        sites: Gauges or catchments. Their latitude gives day length. A path or a DataFrame.
        peaks_per_year: Explain each catchment's largest independent peaks, so many a year on
            average, in place of its annual maxima. In a year.
        year_start_month: 1 for calendar years, 10 for water years from October, named for their
            end. By default each catchment's year starts when its river is lowest.
        min_years: Shorter records are left out. In years.
        min_nse: Catchments whose NSE on held-out days is not above this are left out.
        recent_days: The days up to the peak that count as recent. In days.
        preset: paper is the authors' method, which takes half an hour a catchment. Choices:
            default, paper.
        clusters: Form so many clusters of this run's floods, in place of the fixed reference. The
            paper preset forms 3. Each is named from its centroid, so two may be one mechanism.
        memory_days: How much weather a network reads: by default 365 days, and 180 in the paper
            preset. Try 730 for a groundwater river. In days.
        drivers: Up to 4 more columns to learn from, such as radiation or a dam's release. Each gets
            its own contributions.
        folds: By default 3, with 2 networks each. The paper preset has 10, with one each.
        training_steps: Of fine-tuning, for each network of the default preset.
        pages: The report shows the hydrographs of up to so many catchments, the worst fit first.
        device: Where networks run. auto is the CPU, or any GPU for the paper preset. Choices: auto,
            cpu, cuda, mps.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        work_folder: Where a long run keeps what it needs to resume. By default, your cache folder.
        no_report: Do not write the report.
        output: A row per catchment: its NSE, its shares and its dominant mechanism, or the mixture.
        events: A row per flood, for cluster-mechanisms and mechanism-trends. By default it is
            written beside the main output, ending in _events.csv.
        networks_output: Each catchment's networks, for explain-flood.
        simulated_output: A row per site and day: the flow as measured, and from the networks that
            never saw it.
        daily_output: A row per flood and each day before it, for the explanation panel. By default
            it is written beside the main output, ending in _daily.gpkg.
        model_output: The clusters' centroids, to classify other floods alike.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["events"]``, ``tables["simulated"]``,
        ``tables["daily"]``, ``model``, ``median_nse``, ``median_kge``, ``catchments``, ``floods``,
        ``share_recent_precipitation``, ``share_antecedent_precipitation``, ``share_snowmelt``,
        ``share_unfamiliar``.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> run = floodxai.flood_mechanisms(
        ...     series="sample/mechanisms/series.csv",
        ...     sites="sample/mechanisms/sites.csv",
        ...     folds=2,
        ...     training_steps=20,
        ... )
        >>> run.table.set_index("site").loc["simulated_alpine", "leading"]
        'snowmelt'
        >>> list(run.tables)
        ['output', 'events', 'daily', 'simulated']
    """

def mechanism_trends(
    *,
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    events: _Table,
    sites: _Table | None = None,
    attributes: _OneOrMore[str] | None = None,
    regions: _Table | None = None,
    region_column: str | None = 'region',
    split_year: int | None = None,
    min_period_years: int | None = 15,
    window_years: int | None = 20,
    min_window_floods: int | None = 10,
    preset: Literal['default', 'paper'] | None = 'default',
    seed: int | None = 0,
    no_report: bool | None = False,
    output: _Path | None = None,
    yearly_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Tests whether floods are changing in cause, size and date, in each catchment and pooled.

    Each catchment gets Theil-Sen slopes and Mann-Kendall tests. The pooled test is a regional
    Kendall test, which allows for gauges that open or close and for floods that neighbours share.
    The report compares two periods, and sets the mechanisms beside their drivers and the
    catchments' attributes.

    Args:
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        events: From flood-mechanisms or cluster-mechanisms. A path or a DataFrame.
        sites: Catchment outlines to map, and attributes to set the mechanisms against. A path or a
            DataFrame.
        attributes: By default, the columns named for elevation, slope, snow, aridity or area.
        regions: Polygons, or a table of site and region. Each region gets its own series. A path or
            a DataFrame.
        region_column: The region's name.
        split_year: By default, the floods' middle year.
        min_period_years: Catchments with fewer are not compared.
        window_years: For shares over time. In years.
        min_window_floods: Windows with fewer give no share.
        preset: paper tests the overlapping windows, and finds many trends that are not there.
            Choices: default, paper.
        seed: The same seed gives the same result on the CPU.
        no_report: Do not write the report.
        output: A row per catchment: slopes, p values, regimes and flood season.
        yearly_output: A row per region and year, with the drivers.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["yearly"]``, ``catchments_changed``,
        ``slope_recent_precipitation``, ``slope_antecedent_precipitation``, ``slope_snowmelt``,
        ``slope_flood_size``, ``slope_flood_date``.

    Source:
        Jiang et al. 2022, doi:10.5194/hess-26-6339-2022; Hamed and Rao 1998,
        doi:10.1016/S0022-1694(97)00125-X.

    Example:
        >>> import floodxai
        >>> result = floodxai.mechanism_trends(events="sample/mechanisms/planted.csv")
        >>> slopes = result.table.set_index("site")["slope_snowmelt"]
        >>> bool(slopes["simulated_foothills"] < 0)
        True
    """

def basin_descriptors(
    *,
    outlets: _Table,
    dem: _Raster | None = None,
    d8: _Raster | None = None,
    d8_coding: Literal['esri', 'north-clockwise', 'taudem', 'grass', 'saga', 'whitebox', 'ldd'] | None = None,
    rasters: _OneOrMore[_Raster] | None = ...,
    site_column: str | None = 'site',
    area_column: str | None = 'area_km2',
    x_column: str | None = None,
    y_column: str | None = None,
    snap_distance: float | None = None,
    river_area: float | None = None,
    elevation_unit: str | None = 'auto',
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    flow_distance_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Delineates the basin above each outlet, and measures its size, shape, drainage and relief.

    An outlet moves to the nearby cell that best fits its stated area, or else to the nearest river.
    With a D8 grid and no DEM, the relief descriptors are left out. Describe gauged and ungauged
    basins with the same grid and settings, since slope and drainage density depend on them.

    Args:
        outlets: Points, or a table with latitude and longitude, or with x and y in the grid's
            reference system. Other columns are carried over. A path or a DataFrame.
        dem: It must cover the whole of each basin. A path or a DataArray.
        d8: Flow directions to use in place of the DEM's own. A path or a DataArray.
        d8_coding: esri: 1 east, 2 south-east to 128, as in HydroSHEDS and MERIT. north-clockwise: 1
            north to 8 north-west. ldd: PCRaster's keypad. The others are those programs' own.
            Choices: esri, north-clockwise, taudem, grass, saga, whitebox, ldd.
        rasters: Such as soil, curve number or climate: a column per band. A path or a DataArray.
        site_column: The outlet's id.
        area_column: The stated area in km², which picks the right river.
        x_column: In a table, if not longitude, easting or x.
        y_column: In a table, if not latitude, northing or y.
        snap_distance: How far an outlet may move. By default 500 m or 3 cells, whichever is more.
            In m.
        river_area: For snapping and drainage density. By default 1 km² or 5 cells, whichever is
            more. In km².
        elevation_unit: Such as metre, foot or cm, for a DEM that states none. Auto takes what the
            DEM states, else metres; a grid in feet must have it stated or set.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: A polygon per outlet, with its descriptors.
        flow_distance_output: In km along the flow, for the rain moments of flood-events.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``rasters["flow_distance"]``, ``basins``.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"dem": "sample/peaks/dem.tif", "outlets": "sample/peaks/ungauged.gpkg"}
        >>> sorted(floodxai.basin_descriptors(**given).table["site"])
        ['NEW1', 'NEW2', 'NEW3']
    """

def flood_events(
    *,
    sites: _Table,
    series: _Table | None = None,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    accumulation: Literal['auto', 'step', 'since_midnight', 'since_start', 'hourly_mean'] | None = 'auto',
    grid_stamp: Literal['auto', 'end', 'start'] | None = 'auto',
    grid_crs: str | None = None,
    grid_select: str | None = None,
    level_column: str | None = 'level',
    rain_grids: _OneOrMore[_Table | _Raster] | None = ...,
    rain_unit: str | None = None,
    rain_variable: str | None = None,
    time_zone: str | None = None,
    flow_distance: _Raster | None = None,
    design_depth: _OneOrMore[float] | None = ...,
    design_duration: _OneOrMore[float] | None = ...,
    antecedent: _OneOrMore[Literal['dry', 'usual', 'wet']] | None = ...,
    design_shape: Literal['nested', 'triangular', 'uniform'] | None = 'nested',
    rain_step: int | None = None,
    quantile: float | None = 0.99,
    stage_column: str | None = None,
    threshold_column: str | None = None,
    screens: bool | None = True,
    regulated_column: str | None = None,
    snow_column: str | None = None,
    storms_only: bool | None = False,
    storms_per_year: float | None = None,
    preset: Literal['default', 'paper'] | None = 'default',
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Builds a row for each flood or storm, with its rain and its basin's attributes.

    With discharge, the rows are the floods, which are spells above the gauge's threshold, and the
    largest storms whether or not they flooded. They train a peak model. Without, the rows come from
    the rain record or from a design depth and duration, ready for predict-peaks. Rain grids add the
    spatial moments of each storm.

    Args:
        sites: A row per basin with its area and attributes, as basin-descriptors writes. A path or
            a DataFrame.
        series: Daily or finer discharge (or runoff), basin-mean precipitation and temperature. A
            site without discharge gets rows for its largest storms. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        accumulation: What an amount in the grids is: that of its whole step, a total since midnight
            UTC (ERA5-Land) or since the first time, or a mean of hourly amounts. Asked for if
            unclear. Choices: auto, step, since_midnight, since_start, hourly_mean.
        grid_stamp: Which end of its step a time marks, where there are no time bounds. Choices:
            auto, end, start.
        grid_crs: Such as EPSG:3035, for NetCDF that states none.
        grid_select: A value of each further dimension, such as number=0,height=2.
        level_column: The column with level, in cm unless it states a unit.
        rain_grids: NetCDF files, GeoTIFFs with the end of their step in the name, or folders or
            archives of them; in Python also xarray objects. They replace the series' precipitation,
            and the sites must be polygons.
        rain_unit: Such as mm, 0.1mm, mm/h or m. By default, the files' own.
        rain_variable: Its name in the files, if that is not a usual one.
        time_zone: Of a series that states none, such as UTC+1. Rain grids in UTC are moved to its
            standard time.
        flow_distance: From basin-descriptors. With rain grids, it adds its moments. A path or a
            DataArray.
        design_depth: Build a row per site for each of these basin-mean storms, in place of recorded
            ones. A series then gives only the climate. In mm.
        design_duration: One for all depths, or one for each. In h.
        antecedent: How wet the ground is before each design storm. One large storm in ten meets
            drier ground than dry, or wetter than wet. Choices: dry, usual, wet.
        design_shape: nested makes the depth the wettest part of a longer storm, as real ones are.
            The others stand between dry days, and peak halfway or fall evenly. Choices: nested,
            triangular, uniform.
        rain_step: Add rain up to steps of this length, which must match the model's. By default the
            record's own step, and 24 hours without a record. In h.
        quantile: Of each gauge's discharge, where the sites give no action stage or threshold.
        stage_column: In cm, or the unit that it states. By default action_stage.
        threshold_column: In m³/s, or the unit that it states. By default threshold.
        screens: Leave out regulated sites, and the cold half-year of basins with over 20% snow.
        regulated_column: Yes or no. By default regulated.
        snow_column: By default snow_frac or frac_snow, else from the series.
        storms_only: Treat every site as ungauged, and list its largest storms.
        storms_per_year: How many of the largest to list: by default 8 with discharge, and 3
            without.
        preset: paper ends each rain window at the observed peak, which an ungauged basin lacks.
            Choices: default, paper.
        no_report: Do not write the report.
        output: A row per flood or storm.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``events``, ``sites``.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> sites = "sample/peaks/ungauged.gpkg"
        >>> storms = floodxai.flood_events(sites=sites, design_depth=80).table
        >>> storms.loc[0, ["site", "storm"]].tolist()
        ['NEW1', '80 mm in 24 h']
    """

def predict_peaks(
    *,
    trained_model: _Path | TrainedModel[Any],
    table: _Table,
    question: Literal['auto', 'storm', 'flood'] | None = 'auto',
    site_column: str | None = 'site',
    area_column: str | None = 'area_km2',
    explain_with: Literal['floodxai', 'shap', 'lime'] | None = 'floodxai',
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Predicts each storm's peak, with a 90% interval, the chance of a flood and what drives it.

    A row that is a known flood gets the peak given a flood instead. The interval was calibrated on
    held-out basins, and may not hold for rows flagged as outside the training range. A model of
    daily data gives daily-mean peaks.

    Args:
        trained_model: A model file from train-peak-model. A path or the model.
        table: A row per basin and storm, as flood-events writes. A path or a DataFrame.
        question: storm gives the peak whether or not the storm floods, and flood the peak given
            that it does. auto asks the second only of rows that are known floods. Choices: auto,
            storm, flood.
        site_column: The basin's id.
        area_column: In km², unless it states a unit.
        explain_with: floodxai is the fast way. shap and lime run that published package itself, so
            that you can cite it, on at most 5,000 rows or cells. lime needs the extra of its name.
            Choices: floodxai, shap, lime.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: The rows, with their peaks and reasons.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``rows``, ``outside_range``.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> floods = floodxai.flood_events(**given).table
        >>> model = floodxai.train_peak_model(table=floods, folds=2).model
        >>> sites = "sample/peaks/ungauged.gpkg"
        >>> storms = floodxai.flood_events(sites=sites, design_depth=60).table
        >>> floodxai.predict_peaks(trained_model=model, table=storms).rows
        3
    """

def train_peak_model(
    *,
    table: _Table,
    basins: _Table | None = None,
    site_column: str | None = 'site',
    area_column: str | None = 'area_km2',
    peak_column: str | None = 'peak',
    group_column: str | None = 'basin_group',
    basin_id_column: str | None = 'site',
    predictors: _OneOrMore[str] | None = ...,
    exclude: _OneOrMore[str] | None = ...,
    learner: Literal['catboost', 'extra-trees', 'random-forest', 'xgboost', 'lightgbm'] | Estimator | None = 'xgboost',
    preset: Literal['default', 'paper'] | None = 'default',
    prune: bool | None = False,
    folds: int | None = 5,
    trials: int | None = 50,
    repeats: int | None = 40,
    seed: int | None = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    no_report: bool | None = False,
    model_output: _Path | None = None,
    errors_output: _Path | None = None,
    held_out_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[PeakModel]:
    """Learns peaks from gauged basins, for use in ungauged ones.

    One regression learns from all large storms, with the chance that each floods. It answers for
    design storms and any other whose outcome is unknown. A second gives the peak of a known flood.
    Scores and the 90% intervals come from basins that were held out whole, nested ones together.
    The report adds the paper's random split, an area-only baseline, importance, conditional bias,
    accumulated local effects, SHAP and a map of errors.

    Args:
        table: A row per flood or large storm, as flood-events writes. A path or a DataFrame.
        basins: They show which basins are nested, and carry the map of errors. A path or a
            GeoDataFrame.
        site_column: The basin's id.
        area_column: In km², unless it states a unit.
        peak_column: In m³/s, unless it states a unit.
        group_column: Basins with the same value are held out together. Without it or polygons,
            those whose gauges are near one another are.
        basin_id_column: The id that the events use.
        predictors: Besides the area. By default every numeric column, except ids and those that
            come from discharge, by their name or by how closely they follow the peak.
        exclude: Whatever an ungauged basin will not have.
        learner: With the three boosters, more rain never lowers a peak. In Python it may be a
            scikit-learn estimator, which is validated but cannot be saved. Choices: catboost,
            extra-trees, random-forest, xgboost, lightgbm.
        preset: paper searches 8,040 models of the raw peak, which can take hours. Choices: default,
            paper.
        prune: It needs only the predictors of mean importance or more.
        folds: Of held-out basins.
        trials: In each repeat of the paper preset.
        repeats: Of the paper preset.
        seed: The same seed gives the same result on the CPU.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        no_report: Do not write the report.
        model_output: The trained model, for later use.
        errors_output: Each basin's median error when it was held out.
        held_out_output: Each flood's peak, predicted without its basin.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["errors"]``, ``tables["held_out"]``, ``model``,
        ``r2``, ``median_ape``, ``coverage``, ``elasticity``, ``random_split_r2``.

    Source:
        Potdar et al. 2021, doi:10.1175/JHM-D-20-0302.1.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> floods = floodxai.flood_events(**given).table
        >>> result = floodxai.train_peak_model(table=floods, folds=2)
        >>> result.basins, result.median_ape < result.baseline_median_ape
        (40, True)
    """

def flood_frequency(
    *,
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    series: _Table | None = None,
    peaks: _Table | None = None,
    year_start_month: int | None = None,
    min_years: int | None = 5,
    peak_kind: Literal['unstated', 'instantaneous', 'daily-mean'] | None = 'unstated',
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    peak_site_column: str | None = 'site',
    peak_date_column: str | None = 'date',
    peak_column: str | None = 'peak',
    return_periods: _OneOrMore[float] | None = ...,
    design_period: float | None = None,
    sites: _Table | None = None,
    events: _Table | None = None,
    distribution: Literal['gev', 'glo', 'gumbel', 'lp3'] | None = 'gev',
    only: _OneOrMore[str] | None = ...,
    seed: int | None = 0,
    no_report: bool | None = False,
    output: _Path | None = None,
    summary_output: _Path | None = None,
    floods_output: _Path | None = None,
    fits_output: _Path | None = None,
    mechanisms_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Estimates the flood of each return period at a gauge, with a 90% interval.

    It fits four distributions to the annual maxima, checks each record for trend, and gives every
    flood its own return period. With the floods of flood-mechanisms it also says which mechanism
    makes the 100-year flood, and whether that differs from ordinary years.

    Args:
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        series: Discharge or runoff, daily or finer, as import-series writes. Or give annual peaks.
            A path or a DataFrame.
        peaks: A row per site and year: site, date and peak in m³/s. A path or a DataFrame.
        year_start_month: 10 for water years from October. By default, a series' years start in each
            river's lowest months, and annual peaks keep their own years.
        min_years: Shorter records are left out. In years.
        peak_kind: What the annual peaks are. A series shows this itself. Choices: unstated,
            instantaneous, daily-mean.
        site_column: The site's id.
        date_column: The date.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        peak_site_column: The site's id.
        peak_date_column: The date, or the year.
        peak_column: In m³/s, unless it states a unit.
        return_periods: Each is the mean wait for a year with such a flood. In years.
        design_period: The one that the finding and the map show. By default 100 years, or else the
            nearest. In years.
        sites: They place the curves on the map, and their areas turn runoff into m³/s. A path or a
            DataFrame.
        events: The annual floods of flood-mechanisms, to find the cause of a rare flood. A path or
            a DataFrame.
        distribution: Generalised extreme value, generalised logistic, Gumbel, or log-Pearson III.
            Choices: gev, glo, gumbel, lp3.
        only: Their ids. By default, every site.
        seed: The same seed gives the same result on the CPU.
        no_report: Do not write the report.
        output: A row per site and return period, with its 90% interval.
        summary_output: A row per site: its floods side by side, its checks, and any cause.
        floods_output: Each with its return period. By default it is written beside the main output,
            ending in _floods.csv.
        fits_output: The parameters and the fit of each distribution at each site.
        mechanisms_output: Those of each mechanism and of their mixture. It needs the events.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["summary"]``, ``tables["floods"]``,
        ``tables["fits"]``, ``tables["mechanisms"]``, ``curves``, ``design_discharge``.

    Source:
        L-moments and fiducial intervals. Mechanisms follow Jiang et al. 2022,
        doi:10.5194/hess-26-6339-2022.

    Example:
        >>> import floodxai
        >>> result = floodxai.flood_frequency(series="sample/mechanisms/series.csv")
        >>> list(result.table.columns[:5])
        ['site', 'return_period', 'discharge', 'low', 'high']
        >>> result.table["return_period"].unique().tolist()
        [2.0, 5.0, 10.0, 25.0, 50.0, 100.0, 200.0]
    """

def predict_frequency(
    *,
    trained_model: _Path | TrainedModel[Any],
    sites: _Table,
    return_periods: _OneOrMore[float] | None = ...,
    design_period: float | None = None,
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    jobs: int | None = None,
    no_report: bool | None = False,
    output: _Path | None = None,
    summary_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Estimates the flood of each return period where there is no gauge, and says why.

    The 90% interval was calibrated on held-out basins, and may not hold for a site that is flagged
    as outside the gauges' range. A model of daily data gives daily-mean floods.

    Args:
        trained_model: A model file from train-frequency-model. A path or the model.
        sites: A row per site with the model's predictors, as basin-descriptors writes. A path or a
            DataFrame.
        return_periods: Each is the mean wait for a year with such a flood. In years.
        design_period: The one that the finding and the map show. By default 100 years, or else the
            nearest. In years.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        output: A row per site and return period, with its 90% interval and its reasons.
        summary_output: A row per site, with its floods side by side.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["summary"]``, ``curves``,
        ``design_discharge``, ``outside_range``.

    Source:
        The index-flood method, with kriging. SHAP values follow Lundberg and Lee 2017,
        arXiv:1705.07874.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> model = floodxai.train_frequency_model(**given).model
        >>> floodxai.predict_frequency(trained_model=model, sites=given["sites"]).curves
        40
    """

def train_frequency_model(
    *,
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    series: _Table | None = None,
    peaks: _Table | None = None,
    year_start_month: int | None = None,
    min_years: int | None = 5,
    peak_kind: Literal['unstated', 'instantaneous', 'daily-mean'] | None = 'unstated',
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    peak_site_column: str | None = 'site',
    peak_date_column: str | None = 'date',
    peak_column: str | None = 'peak',
    sites: _Table,
    distribution: Literal['gev', 'glo', 'gumbel', 'lp3'] | None = 'gev',
    predictors: _OneOrMore[str] | None = ...,
    exclude: _OneOrMore[str] | None = ...,
    group_column: str | None = 'basin_group',
    folds: int | None = None,
    seed: int | None = 0,
    jobs: int | None = None,
    no_report: bool | None = False,
    model_output: _Path | None = None,
    errors_output: _Path | None = None,
    held_out_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[FrequencyModel]:
    """Learns frequency curves from gauged basins, for use in ungauged ones.

    A power law in the basins' attributes is corrected by a Gaussian process, in which similar and
    nearby gauges act as donors, and is blended with extra trees. Scores and the 90% interval come
    from basins that were held out, nested ones together, and stand beside a plain power law's.

    Args:
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        series: Discharge or runoff, daily or finer, as import-series writes. Or give annual peaks.
            A path or a DataFrame.
        peaks: A row per site and year: site, date and peak in m³/s. A path or a DataFrame.
        year_start_month: 10 for water years from October. By default, a series' years start in each
            river's lowest months, and annual peaks keep their own years.
        min_years: Shorter records are left out. In years.
        peak_kind: What the annual peaks are. A series shows this itself. Choices: unstated,
            instantaneous, daily-mean.
        site_column: The site's id.
        date_column: The date.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        peak_site_column: The site's id.
        peak_date_column: The date, or the year.
        peak_column: In m³/s, unless it states a unit.
        sites: A row per gauge with its area and other attributes, as basin-descriptors writes. A
            path or a DataFrame.
        distribution: Generalised extreme value, generalised logistic, Gumbel, or log-Pearson III.
            Choices: gev, glo, gumbel, lp3.
        predictors: Besides the area. By default every numeric column, except ids and those that
            come from discharge, by their name or by how closely they follow the floods.
        exclude: Whatever an ungauged basin will not have.
        group_column: Basins with the same value are held out together. Without it, those are whose
            polygons overlap, or else whose gauges are near one another.
        folds: Of held-out basins: 10, or 5 with over 300 gauges.
        seed: The same seed gives the same result on the CPU.
        jobs: How many cores to use. By default, all.
        no_report: Do not write the report.
        model_output: The trained model, for later use.
        errors_output: Each gauge's 100-year flood, and its error when it was held out.
        held_out_output: Each gauge's floods, predicted without its group.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["errors"]``, ``tables["held_out"]``, ``model``,
        ``median_ape``, ``power_law_median_ape``, ``coverage``.

    Source:
        The index-flood method, with kriging. Intervals follow Lei et al. 2018, JASA 113, 1094.

    Example:
        >>> import floodxai
        >>> given = {"series": "sample/peaks/series.csv", "sites": "sample/peaks/gauges.gpkg"}
        >>> result = floodxai.train_frequency_model(**given)
        >>> result.gauges, result.model.predictors[0]
        (40, 'area_km2')
    """

def forecast_onset(
    *,
    trained_model: _Path | TrainedModel[Any],
    series: _Table,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    sites: _Table | None = None,
    level_column: str | None = 'level',
    radiation_column: str | None = 'radiation',
    ice_code_column: str | None = 'ice_code',
    river_column: str | None = 'river',
    hemisphere: Literal['auto', 'north', 'south'] | None = 'auto',
    issue_date: datetime.date | str,
    weather_forecast: _Table | None = None,
    explain_with: Literal['floodxai', 'shap', 'lime'] | None = 'floodxai',
    no_report: bool | None = False,
    output: _Path | None = None,
    bulletin_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Gives each gauge's onset date, the chance of it within 3, 7 and 14 days, and the reasons.

    Give all the gauges together, since those that rise first tell of the rest. The series should
    reach back to the autumn, for the snowpack. A gauge that the model was not trained on also needs
    at least four earlier springs.

    Args:
        trained_model: A model file from train-onset-model, in forecast mode. A path or the model.
        series: A row per site and date, as import-series writes. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        sites: The gauges' positions, for the map, and optionally their rivers. A path or a
            DataFrame.
        level_column: The column with level, in cm unless it states a unit.
        radiation_column: The column with radiation, in MJ/m² unless it states a unit.
        ice_code_column: River states, or Form 14 or HYDAT symbols.
        river_column: The river's name.
        hemisphere: In the south, days count from 1 July. auto goes by the latitude, or else the
            temperature. Choices: auto, north, south.
        issue_date: No observation after this day is used.
        weather_forecast: Site, date, temperature and precipitation for up to 14 days after the
            issue date. Without a site column it holds for every gauge. A column called member makes
            it an ensemble. Open-Meteo's CSV files are read as downloaded. A path or a DataFrame.
        explain_with: floodxai is the fast way. shap and lime run that published package itself, so
            that you can cite it, on at most 5,000 rows or cells. lime needs the extra of its name.
            Choices: floodxai, shap, lime.
        no_report: Do not write the report.
        output: A row per gauge; a map if sites are given.
        bulletin_output: The forecast on one page, to print or send.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``gauges``, ``started``.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of northeastern
        Russia using machine learning".

    Example:
        >>> import floodxai
        >>> series = "sample/onset/series.csv"
        >>> model = floodxai.train_onset_model(series=series, compare=False, folds=2).model
        >>> today = {"series": series, "issue_date": "2024-04-15"}
        >>> floodxai.forecast_onset(trained_model=model, **today).gauges
        8
    """

def onset_table(
    *,
    series: _Table,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    sites: _Table | None = None,
    level_column: str | None = 'level',
    radiation_column: str | None = 'radiation',
    ice_code_column: str | None = 'ice_code',
    river_column: str | None = 'river',
    hemisphere: Literal['auto', 'north', 'south'] | None = 'auto',
    winter_start: int | None = 1,
    winter_end: int | None = 90,
    search_start: int | None = 90,
    search_end: int | None = 220,
    smoothing_days: int | None = 5,
    rise_fraction: float | None = 0.15,
    slope_days: int | None = 5,
    min_slope: float | None = 0.02,
    gain_days: int | None = 5,
    min_gain: float | None = 1.0,
    slope_fraction: float | None = 0.0002,
    gain_fraction: float | None = 0.01,
    breakup_lead_days: int | None = 3,
    min_coverage: float | None = 0.5,
    longest_gap_days: int | None = 7,
    warmest_winter: float | None = 3.0,
    no_report: bool | None = False,
    output: _Path | None = None,
    sites_output: _Path | None = None,
    daily_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[None]:
    """Finds the day on which each gauge started its spring rise, year by year.

    It uses level, or discharge where there is none, and ice codes where there are any. The table
    also has the predictors of the paper, and says why a year has no onset. The report adds the
    trend in the onsets and each gauge's range of hydrographs.

    Args:
        series: A row per site and date, as import-series writes. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        sites: The gauges' positions, for the map, and optionally their rivers. A path or a
            DataFrame.
        level_column: The column with level, in cm unless it states a unit.
        radiation_column: The column with radiation, in MJ/m² unless it states a unit.
        ice_code_column: River states, or Form 14 or HYDAT symbols.
        river_column: The river's name.
        hemisphere: In the south, days count from 1 July. auto goes by the latitude, or else the
            temperature. Choices: auto, north, south.
        winter_start: The winter median starts here. In day of year.
        winter_end: The winter median ends here. In day of year.
        search_start: The search starts here. In day of year.
        search_end: The search ends here. In day of year.
        smoothing_days: The width of the centred mean; odd. In days.
        rise_fraction: How far above its winter median, × the year's amplitude.
        slope_days: The mean of this many changes, up to the day. In days.
        min_slope: For levels. In cm/day.
        gain_days: The gain is over this many following days. In days.
        min_gain: For levels. In cm.
        slope_fraction: A share of the amplitude per day.
        gain_fraction: A share of the amplitude.
        breakup_lead_days: The most by which onset precedes breakup. In days.
        min_coverage: The share of the days searched that need a reading.
        longest_gap_days: A rise that begins in a longer gap has no day. In days.
        warmest_winter: A river without ice whose coldest month is warmer has no snow season. In °C.
        no_report: Do not write the report.
        output: A row per site and year.
        sites_output: A row per site, with its median onset and its trend.
        daily_output: The completed and smoothed days behind each onset.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``table``, ``tables["sites"]``, ``tables["daily"]``,
        ``onsets``, ``median_day``.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of northeastern
        Russia using machine learning".

    Example:
        >>> import floodxai
        >>> table = floodxai.onset_table(series="sample/onset/series.csv").table
        >>> list(table.columns[:5])
        ['site', 'year', 'onset_day', 'onset_date', 'basis']
    """

def train_onset_model(
    *,
    series: _Table,
    site_column: str | None = 'site',
    date_column: str | None = 'date',
    precipitation_column: str | None = 'precipitation',
    temperature_column: str | None = 'temperature',
    discharge_column: str | None = 'discharge',
    runoff_column: str | None = 'runoff',
    site_id_column: str | None = 'site',
    latitude_column: str | None = 'latitude',
    longitude_column: str | None = 'longitude',
    area_column: str | None = 'area_km2',
    sites: _Table | None = None,
    level_column: str | None = 'level',
    radiation_column: str | None = 'radiation',
    ice_code_column: str | None = 'ice_code',
    river_column: str | None = 'river',
    hemisphere: Literal['auto', 'north', 'south'] | None = 'auto',
    winter_start: int | None = 1,
    winter_end: int | None = 90,
    search_start: int | None = 90,
    search_end: int | None = 220,
    smoothing_days: int | None = 5,
    rise_fraction: float | None = 0.15,
    slope_days: int | None = 5,
    min_slope: float | None = 0.02,
    gain_days: int | None = 5,
    min_gain: float | None = 1.0,
    slope_fraction: float | None = 0.0002,
    gain_fraction: float | None = 0.01,
    breakup_lead_days: int | None = 3,
    min_coverage: float | None = 0.5,
    longest_gap_days: int | None = 7,
    warmest_winter: float | None = 3.0,
    mode: Literal['forecast', 'hindcast', 'paper'] | None = 'forecast',
    learner: Literal['auto', 'catboost', 'extra-trees', 'random-forest', 'xgboost', 'lightgbm'] | Estimator | None = 'auto',
    compare: bool | None = True,
    folds: int | None = 5,
    score_every: int | None = 15,
    seed: int | None = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    no_report: bool | None = False,
    model_output: _Path | None = None,
    errors_output: _Path | None = None,
    held_out_output: _Path | None = None,
    report: _Path | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
) -> ToolResult[OnsetModel]:
    """Learns when gauges start their spring rise, and shows why.

    A forecast is a daily hazard, from the river, its ice, the other gauges and the weather. It is
    compared with CatBoost, extra trees, random forest, XGBoost, LightGBM and each gauge's
    climatology, on held-out onsets that were still to come. The report gives errors by issue date,
    fold, gauge and river, and what moves the onset.

    Args:
        series: A row per site and date, as import-series writes. A path or a DataFrame.
        site_column: The site's id.
        date_column: The date.
        precipitation_column: The column with precipitation, in mm unless it states a unit.
        temperature_column: The column with temperature, in °C unless it states a unit.
        discharge_column: The column with discharge, in m³/s unless it states a unit.
        runoff_column: The column with runoff, in mm/day unless it states a unit.
        site_id_column: The id that the series use.
        latitude_column: Degrees north, if the sites have no geometry.
        longitude_column: Degrees east, if the sites have no geometry.
        area_column: In km², unless it states a unit.
        sites: The gauges' positions, for the map, and optionally their rivers. A path or a
            DataFrame.
        level_column: The column with level, in cm unless it states a unit.
        radiation_column: The column with radiation, in MJ/m² unless it states a unit.
        ice_code_column: River states, or Form 14 or HYDAT symbols.
        river_column: The river's name.
        hemisphere: In the south, days count from 1 July. auto goes by the latitude, or else the
            temperature. Choices: auto, north, south.
        winter_start: The winter median starts here. In day of year.
        winter_end: The winter median ends here. In day of year.
        search_start: The search starts here. In day of year.
        search_end: The search ends here. In day of year.
        smoothing_days: The width of the centred mean; odd. In days.
        rise_fraction: How far above its winter median, × the year's amplitude.
        slope_days: The mean of this many changes, up to the day. In days.
        min_slope: For levels. In cm/day.
        gain_days: The gain is over this many following days. In days.
        min_gain: For levels. In cm.
        slope_fraction: A share of the amplitude per day.
        gain_fraction: A share of the amplitude.
        breakup_lead_days: The most by which onset precedes breakup. In days.
        min_coverage: The share of the days searched that need a reading.
        longest_gap_days: A rise that begins in a longer gap has no day. In days.
        warmest_winter: A river without ice whose coldest month is warmer has no snow season. In °C.
        mode: forecast uses only what is known on the issue date. hindcast uses the whole spring's
            weather, to ask what controls onset. paper uses the paper's predictors, which hold the
            answer. Only a forecast model can forecast. Choices: forecast, hindcast, paper.
        learner: The one that is kept and explained. auto is the daily hazard for a forecast, which
            alone gives chances, and CatBoost for the other modes. In Python it may be a scikit-
            learn estimator, which is validated but cannot be saved. Choices: auto, catboost, extra-
            trees, random-forest, xgboost, lightgbm.
        compare: Also score the others.
        folds: Each holds out whole years.
        score_every: How often a forecast is scored.
        seed: The same seed gives the same result on the CPU.
        jobs: How many cores to use. By default, all.
        scheduler: The address of a Dask scheduler, such as tcp://host:8786, to share out the work.
        no_report: Do not write the report.
        model_output: The trained model, for later use.
        errors_output: Held-out scores beside climatology's; a map if sites are given.
        held_out_output: Each station-year's prediction and its reasons.
        report: The HTML report. By default it is written beside the main output.
        progress: Called with each progress event, message and warning, as a dict.

    Returns:
        A ToolResult with ``finding``, ``tables["errors"]``, ``tables["held_out"]``, ``model``,
        ``mae``, ``climatology_mae``, ``rmse``, ``r2``.

    Source:
        "Assessing the onset of spring water-level rise in snowmelt-dominated rivers of northeastern
        Russia using machine learning".

    Example:
        >>> import floodxai
        >>> series = "sample/onset/series.csv"
        >>> result = floodxai.train_onset_model(series=series, mode="hindcast", compare=False)
        >>> result.mae < result.climatology_mae
        True
    """
