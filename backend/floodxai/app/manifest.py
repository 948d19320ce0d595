"""Reads the generated list of tools, without importing any of them."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

PATH = Path(__file__).with_name("manifest.json")


@cache
def _content() -> dict[str, Any]:
    return json.loads(PATH.read_text(encoding="utf-8"))


def tools() -> list[dict[str, Any]]:
    return _content()["tools"]


def exports() -> dict[str, str]:
    """The package's other public names, each with the module to import it from."""
    return _content()["exports"]


def flag(parameter_name: str) -> str:
    return "--" + parameter_name.replace("_", "-")


def help_text(parameter: Mapping[str, Any]) -> str:
    unit = f" In {parameter['unit']}." if "unit" in parameter else ""
    choices = f" Choices: {', '.join(parameter['choices'])}." if "choices" in parameter else ""
    return parameter["help"] + unit + choices


def default_text(parameter: Mapping[str, Any]) -> str:
    default = parameter["default"]
    if isinstance(default, bool):
        return "on" if default else "off"
    values = default if isinstance(default, list) else [] if default is None else [default]
    return " ".join(map(str, values))
