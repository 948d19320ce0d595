"""The backend's folder, with empty files for Pythons. tests/install builds real ones."""

import os
from pathlib import Path
from unittest.mock import Mock

import pytest

from processing_provider import installation as module
from processing_provider import locks
from processing_provider.installation import Contents, Installation
from processing_provider.process import BackendError
from processing_provider.setup import build, platforms, ready_files
from processing_provider.setup.steps import Host


def add_environment(installation, **contents):
    environment = installation.unused_environment()
    for folder in ("bin", "lib/python3.12/site-packages", environment.code.name):
        (environment.folder / folder).mkdir(parents=True)
    environment.python.touch()
    environment.switch_code()
    installation.switch_to(environment, Contents(**contents))
    return environment


def set_up(installation, download=None, **choices):
    feedback = Mock(**{"isCanceled.return_value": False})
    host = Host(environment=os.environ, download=download, feedback=feedback)
    return build.set_up(installation, build.Choices(**choices), host)


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path)


def test_the_state_follows_the_plugin_and_the_base_python(installation, tmp_path, monkeypatch):
    assert installation.state() == "missing"
    (base := tmp_path / "python3").touch()
    add_environment(installation, base_python=str(base))
    assert installation.state() == "ready"
    monkeypatch.setattr(module, "source_fingerprint", lambda: "later")
    assert installation.state() == "outdated"
    base.unlink()
    assert installation.state() == "missing"


def test_a_replaced_environment_stays_while_a_tool_runs_in_it(installation):
    old = add_environment(installation)
    with installation.in_use():
        new = add_environment(installation)
        installation.tidy()
        assert old.python.exists()
    installation.tidy()
    assert not old.folder.exists() and installation.current()[0] == new


def test_on_a_mac_the_loader_is_shown_one_openmp_and_no_other_library(installation):
    environment = add_environment(installation)
    environment.share_openmp()
    assert environment.variables() == {}
    for name in ("libomp.dylib", "libiconv.2.dylib"):
        (environment.folder / "lib" / name).touch()
    for _ in ("set-up", "update"):
        environment.share_openmp()
    (shown,) = Path(environment.variables()["DYLD_LIBRARY_PATH"]).iterdir()
    assert shown.name == "libomp.dylib" and shown.samefile(environment.folder / "lib/libomp.dylib")


def test_a_second_set_up_is_refused_and_touches_nothing(installation):
    (unfinished := installation.unused_environment().folder).mkdir()
    with (
        locks.exclusive(installation.folder / "setup.lock", refusal=""),
        pytest.raises(BackendError, match="Another set-up"),
    ):
        set_up(installation)
    assert unfinished.exists() and not installation.log.exists()


def test_a_download_with_another_checksum_is_never_run(installation):
    old, proof = add_environment(installation), installation.folder / "ran"
    with pytest.raises(BackendError, match="its checksum differs"):
        set_up(installation, download=lambda url: f"#!/bin/sh\ntouch {proof}".encode())
    assert not proof.exists()
    assert installation.state() == "ready" and installation.current()[0] == old


def test_a_folder_without_ready_files_is_named(installation, tmp_path):
    with pytest.raises(BackendError, match="holds no ready files for Linux"):
        set_up(installation, ready_files=tmp_path)


@pytest.mark.parametrize("name", ["micromamba-linux-64", "python.conda", "numpy.whl"])
@pytest.mark.parametrize("fault", ["missing", "damaged"])
def test_a_ready_file_that_is_not_whole_is_named_before_the_work(
    installation, tmp_path_factory, name, fault
):
    old = add_environment(installation)
    downloads, stick = tmp_path_factory.mktemp("downloads"), tmp_path_factory.mktemp("stick")
    for each in ("micromamba-linux-64", "python.conda", "numpy.whl"):
        (downloads / each).write_bytes(b"whole")
    ready_files.save(downloads.iterdir(), stick, platforms.LINUX, Mock())
    assert len(ready_files.checked(stick, platforms.LINUX, Mock())) == 3
    (stick / name).unlink()
    if fault == "damaged":
        (stick / name).write_bytes(b"whale")
    with pytest.raises(BackendError, match=f"{name} is {fault}. Copy"):
        set_up(installation, ready_files=stick)
    assert installation.state() == "ready" and installation.current()[0] == old


def test_a_folder_that_cannot_take_the_files_is_refused_before_any_download(installation, tmp_path):
    (tmp_path / "a file").touch()
    with pytest.raises(BackendError, match="The files cannot be saved to"):
        set_up(installation, save_files=tmp_path / "a file" / "stick")


def test_a_full_disk_is_refused_before_any_download(installation, monkeypatch):
    monkeypatch.setattr(build.shutil, "disk_usage", lambda folder: Mock(free=1e9))
    with pytest.raises(BackendError, match=r"GB of free space .* there are 1\.0 GB"):
        set_up(installation)


def test_deep_learning_is_refused_on_an_intel_mac(installation, monkeypatch):
    monkeypatch.setattr(build, "this_platform", lambda: platforms.INTEL_MAC)
    monkeypatch.setattr(platforms.platform, "mac_ver", lambda: ("14.1", "", "x86_64"))
    with pytest.raises(BackendError, match="deep extra has no build for macOS on Intel"):
        set_up(installation, extras=["deep"])
