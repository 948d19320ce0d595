"""Folders and wildcards become lists of files."""

from pathlib import Path

import pytest

from floodxai import InputError
from floodxai.io.paths import expand


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


def test_a_folder_gives_its_visible_files_with_the_endings(tmp_path):
    deep, top, *_ = make(tmp_path, "2020/a.CSV", "b.csv", "c.txt", "~$b.csv", "._b.csv", ".x/d.csv")
    assert expand([tmp_path], endings=[".csv"]) == {deep: True, top: True}
    assert expand([tmp_path], endings=[".csv"], recursive=False) == {top: True}


def test_a_named_file_counts_as_named_once_whatever_its_ending(tmp_path):
    table, notes = make(tmp_path, "a.csv", "notes.txt")
    assert expand([table, tmp_path, notes], endings=[".csv"]) == {table: False, notes: False}


def test_a_folder_with_nothing_usable_is_refused(tmp_path):
    make(tmp_path, "rain/notes.txt", "rain/.a.tif")
    with pytest.raises(InputError, match=r"folder rain holds no \.tif or \.nc file"):
        expand([tmp_path / "rain"], endings=[".tif", ".nc"])


def test_wildcards_match_inside_a_folder_whose_name_has_brackets(tmp_path):
    *wanted, _ = make(tmp_path, "run [2]/a.tif", "run [2]/b.tif", "run [2]/._a.tif")
    assert list(expand([tmp_path / "run [2]" / "*.tif"])) == wanted


def test_a_real_name_wins_over_a_pattern(tmp_path):
    bracketed, _ = make(tmp_path, "dem[1].tif", "dem1.tif")
    assert list(expand([bracketed])) == [bracketed]


def test_matches_keep_the_layer(tmp_path):
    (file,) = make(tmp_path, "a.gpkg")
    assert list(expand([tmp_path / "*.gpkg|layername=x"])) == [Path(f"{file}|layername=x")]


@pytest.mark.parametrize("name", ["a.tif", "*.tif", "a**.tif", "none/*.tif"])
def test_a_path_that_means_nothing_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="There is no file"):
        expand([tmp_path / name])
