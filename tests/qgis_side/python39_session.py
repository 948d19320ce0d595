"""Imports every module of the plugin, and declares and reads every tool's parameters."""

import importlib
import json
import pkgutil
import sys
from unittest.mock import MagicMock

import stand_in_qgis

stand_in_qgis.install()
plugin = importlib.import_module("flood_xai")
modules = [module.name for module in pkgutil.walk_packages(plugin.__path__, "flood_xai.")]
for name in modules:
    importlib.import_module(name)
plugin.classFactory(MagicMock())

provider = plugin.processing_provider
tools = json.loads(provider.locations.MANIFEST.read_text(encoding="utf-8"))["tools"]
tools.append(provider.setup.algorithm.SetupAlgorithm.for_this_computer().tool)
definitions = [provider.definitions.definition(p, t) for t in tools for p in t["parameters"]]
state = provider.interpreter.own_installation().state()
print(json.dumps({"python": sys.version_info[:2], "modules": modules, "state": state}))
