"""The base of every workflow's model class, and the one way to open a saved model."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping
from html import escape
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, Self

from pydantic import BaseModel

from floodxai.io.frames import as_input
from floodxai.io.paths import only_match
from floodxai.learn.model import Model
from floodxai.learn.model_file import (
    Card,
    Details,
    Feature,
    ModelFile,
    damaged,
    read_model_file,
    save_model,
)
from floodxai.runtime.errors import InputError
from floodxai.runtime.session import library_call

# The class of each workflow's models, which its package exports.
MODEL_CLASSES = {
    "susceptibility": "SusceptibilityModel",
    "roads": "RoadModel",
    "mechanisms": "MechanismModel",
    "peaks": "PeakModel",
    "frequency": "FrequencyModel",
    "onset": "OnsetModel",
}


class TrainedModel(ABC, Generic[Details]):
    """A workflow's trained model, as ``result.model`` and ``floodxai.load_model`` give it.

    It is checked whenever it is made, so one that loads is whole. It can be pickled, but only
    ``save`` gives a file that is safe to share and that later releases open.

    Args:
        card: What the model is for, its features, and how it scored on held-out data.
        details: What the workflow needs beside the weights.
        weights: The fitted learners, by name.

    Example:
        >>> import floodxai
        >>> model = floodxai.train_road_model(table="sample/roads/road_events.csv", folds=2).model
        >>> model.save("roads.fxai")
        >>> floodxai.load_model("roads.fxai").card.scores == model.card.scores
        True
    """

    workflow: ClassVar[str]
    details_type: ClassVar[type[BaseModel]]

    def __init__(self, card: Card, details: Details, weights: Mapping[str, Model]) -> None:
        self.card, self.details, self.weights = card, details, dict(weights)
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError, with a reason such as "it has no classifier", unless the parts fit."""

    @abstractmethod
    def predict(self, *data: Any, **options: Any) -> Any:
        """What the workflow's tool gives for new data, through the same checks."""

    @abstractmethod
    def explain(self, *data: Any, **options: Any) -> Any:
        """An ``Explanation`` of those predictions."""

    @property
    def features(self) -> list[Feature]:
        """The inputs, with their units and their ranges in the training data."""
        return self.card.features

    def save(self, path: str | PathLike[str]) -> None:
        """Write a ``.fxai`` file, whole or not at all. Equal models give equal bytes."""
        path = Path(path).expanduser()
        if path.suffix.lower() != ".fxai":
            raise InputError(f"{path.name} must end in .fxai.")
        card = self.card.model_copy(update={"details": self.details.model_dump()})
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".floodxai-", dir=path.parent) as folder:
            save_model(part := Path(folder, path.name), card, self.weights)
            part.replace(path)

    @classmethod
    def load(cls, source: object) -> Self:
        """The model in a file, which must be this workflow's. A model is returned as it is."""
        source = as_input(source, "trained_model")
        if isinstance(source, Path):
            return cls._of(read_model_file(source, cls.workflow))
        if not isinstance(source.data, cls):
            kind = type(source.data).__name__
            raise InputError(f"{source.name} must be a path or a {cls.__name__}, not a {kind}.")
        return source.data

    @classmethod
    def _of(cls, file: ModelFile) -> Self:
        details: Any = file.details(cls.details_type)
        try:
            return cls(file.card, details, file.models)
        except InputError:
            raise
        except ValueError as error:
            raise damaged(file.path, str(error)) from None

    def __repr__(self) -> str:
        count = len(self.features)
        return f"<{type(self).__name__}: {self.card.learner} on {count} features>"

    def _repr_html_(self) -> str:
        import pandas as pd

        scores = pd.Series(self.card.scores, dtype=float).to_frame("Score").to_html()
        features = pd.DataFrame([feature.model_dump() for feature in self.features])
        return (
            f"<p>{escape(repr(self)[1:-1])}</p><p>Validation: {escape(self.card.validation)}</p>"
            f"{scores}{features.dropna(axis=1, how='all').to_html(index=False)}"
        )


def load_model(path: str | PathLike[str]) -> Any:
    """Open a model of any workflow. Nothing in the file is run, so it may be a stranger's.

    Args:
        path: A ``.fxai`` file of this or an earlier release.

    Returns:
        The workflow's ``TrainedModel``, such as a ``RoadModel``.

    Raises:
        InputError: The file is damaged, or from a later release.

    Example:
        >>> import floodxai
        >>> table = "sample/roads/road_events.csv"
        >>> _ = floodxai.train_road_model(table=table, folds=2, model_output="roads.fxai")
        >>> floodxai.load_model("roads.fxai")
        <RoadModel: lightgbm on 10 features>
    """
    with library_call():
        file = read_model_file(only_match(Path(path), "The model"))
        if (workflow := file.card.workflow) not in MODEL_CLASSES:
            raise InputError(f"{file.path.name} is a {workflow} model. Update Flood XAI.")
        return getattr(import_module(f"floodxai.{workflow}"), MODEL_CLASSES[workflow])._of(file)
