"""Puts a run's finished files in place: all of them, or none."""

import os
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from floodxai.io import geopackage
from floodxai.io.geopackage_merge import is_busy, merging
from floodxai.io.paths import split_layer
from floodxai.runtime.errors import InputError


def check_replaceable(destination: Path) -> None:
    """Refuse now what publishing would find only after the work."""
    file, layer = split_layer(destination)
    if layer and geopackage.is_reserved(layer):
        raise InputError(f"A GeoPackage cannot hold a layer called {layer}. Choose another name.")
    if not file.is_file():
        return
    if geopackage.is_geopackage(file):
        _check_geopackage(file, geopackage.layer_name(destination))
        return
    try:
        # Changes nothing, but Windows refuses it while another program has the file open.
        file.rename(file)
    except OSError as error:
        raise _cannot_replace(file, error) from None


def publish(
    files: Mapping[Path, Path], stale: Collection[Path], aside: Mapping[Path, Path]
) -> None:
    """Move each staged file to its destination, which is its key, and remove the stale ones.

    An old file is first moved to its place in ``aside``, from which a failure brings it back.
    GeoPackages are locked before anything moves, and committed after everything has.
    """
    # In order, so that two runs never each hold the lock that the other waits for.
    geopackages = sorted(filter(geopackage.is_geopackage, files))
    existing = [file for file in geopackages if file.exists()]
    with ExitStack() as undo:
        with ExitStack() as transactions:
            for file in existing:
                transactions.enter_context(merging(files[file], file))
            for file in sorted({*stale, *files} - {*geopackages}):
                _replace(file, new=files.get(file), aside=aside[file], undo=undo)
            for file in geopackages:
                if file not in existing and not _create(file, new=files[file], undo=undo):
                    transactions.enter_context(merging(files[file], file))
        undo.pop_all()


def _replace(file: Path, new: Path | None, aside: Path, undo: ExitStack) -> None:
    try:
        aside.parent.mkdir(parents=True, exist_ok=True)
        file.parent.mkdir(parents=True, exist_ok=True)
        undo.callback(_restore, file, new=new, aside=aside)
        with suppress(FileNotFoundError):
            file.replace(aside)
        if new:
            new.replace(file)
    except OSError as error:
        raise _cannot_replace(file, error) from None


def _restore(file: Path, new: Path | None, aside: Path) -> None:
    if aside.exists():
        aside.replace(file)
    elif new and not new.exists():
        file.unlink(missing_ok=True)


def _create(file: Path, new: Path, undo: ExitStack) -> bool:
    """A link, unlike a rename, fails if another run has just made the file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    # SQLite would apply a deleted database's log to the new one.
    if any(Path(f"{file}{log}").exists() for log in ("-wal", "-journal")):
        return False
    try:
        file.hardlink_to(new)
    except OSError:
        return False
    undo.callback(file.unlink)
    return True


def _check_geopackage(file: Path, layer: str) -> None:
    if not os.access(file, os.W_OK):
        raise InputError(f"Cannot add a layer to {file.name}: it is read-only.")
    try:
        data_type = geopackage.list_layers(file).get(layer.lower(), "features")
    except sqlite3.Error as error:
        if is_busy(error):
            return
        raise InputError(
            f"Cannot add a layer to {file.name}: it cannot be read as a GeoPackage ({error})."
        ) from None
    if data_type not in geopackage.VECTOR_TYPES:
        raise InputError(f"{layer} is a raster in {file.name}. Choose another name for the layer.")


def _cannot_replace(file: Path, error: OSError) -> InputError:
    return InputError(
        f"{file} cannot be replaced ({error.strerror}), so no file was changed. If QGIS or "
        "another program has it open, close it there, or choose another name."
    )
