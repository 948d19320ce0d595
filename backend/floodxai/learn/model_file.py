"""The ``.fxai`` model file: a zip of a JSON card and weights that run no code."""

import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError

from floodxai.learn.model import Model, Scale
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import plain
from floodxai.version import VERSION

# Format 2 only adds to format 1, so the same schema reads both.
FORMAT_VERSION = 2
MAX_CARD_BYTES = 32 * 2**20
MAX_UNPACKED_BYTES = 2**30
# Real weights shrink less than tenfold. Text that shrinks far more can take gigabytes to parse.
_MAX_SHRINKAGE, _HARMLESS_BYTES = 50, 2**22

Details = TypeVar("Details", bound=BaseModel)

# Each kind of stored model: the module and class that read it, and its weights' extension.
KINDS = {
    "catboost": ("oblivious", "ObliviousTrees", "json"),
    "forest": ("forest", "Forest", "safetensors"),
    "xgboost": ("forest", "XGBoostTrees", "json"),
    "lightgbm": ("forest", "LightGBMTrees", "txt"),
    "curves": ("blend", "Curves", "safetensors"),
    "blend": ("blend", "Blend", "safetensors"),
    "dense": ("smooth", "Dense", "safetensors"),
    "svm": ("smooth", "SupportVectors", "safetensors"),
    "network": ("network", "Network", "safetensors"),
    "lstm": (".mechanisms.networks", "Networks", "safetensors"),
}
_LIBRARIES = ("numpy", "scikit-learn", "catboost", "xgboost-cpu", "lightgbm", "torch", "timm")


class Record(BaseModel):
    """Base of all that a card holds. It is the file's schema, so no dialog's parameters are one."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Feature(Record):
    """A model input, with its range in the training data, or its class codes.

    Classes that came from a layer's ``class_column`` have ``class_names``, by their codes.
    """

    name: str
    label: str = ""
    unit: str = ""
    minimum: float | None = None
    maximum: float | None = None
    classes: list[float] | None = None
    class_names: list[str] | None = Field(default=None, exclude_if=lambda names: names is None)
    class_column: str | None = Field(default=None, exclude_if=lambda column: column is None)

    def class_name(self, code: float) -> str:
        names = self.class_names or []
        return names[int(code)] if 0 <= code < len(names) else f"{code:g}"

    def with_range(self, values: np.ndarray) -> "Feature":
        known = values[np.isfinite(values)]
        span = {"minimum": float(known.min()), "maximum": float(known.max())} if known.size else {}
        return self.model_copy(update=span)

    def outside(self, values: np.ndarray) -> np.ndarray:
        """True for values beyond the training range, or of a class not seen. A gap is neither."""
        if self.classes is not None:
            return ~np.isin(values, self.classes) & ~np.isnan(values)
        if self.minimum is None or self.maximum is None:
            return np.zeros(values.shape, bool)
        # A value that went through a spreadsheet or a float32 raster has lost its last digits.
        slack = 1e-6 * max(self.maximum - self.minimum, abs(self.minimum), abs(self.maximum))
        return (values < self.minimum - slack) | (values > self.maximum + slack)


class Stored(Record):
    kind: str
    scale: Scale
    width: int

    @classmethod
    def of(cls, model: Model) -> "Stored":
        return cls(kind=model.kind, scale=model.scale, width=model.width)

    def restore(self, weights: bytes) -> Model:
        module, class_name, _ = KINDS[self.kind]
        model_class = getattr(import_module(f".{module}", "floodxai.learn"), class_name)
        return model_class.from_bytes(weights, self.scale, self.width)


class Card(Record):
    """What a model is for and how far it can be trusted. ``details`` belong to the workflow."""

    workflow: str
    learner: str
    features: list[Feature]
    validation: str
    scores: dict[str, float | None]
    seed: int
    details: dict[str, Any] = {}
    format_version: int = FORMAT_VERSION
    libraries: dict[str, str] = {}
    models: dict[str, Stored] = {}


@dataclass(frozen=True)
class ModelFile:
    path: Path
    card: Card
    models: Mapping[str, Model]

    def details(self, kind: type[Details]) -> Details:
        """The workflow's own part of the card, checked."""
        try:
            return kind.model_validate(self.card.details)
        except ValidationError as error:
            raise damaged(self.path, f"its details are invalid at {_place(error)}") from None


def save_model(path: Path, card: Card, models: Mapping[str, Model]) -> None:
    """Write the file. Equal models give equal bytes."""
    stored = {name: Stored.of(model) for name, model in models.items()}
    card = card.model_copy(
        update={
            "format_version": FORMAT_VERSION,
            "models": stored,
            "libraries": _library_versions(),
            "details": plain(card.details),
        }
    )
    members = {"card.json": card.model_dump_json(indent=1).encode()}
    for index, model in enumerate(models.values()):
        members[_member_name(index, model.kind)] = model.to_bytes()
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            # A member that shrinks further than loading allows is stored as it is.
            is_suspect = len(content) > _HARMLESS_BYTES and (
                len(content) > _MAX_SHRINKAGE / 2 * len(zlib.compress(content, 1))
            )
            packing = zipfile.ZIP_STORED if is_suspect else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(name), content, packing, compresslevel=1)
        _check_size(archive, path.name)


def read_model_file(path: Path, workflow: str | None = None) -> ModelFile:
    """Read and check a model file, from anyone. Nothing in it is run or extracted."""
    try:
        with zipfile.ZipFile(path) as archive:
            card = _read_card(archive, path.name, workflow)
            models = {
                name: stored.restore(_read_member(archive, _member_name(index, stored.kind)))
                for index, (name, stored) in enumerate(card.models.items())
            }
    except InputError:
        raise
    except ValidationError as error:
        raise damaged(path, f"its card is invalid at {_place(error)}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, SafetensorError, RuntimeError) as error:
        raise damaged(path, str(error).lower()) from None
    except (ValueError, LookupError, TypeError, OverflowError, OSError) as error:
        raise damaged(path, str(error)) from None
    return ModelFile(path, card, models)


def damaged(path: Path, reason: str) -> InputError:
    return InputError(f"{path.name} is not a Flood XAI model, or is damaged: {reason}.")


def _place(error: ValidationError) -> str:
    return ".".join(map(str, error.errors()[0]["loc"])) or "the start"


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    unpacked = sum(member.file_size for member in archive.infolist())
    if unpacked > MAX_UNPACKED_BYTES or archive.getinfo("card.json").file_size > MAX_CARD_BYTES:
        raise InputError(
            f"{name} unpacks to {unpacked >> 20:,} MiB. A model may take "
            f"{MAX_UNPACKED_BYTES >> 20:,} MiB, and its card {MAX_CARD_BYTES >> 20} MiB."
        )


def _read_card(archive: zipfile.ZipFile, name: str, workflow: str | None) -> Card:
    _check_size(archive, name)
    content = _read_member(archive, "card.json")
    if (version := _Versioned.model_validate_json(content).format_version) > FORMAT_VERSION:
        raise InputError(
            f"{name} has format {version}, and this Flood XAI reads up to {FORMAT_VERSION}. "
            "Update Flood XAI."
        )
    card = Card.model_validate_json(content)
    if workflow and card.workflow != workflow:
        raise InputError(f"{name} is a {card.workflow} model; this tool needs a {workflow} model.")
    return card


class _Versioned(BaseModel):
    format_version: int


def _read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it uses an unknown compression")
    if member.file_size > max(_HARMLESS_BYTES, _MAX_SHRINKAGE * member.compress_size):
        raise ValueError(f"{name} unpacks to over {_MAX_SHRINKAGE} times its size")
    # Asking for the stated size keeps a member that lies about it from filling the memory.
    with archive.open(member) as stream:
        return stream.read(member.file_size)


def _member_name(index: int, kind: str) -> str:
    return f"weights/{index}.{KINDS[kind][2]}"


def _library_versions() -> dict[str, str]:
    found = (d for name in _LIBRARIES for d in metadata.distributions(name=name))
    return {"floodxai": VERSION, **{library.name: library.version for library in found}}
