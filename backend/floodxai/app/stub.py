"""Generates ``floodxai/__init__.pyi``, from which editors and type checkers know the tools."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from floodxai.app import api
from floodxai.learn.trained_model import MODEL_CLASSES

_HEAD = '''\
"""Generated from the tools' declarations by `make manifest`."""

import datetime
from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypeVar

import pandas as pd
import xarray as xr

from floodxai.learn.learners import Estimator
{exports}

__version__: str

_Item = TypeVar("_Item")
_OneOrMore: TypeAlias = _Item | Sequence[_Item]
_Path: TypeAlias = str | PathLike[str]
_Table: TypeAlias = _Path | pd.DataFrame
_Raster: TypeAlias = _Path | xr.DataArray | xr.Dataset
'''
_TYPES = {
    "boolean": "bool",
    "integer": "int",
    "number": "float",
    "text": "str",
    "date": "datetime.date | str",
}
_INPUTS = {"table": "_Table", "vector": "_Table", "raster": "_Raster"}


def stub_text(tools: Sequence[Mapping[str, Any]], exports: Mapping[str, str]) -> str:
    imports = sorted(f"from {module} import {name} as {name}" for name, module in exports.items())
    return "\n".join([_HEAD.format(exports="\n".join(imports)), *map(_function, tools)])


def _function(tool: Mapping[str, Any]) -> str:
    arguments = [_argument(parameter) for parameter in tool["parameters"]]
    arguments.append("progress: Callable[[dict[str, Any]], object] | None = None")
    workflow = tool["module"].split(".")[1]
    model = MODEL_CLASSES[workflow] if api.trains(tool) else "None"
    docstring = api.docstring(tool, wrapped=True).replace("\\", "\\\\")
    return (
        f"def {tool['id']}(\n    *,\n"
        + "".join(f"    {argument},\n" for argument in arguments)
        + f") -> ToolResult[{model}]:\n"
        + textwrap.indent(f'"""{docstring}\n"""\n', "    ")
    )


def _argument(parameter: Mapping[str, Any]) -> str:
    kind = _type(parameter)
    if parameter["multiple"]:
        kind = f"_OneOrMore[{kind}]"
    if api.is_needed(parameter):
        return f"{parameter['name']}: {kind}"
    default = "..." if isinstance(parameter["default"], list) else repr(parameter["default"])
    return f"{parameter['name']}: {kind} | None = {default}"


def _type(parameter: Mapping[str, Any]) -> str:
    if "choices" in parameter:
        choices = f"Literal[{', '.join(map(repr, parameter['choices']))}]"
        return f"{choices} | Estimator" if "estimator" in parameter else choices
    if parameter["output"] or parameter["kind"] == "folder":
        return "_Path"
    if parameter["type"] != "path":
        return _TYPES[parameter["type"]]
    if parameter.get("extensions") == [".fxai"]:
        return "_Path | TrainedModel[Any]"
    return _INPUTS.get(parameter["kind"], "_Table | _Raster")
