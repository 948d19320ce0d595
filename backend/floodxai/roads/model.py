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
from floodxai.learn.model_file import Card, Feature, Record, TrainedModel
from floodxai.roads import drivers, factors
from floodxai.roads.inputs import tables
from floodxai.roads.training import Assessment, Trainer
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
_NINE = Field(min_length=len(factors.NAMES), max_length=len(factors.NAMES))


class RoadDetails(Record):
    """``calm_tide`` is the peak and the high-tide hours of an unremarkable training event."""

    model_config = ConfigDict(allow_inf_nan=False)

    threshold: Annotated[float, Field(ge=0, le=1)]
    label: tables.Label
    flood_depth_m: float
    high_tide_m: float | None
    balanced: bool
    settings: dict[str, Any]
    events: list[str]
    calm_tide: tuple[float, float]
    quartiles: Annotated[list[Quartiles], _NINE]
    background: Annotated[
        list[Annotated[list[float], _NINE]], Field(min_length=1, max_length=16 * _BACKGROUND_ROWS)
    ]


class RoadModel(TrainedModel[RoadDetails]):
    """Tells from nine factors whether a road segment floods, and whether rain or tide drives it.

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
        flood_depth_m: float,
        high_tide_m: float | None,
    ) -> Self:
        """Fit to all the examples of an assessment, and keep its scores and threshold."""
        examples, validation = assessment.examples, assessment.validation
        card = Card(
            workflow=cls.workflow,
            learner=learners.find(trainer.learner).name,
            features=[f.with_range(v) for f, v in zip(factors.FEATURES, examples.x.T, strict=True)],
            validation=validation.scheme,
            scores={**assessment.scores},
            seed=trainer.seed,
        )
        tide = examples.x[:, factors.GROUPS["tide"]]
        details = RoadDetails(
            threshold=validation.threshold,
            label=label,
            flood_depth_m=flood_depth_m,
            high_tide_m=high_tide_m,
            balanced=trainer.balanced,
            settings=dict(trainer.settings),
            events=list(examples.event_names),
            calm_tide=np.quantile(tide, _CALM_QUANTILE, axis=0, method="lower").tolist(),
            quartiles=[Quartiles.of(column) for column in examples.x.T],
            background=examples.spread_over_events(_BACKGROUND_ROWS, trainer.seed).tolist(),
        )
        return cls(card, details, {"classifier": trainer.fit(examples)})

    @property
    def classifier(self) -> Model:
        """The fitted learner, which takes the nine factors as an array."""
        return self.weights["classifier"]

    @property
    def predicts(self) -> str:
        """``floods``, or ``reports`` if its labels were flood reports."""
        return "floods" if self.details.label == "depth" else "reports"

    def check(self) -> None:
        if [feature.name for feature in self.features] != factors.NAMES:
            raise ValueError("its factors are not the nine of the road tools")
        if any(feature.minimum is None or feature.maximum is None for feature in self.features):
            raise ValueError("it lacks its training ranges")
        fitted = self.weights.get("classifier")
        if fitted is None or fitted.width != len(self.features) or fitted.scale == "value":
            raise ValueError("it has no classifier of nine factors")

    @library_call()
    def predict(
        self, table: object, *, explainer: Explainer = "shap", seed: int = 0
    ) -> pd.DataFrame:
        """Whether each row floods, and its driver, as ``attribute_roads`` gives them.

        Only flooded rows are explained, to name their driver; ``explain`` has the contributions.

        Args:
            table: A frame or a path with the nine factors, as from ``road_events``.
            explainer: ``shap`` or ``lime``, whose contributions name the driver.
            seed: Of whatever the explainer samples.

        Returns:
            On the table's index: ``probability``, ``flooded``, ``driver``, ``compound``,
            ``top_factor``, ``beyond_range``, ``status``, ``predicts`` and, if the table has labels,
            ``outcome``. A row that lacks a factor has the status ``not assessed``.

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
        return with_index_of(source, drivers.attribute(floods, why))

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
            <Explanation of 20 rows by 9 features: exact SHAP values, as log-odds>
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
        assessed = factors.complete(rows)
        x = factors.matrix(assessed)
        probability = self.classifier.predict(x)
        flooded = probability >= self.details.threshold
        compound = flooded.copy()
        compound[flooded] = self._needs_both(x[flooded])
        outside = [f.outside(values) for f, values in zip(self.features, x.T, strict=True)]
        columns = {
            "probability": probability,
            "flooded": pd.array(flooded, "Int32"),
            "compound": pd.array(compound, "Int32"),
            "beyond_range": factors.names_of(np.column_stack(outside)),
        }
        floods = pd.DataFrame(columns, assessed.index).reindex(rows.index)
        floods["predicts"] = self.predicts
        label, observed = tables.observed(rows, self.details.flood_depth_m)
        if label:
            floods["outcome"] = drivers.outcomes(floods["flooded"], observed)
        return floods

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
        assessed = factors.complete(rows)
        return explain(factors.matrix(assessed)).named(factors.FEATURES, assessed.index)

    def check_rows(self, rows: pd.DataFrame, source: Input) -> None:
        """Refuse rows that the model cannot assess, and warn of what limits its answer."""
        given, trained = tables.stated_setting(rows, "high_tide_m"), self.details.high_tide_m
        if given is not None and trained is not None and abs(given - trained) > 1e-6:
            raise InputError(
                f"The table counts hours of tide above {given:g} m, and the model was trained on "
                f"hours above {trained:g} m. Run road-events with a high tide of {trained:g}."
            )
        if (assessed := factors.complete(rows)).empty:
            raise InputError(f"No row of {source.name} has all nine factors.")
        self.warn_of_caveats()
        for feature, values in zip(self.features, factors.matrix(assessed).T, strict=True):
            outside = values[feature.outside(values)]
            _warn_of_range(feature, "above", outside[outside > feature.maximum])
            _warn_of_range(feature, "below", outside[outside < feature.minimum])

    def warn_of_caveats(self) -> None:
        """Repeat what its training means for every answer."""
        if self.details.label == "reported":
            feedback.warn(tables.REPORTS_CAVEAT)
        if self.details.balanced:
            feedback.warn(_BALANCED_CAVEAT)

    def _read(self, table: object) -> tuple[Input, pd.DataFrame]:
        source = as_input(table, "table")
        rows = tables.read_factors(source)
        self.check_rows(rows, source)
        return source, rows

    def _needs_both(self, x: np.ndarray) -> np.ndarray:
        """True where it predicts no flood without the rain, and none with a calm tide."""
        no_rain, calm_tide = x.copy(), x.copy()
        no_rain[:, factors.GROUPS["rain"]] = 0
        tide = factors.GROUPS["tide"]
        calm_tide[:, tide] = np.minimum(x[:, tide], self.details.calm_tide)
        alone = np.maximum(self.classifier.predict(no_rain), self.classifier.predict(calm_tide))
        return alone < self.details.threshold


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
