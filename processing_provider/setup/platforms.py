"""The platforms that the backend can be built on, and what each needs."""

from __future__ import annotations

import os
import platform
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..process import BackendError

PYTHON_VERSION = "3.12"


class Size(NamedTuple):
    download_gb: float
    disk_gb: float

    def __str__(self) -> str:
        download, disk = (f"{gb:.1f} GB" if gb >= 1 else f"{gb * 1000:.0f} MB" for gb in self)
        return f"about {download} to download and {disk} on disk"


@dataclass(frozen=True)
class Platform:
    """``runtimes`` are the OpenMP and C++ libraries that wheels expect to find on the system."""

    name: str
    title: str
    runtimes: tuple[str, ...]
    base: Size
    extras: dict[str, Size]
    oldest_system: str = "0"

    @property
    def conda_packages(self) -> list[str]:
        # pip needs pysocks behind a SOCKS proxy.
        return [f"python={PYTHON_VERSION}", "pip", "pysocks", *self.runtimes]

    def size(self, extras: Collection[str]) -> Size:
        parts = [self.base, *(self.extras[name] for name in extras)]
        return Size(sum(part.download_gb for part in parts), sum(part.disk_gb for part in parts))


_SMALL_EXTRAS = {"cluster": Size(0.004, 0.015), "lime": Size(0.015, 0.03)}
WINDOWS = Platform(
    name="win-64",
    title="Windows",
    runtimes=("vc14_runtime", "vcomp14"),
    base=Size(0.42, 1.5),
    extras={"deep": Size(0.15, 0.6), "cuda": Size(1.9, 3.0), **_SMALL_EXTRAS},
)
APPLE_SILICON = Platform(
    name="osx-arm64",
    title="macOS on Apple silicon",
    runtimes=("llvm-openmp",),
    base=Size(0.32, 1.1),
    extras={"deep": Size(0.15, 0.6), **_SMALL_EXTRAS},
    oldest_system="14",
)
INTEL_MAC = Platform(
    name="osx-64",
    title="macOS on Intel",
    runtimes=("llvm-openmp",),
    base=Size(0.35, 1.2),
    extras=_SMALL_EXTRAS,
    oldest_system="13",
)
LINUX = Platform(
    name="linux-64",
    title="Linux",
    runtimes=("libgomp", "libstdcxx"),
    base=Size(0.53, 1.8),
    extras={"deep": Size(3.0, 5.5), **_SMALL_EXTRAS},
    oldest_system="2.28",
)
PLATFORMS = (WINDOWS, APPLE_SILICON, INTEL_MAC, LINUX)


def this_platform() -> Platform:
    """Windows on Arm runs x64 programs, and an Intel build of QGIS may be on Apple silicon."""
    if sys.platform == "win32":
        return WINDOWS
    if sys.platform == "darwin":
        return APPLE_SILICON if "ARM64" in platform.version() else INTEL_MAC
    return LINUX


def check_system(target: Platform) -> None:
    """Refuse, before anything is downloaded, a system that some library has no wheel for."""
    if target is WINDOWS:
        return
    if target is LINUX:
        if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
            raise BackendError(
                f"Some libraries have no build for {platform.system()} on {platform.machine()}. "
                'Install the backend with "pip install ." and a compiler, and name its Python '
                "under Settings > Options > Flood XAI."
            )
        system, found = "glibc", platform.libc_ver()[1]
    else:
        system, found = "macOS", platform.mac_ver()[0]
    # To a program built for macOS 10, every later macOS says that it is 10.16.
    if found != "10.16" and _numbers(found) < _numbers(target.oldest_system):
        raise BackendError(
            f"The backend's libraries need {system} {target.oldest_system} or later, and this "
            f"computer has {found or 'none'}."
        )


def has_nvidia_card() -> bool:
    """On Windows, whose NVIDIA driver installs this library."""
    return Path(os.environ.get("SYSTEMROOT", ""), "System32", "nvcuda.dll").is_file()


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
