"""Everything public is documented, and every example runs as written."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import floodxai
from floodxai.app import manifest

PACKAGE = Path(floodxai.__file__).parent
TOOLS = [tool["id"] for tool in manifest.tools()]
WITH_EXAMPLES = [
    module.name
    for module in pkgutil.walk_packages([str(PACKAGE)], "floodxai.")
    if not module.ispkg
    and ">>>" in PACKAGE.joinpath(*module.name.split(".")[1:]).with_suffix(".py").read_text("utf-8")
    and ".tools." not in module.name
]


@pytest.mark.parametrize("name", [*TOOLS, *manifest.exports()])
def test_a_public_name_has_arguments_a_source_and_an_example(name):
    public = getattr(floodxai, name)
    text = inspect.getdoc(public)
    if inspect.isclass(public) and issubclass(public, Exception):
        assert text
        return
    assert ">>>" in text
    assert "Args:" in text or "Attributes:" in text
    has_no_method = name in ("ToolResult", "TrainedModel", "Trend", "load_model")
    assert has_no_method or re.search(r"Source:|\b(19|20)\d\d\b", text)


@pytest.fixture(scope="module")
def with_sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    floodxai.sample_data(output=folder / "sample")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TOOLS, *WITH_EXAMPLES])
def test_the_examples_run(name, with_sample, monkeypatch):
    monkeypatch.chdir(with_sample)
    owner = getattr(floodxai, name) if name in TOOLS else importlib.import_module(name)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in doctest.DocTestFinder().find(owner):
        runner.run(example)
    assert (runner.failures, runner.tries > 0) == (0, True)
