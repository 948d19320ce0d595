"""The user's settings. An empty one means the tool's own default."""

from typing import Any

from qgis.core import QgsSettings

# Each but the first is also the name of the tool parameter that it fills.
NAMES = ("python", "device", "jobs", "scheduler", "work_folder")


def read(name: str) -> str:
    return QgsSettings().value(f"floodxai/{name}", "", str).strip()


def write(name: str, value: str) -> None:
    QgsSettings().setValue(f"floodxai/{name}", value)


def with_defaults(arguments: dict[str, Any], declared: list[dict[str, Any]]) -> dict[str, Any]:
    """Fill in the settings for which the dialog was left at its default."""
    left_alone = [
        p["name"] for p in declared if arguments.get(p["name"], p["default"]) == p["default"]
    ]
    return arguments | {name: read(name) for name in NAMES[1:] if name in left_alone and read(name)}
