"""What set-up would install, on the platforms that cannot be run here."""

import json
import os
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from processing_provider.locations import CONSTRAINTS, PROJECT
from processing_provider.process import BackendError
from processing_provider.setup import platforms
from processing_provider.setup.wheels import requirements
from scripts import conda

DECLARED = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
TARGETS = {
    "win-64": "x86_64-pc-windows-msvc",
    "osx-arm64": "aarch64-apple-darwin",
    "osx-64": "x86_64-apple-darwin",
    "linux-64": "x86_64-manylinux_" + platforms.LINUX.oldest_system.replace(".", "_"),
}
# PyTorch pins NVIDIA's libraries itself.
PINNED_BY_TORCH = ("nvidia-", "cuda-", "triton", "setuptools")
each_platform = pytest.mark.parametrize("platform", platforms.PLATFORMS, ids=lambda p: p.name)


def names(lines):
    return {canonicalize_name(Requirement(line).name) for line in lines if line[0] != "#"}


@pytest.mark.slow
@each_platform
def test_every_library_is_pinned_and_has_a_wheel_for_the_oldest_system(platform):
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--no-header", "--no-annotate"]
    command += ["--constraint", CONSTRAINTS, "--only-binary=:all:", "--no-binary=lime"]
    command += ["--python-version", platforms.PYTHON_VERSION]
    done = subprocess.run(
        [*command, "--python-platform", TARGETS[platform.name]],
        input="\n".join(requirements(DECLARED, set(platform.extras) - {"cuda"})),
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": platform.oldest_system},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    unpinned = names(done.stdout.splitlines()) - names(CONSTRAINTS.read_text().splitlines())
    assert [name for name in unpinned if not name.startswith(PINNED_BY_TORCH)] == []


@pytest.mark.slow
@each_platform
def test_conda_forge_has_the_python_and_its_runtimes(platform, tmp_path):

    system = {"CONDA_OVERRIDE_OSX": platform.oldest_system} if "osx" in platform.name else {}
    words = ["--dry-run", "--platform", platform.name, *platform.conda_packages]
    plan = json.loads(conda.create(tmp_path / "python", "--json", *words, **system))
    linked = {package["name"] for package in plan["actions"]["LINK"]}
    assert {"python", "libsqlite", *platform.runtimes} <= linked


def test_cuda_changes_only_the_build_of_pytorch():
    plain, cuda = requirements(DECLARED, ["deep"]), requirements(DECLARED, ["deep", "cuda"])
    assert set(cuda) - set(plain) == {"torch==2.14.1+cu130", "torchvision==0.29.1+cu130"}
    assert names(cuda) == names(plain) and "torch" not in names(requirements(DECLARED, []))


def pretend_mac(monkeypatch, kernel, version):
    monkeypatch.setattr(platforms.sys, "platform", "darwin")
    monkeypatch.setattr(platforms.platform, "version", lambda: f"Darwin Kernel; {kernel}")
    monkeypatch.setattr(platforms.platform, "mac_ver", lambda: (version, "", "x86_64"))
    return platforms.this_platform()


def test_an_intel_qgis_on_apple_silicon_gets_the_native_backend(monkeypatch):
    found = pretend_mac(monkeypatch, "xnu-11215/RELEASE_ARM64_T8103", version="10.16")
    platforms.check_system(found)
    assert found is platforms.APPLE_SILICON


def test_a_mac_that_is_too_old_is_refused_by_name(monkeypatch):
    found = pretend_mac(monkeypatch, "xnu-8020/RELEASE_X86_64", version="12.7.6")
    with pytest.raises(BackendError, match=r"need macOS 13 or later, .* has 12\.7\.6"):
        platforms.check_system(found)


def test_linux_on_arm_is_refused_with_the_way_round(monkeypatch):
    monkeypatch.setattr(platforms.platform, "machine", lambda: "aarch64")
    with pytest.raises(BackendError, match=r"no build for Linux on aarch64.*pip install"):
        platforms.check_system(platforms.LINUX)
