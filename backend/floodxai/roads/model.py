"""A trained road model: the classifier, and what explaining it needs from its training data."""

from typing import Annotated, Any, Literal, Self, get_args

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from floodxai.explain import Explanation, methods
from floodxai.explain.lime import Quartiles
from floodxai.explain.packages import Package
from floodxai.io.frames import as_input, with_index_of
from floodxai.learn import learners
from floodxai.learn.model import Model
from floodxai.learn.model_file import Card, Feature, Record
from floodxai.learn.trained_model import TrainedModel
from floodxai.roads import drivers, factors
from floodxai.roads.assessment import Assessment
from floodxai.roads.bounds import physical_bounds
from floodxai.roads.flood_tides import FloodTides
from floodxai.roads.inputs import tables
from floodxai.roads.training import Fitted, Trainer
from floodxai.runtime import feedback
from floodxai.runtime.errors import InputError
from floodxai.runtime.inputs import Input
from floodxai.runtime.session import library_call

Explainer = Literal["shap", "lime"]

_BALANCED_CAVEAT = (
    "This model was trained on as many dry segments as flooded ones, as in the paper, so its "
    "probabilities are too high. Its threshold allows for that."
)
_BACKGROUND_ROWS = 64
_CALM_QUANTILE = 0.25
_NINE = len(factors.NAMES)


class RoadDetails(Record):
    """``calm_tide`` is the peak and the high-tide hours of an unremarkable training event.

    ``weaknesses`` are what validation found, and are repeated wherever the model is applied.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    threshold: Annotated[float, Field(ge=0, le=1)]
    label: tables.Label
    flood_depth_m: float
    high_tide_m: float | None
    balanced: bool
    settings: dict[str, Any]
    events: list[str]
    calm_tide: tuple[float, float]
    quartiles: list[Quartiles]
    background: Annotated[list[list[float]], Field(min_length=1, max_length=16 * _BACKGROUND_ROWS)]
    flood_tides: FloodTides | None = None
    weaknesses: list[str] = Field(default=[])


class RoadModel(TrainedModel[RoadDetails]):
    """Tells from nine factors whether a road segment floods, and whether rain or tide drives it.

    The default also knows the tide at which each road floods, and the water balance's depths if
    its training table had them. Whatever it learnt, a road well under the sea is flooded.

    ``train_road_model`` makes one, and ``load_model`` opens one.

    Args:
        card: The factors with their training ranges, and the scores on held-out events.
        details: The threshold, what counts as flooded, and a summary of the training data.
        weights: The fitted ``classifier``.

    Source:
        Xie et al. 2025, doi:10.21203/rs.3.rs-7476416/v1.

    Example:
        >>> import floodxai
        >>> past = "sample/roads/road_events.csv"
        >>> model = floodxai.train_road_model(table=past, folds=2, max_rows=2000).model
        >>> model.predicts, model.details.flood_depth_m
        ('floods', 0.3)
    """

    workflow = "roads"
    details_type = RoadDetails

    @classmethod
    def fit(
        cls,
        trainer: Trainer,
        assessment: Assessment,
        *,
        label: tables.Label,
        high_tide_m: float | None,
    ) -> Self:
        """Fit to all the examples of an assessment, and keep its scores and threshold."""
        examples, validation = assessment.examples, assessment.validation
        fitted = trainer.fit(examples)
        inputs = fitted.inputs(examples.x)
        features = _features(len(examples.names), fitted.flood_tides)
        card = Card(
            workflow=cls.workflow,
            learner=learners.find(trainer.learner).name,
            features=[f.with_range(v) for f, v in zip(features, inputs.T, strict=True)],
            validation=validation.scheme,
            scores={**assessment.scores},
            seed=trainer.seed,
        )
        tide = examples.frame()[factors.TIDE_NAMES]
        background = examples.spread_over_events(_BACKGROUND_ROWS, trainer.seed)
        details = RoadDetails(
            threshold=validation.threshold,
            label=label,
            flood_depth_m=trainer.flood_depth_m,
            high_tide_m=high_tide_m,
            balanced=trainer.balanced,
            settings=dict(trainer.settings),
            events=list(examples.event_names),
            calm_tide=np.quantile(tide, _CALM_QUANTILE, axis=0, method="lower").tolist(),
            quartiles=[Quartiles.of(column) for column in inputs.T],
            background=fitted.inputs(background).tolist(),
            flood_tides=fitted.flood_tides,
            weaknesses=assessment.weaknesses(),
        )
        return cls(card, details, {"classifier": fitted.classifier})

    @property
    def classifier(self) -> Model:
        """The fitted learner, which takes the ``features`` as an array."""
        return self.weights["classifier"]

    @property
    def columns(self) -> list[str]:
        """What a table must have: the nine factors, and the water balance's depths if it had."""
        return [f.name for f in self.features if f.name != factors.TIDE_EXCESS.name]

    @property
    def follows_paper(self) -> bool:
        """Whether it has the nine factors alone, and so names the driver by the paper's rule."""
        return len(self.features) == _NINE

    @property
    def predicts(self) -> str:
        """``floods``, or ``reports`` if its labels were flood reports."""
        return "floods" if self.details.label == "depth" else "reports"

    def check(self) -> None:
        expected = _features(len(self.columns), self.details.flood_tides)
        if [f.name for f in self.features] != [f.name for f in expected]:
            raise ValueError("its factors are not those of the road tools")
        widths = {len(self.details.quartiles), *map(len, self.details.background)}
        if widths != {len(expected)}:
            raise ValueError("its summary of the training data does not fit its factors")
        if any(feature.minimum is None or feature.maximum is None for feature in self.features):
            raise ValueError("it lacks its training ranges")
        fitted = self.weights.get("classifier")
        if fitted is None or fitted.width != len(self.features) or fitted.scale == "value":
            raise ValueError("it has no classifier of its factors")

    @library_call()
    def predict(
        self, table: object, *, explainer: Explainer = "shap", seed: int = 0
    ) -> pd.DataFrame:
        """Whether each row floods, and its driver, as ``attribute_roads`` gives them.

        Only flooded rows are explained, to name their driver; ``explain`` has the contributions.

        Args:
            table: A frame or a path with the model's ``columns``, as from ``road_events``.
            explainer: ``shap`` or ``lime``, whose contributions name the driver.
            seed: Of whatever the explainer samples.

        Returns:
            On the table's index: ``probability``, ``flooded``, ``driver``, ``compound``,
            ``top_factor``, ``decided_by``, ``beyond_range``, ``status``, ``predicts`` and, if the
            table has labels, ``outcome``. A row that lacks a factor has the status ``not
            assessed``, and one beyond all evidence ``unknown``.

        Example:
            >>> import floodxai, pandas as pd
            >>> past = pd.read_csv("sample/roads/road_events.csv")
            >>> model = floodxai.train_road_model(table=past, folds=2, max_rows=5000).model
            >>> low = past.nsmallest(2, "EV").drop(columns="depth")
            >>> surge = low.assign(Max_1HR=0, Max_1HR_2=0, RH_Count=0, Max_1TD=1.3, TD_Count=5)
            >>> model.predict(surge).driver.tolist()
            ['tide', 'tide']
        """
        source, rows = self._read(table)
        floods = self.floods(rows)
        why = self.explain_rows(rows[floods["flooded"] == 1], explainer, seed=seed)
        return with_index_of(source, drivers.attribute(floods, self.drivers(floods, why)))

    @library_call()
    def explain(
        self,
        table: object,
        explainer: Explainer = "shap",
        *,
        explain_with: Package = "floodxai",
        seed: int = 0,
    ) -> Explanation:
        """What each factor adds to each row's prediction.

        Args:
            table: As for ``predict``. Rows that lack a factor, such as bridges, are left out; the
                explanation's ``index`` has the table's labels of the others.
            explainer: ``shap`` or ``lime``.
            explain_with: ``shap`` or ``lime`` runs that published package, on up to 5,000 rows.
            seed: Of whatever the explainer samples.

        Example:
            >>> import floodxai, pandas as pd
            >>> past = pd.read_csv("sample/roads/road_events.csv")
            >>> model = floodxai.train_road_model(table=past, folds=2, max_rows=2000).model
            >>> model.explain(past.dropna().head(20))
            <Explanation of 20 rows by 10 features: exact SHAP values, as log-odds>
        """
        source, rows = self._read(table)
        return self.explain_rows(with_index_of(source, rows), explainer, explain_with, seed)

    def with_threshold(self, threshold: float) -> Self:
        """A copy in which a segment is flooded from another probability.

        Args:
            threshold: From 0 to 1.
        """
        if not 0 <= threshold <= 1:
            raise InputError(f"The threshold must be from 0 to 1, and not {threshold}.")
        details = self.details.model_copy(update={"threshold": threshold})
        return type(self)(self.card, details, self.weights)

    def floods(self, rows: pd.DataFrame) -> pd.DataFrame:
        """What needs no explainer, for rows that ``inputs.tables`` has read."""
        assessed = factors.complete(rows, self.columns)
        x, details = factors.matrix(assessed, self.columns), self.details
        probability = self._fitted().predict(x)
        # No report is no proof of a dry road.
        seen = details.flood_tides if details.label == "depth" else None
        bounds = physical_bounds(
            assessed,
            trained={feature.name: feature for feature in self.features},
            flood_depth_m=details.flood_depth_m,
            flood_tide_m=seen.learnt(x) if seen else None,
        )
        learnt = probability >= details.threshold
        flooded = learnt | bounds.by_sea | bounds.by_rain
        rain_alone, tide_alone = np.zeros((2, len(x)), bool)
        rain_alone[flooded], tide_alone[flooded] = self._floods_alone(assessed[flooded])
        rainless = factors.is_rainless(assessed)
        compound = flooded & ~(rain_alone | tide_alone | bounds.by_rain | bounds.by_sea | rainless)
        if self.follows_paper:
            # The paper leaves the driver to the contributions.
            rain_alone[:] = tide_alone[:] = False
        outside = [f.outside(assessed[f.name].to_numpy()) for f in self.features[:_NINE]]
        columns = {
            "probability": probability,
            "flooded": pd.array(flooded, "Int32"),
            "compound": pd.array(compound, "Int32"),
            "decided_by": pd.array(np.where(flooded & ~learnt, "physics", "model"), "str"),
            "beyond_range": factors.names_of(np.column_stack(outside)),
            "rain_alone": rain_alone | bounds.by_rain,
            "tide_alone": tide_alone | bounds.by_sea,
            "rainless": rainless,
            "unknown": bounds.unknown & ~flooded,
        }
        floods = pd.DataFrame(columns, assessed.index).reindex(rows.index)
        floods["predicts"] = self.predicts
        label, observed = tables.observed(rows, self.details.flood_depth_m)
        if label:
            floods["outcome"] = drivers.outcomes(floods["flooded"], observed)
        return floods

    def drivers(self, floods: pd.DataFrame, why: Explanation) -> pd.DataFrame:
        """``driver`` and ``top_factor`` of the flooded rows, which ``why`` must cover."""
        return drivers.name_drivers(floods, why, by_top_factor=self.follows_paper)

    def explain_rows(
        self,
        rows: pd.DataFrame,
        explainer: Explainer = "shap",
        package: Package = "floodxai",
        seed: int = 0,
    ) -> Explanation:
        """As ``explain``, for rows that ``inputs.tables`` has read."""
        if explainer not in get_args(Explainer) or package not in get_args(Package):
            raise InputError("explainer is shap or lime, and explain_with floodxai, shap or lime.")
        if explainer == "lime" and package == "shap":
            raise InputError(
                "The shap package gives no LIME weights. Explain with lime or floodxai."
            )
        explain = methods.explainer(
            self.classifier,
            explainer,
            package=package,
            background=np.array(self.details.background),
            quartiles=self.details.quartiles,
            seed=seed,
        )
        assessed = factors.complete(rows, self.columns)
        inputs = self._fitted().inputs(factors.matrix(assessed, self.columns))
        return explain(inputs).named(self.features, assessed.index)

    def check_rows(self, rows: pd.DataFrame, source: Input) -> None:
        """Refuse rows that the model cannot assess, and warn of what limits its answer."""
        given, trained = tables.stated_setting(rows, "high_tide_m"), self.details.high_tide_m
        if given is not None and trained is not None and abs(given - trained) > 1e-6:
            raise InputError(
                f"The table counts hours of tide above {given:g} m, and the model was trained on "
                f"hours above {trained:g} m. Run road-events with a high tide of {trained:g}."
            )
        if not set(self.columns) <= set(rows):
            raise InputError(
                f"The model was trained with the water balance's depths, and {source.name} has no "
                "sea_depth and pond_depth. Give road-events the DEM, as for its training table."
            )
        if (assessed := factors.complete(rows, self.columns)).empty:
            raise InputError(f"No row of {source.name} has all nine factors.")
        self.warn_of_caveats()
        for feature, values in zip(self.features[:_NINE], factors.matrix(assessed).T, strict=True):
            outside = values[feature.outside(values)]
            _warn_of_range(feature, "above", outside[outside > feature.maximum])
            _warn_of_range(feature, "below", outside[outside < feature.minimum])

    def warn_of_caveats(self) -> None:
        """Repeat what its training means for every answer."""
        if self.details.label == "reported":
            feedback.warn(tables.REPORTS_CAVEAT)
        if self.details.balanced:
            feedback.warn(_BALANCED_CAVEAT)
        for weakness in self.details.weaknesses:
            feedback.warn(weakness)

    def _read(self, table: object) -> tuple[Input, pd.DataFrame]:
        source = as_input(table, "table")
        rows = tables.read_factors(source)
        self.check_rows(rows, source)
        return source, rows

    def _fitted(self) -> Fitted:
        return Fitted(self.classifier, self.details.flood_tides)

    def _floods_alone(self, rows: pd.DataFrame) -> list[np.ndarray]:
        """Whether it still predicts each flood with a calm tide, and still without the rain."""
        calm = np.minimum(rows[factors.TIDE_NAMES], self.details.calm_tide)
        rain_alone = rows.assign(**calm, sea_depth=0)
        tide_alone = rows.assign(**dict.fromkeys(factors.GROUPS["rain"], 0))
        return [
            self._fitted().predict(factors.matrix(alone, self.columns)) >= self.details.threshold
            for alone in (rain_alone, tide_alone)
        ]


def _features(table_columns: int, flood_tides: FloodTides | None) -> list[Feature]:
    balance = factors.BALANCE if table_columns > _NINE else ()
    return [*factors.FEATURES, *balance, *([factors.TIDE_EXCESS] if flood_tides else [])]


def _warn_of_range(feature: Feature, side: str, values: np.ndarray) -> None:
    if not values.size:
        return
    is_above = side == "above"
    farthest = f"{values.max() if is_above else values.min():.4g} {feature.unit}".rstrip()
    limit = feature.maximum if is_above else feature.minimum
    is_worse = is_above and feature.name in factors.WEATHER_NAMES
    feedback.warn(
        f"{feature.label} is {side} the training range on {values.size:,} rows: {farthest} "
        f"against {limit:.4g}.{' Flooding may be worse than shown.' if is_worse else ''}"
    )
