"""Calls the plugin's own code as QGIS would, in a Python that has no QGIS.

as_qgis.py PLUGINS FUNCTION JSON-OF-ARGUMENTS prints its log, and last the outcome as JSON.
"""

import json
import os
import sys
import tempfile
import urllib.request
from pathlib import Path

sys.path.insert(0, sys.argv[1])

from flood_xai.processing_provider import locks
from flood_xai.processing_provider.child import JOB_ARGUMENTS, run_job
from flood_xai.processing_provider.environment import without_qgis
from flood_xai.processing_provider.installation import Installation
from flood_xai.processing_provider.process import BackendError
from flood_xai.processing_provider.setup import build
from flood_xai.processing_provider.setup.steps import Host

INSTALLATION = Installation.of_profile(os.path.expandvars(r"%APPDATA%\QGIS\QGIS3\profiles\default"))
ENVIRONMENT = without_qgis(os.environ, [Path(os.environ["OSGEO4W_ROOT"])])


class Feedback:
    def __init__(self, cancel_at):
        self._cancel_at, self._cancelled = cancel_at, False

    def pushInfo(self, text):
        print(text, flush=True)
        self._cancelled |= bool(self._cancel_at) and self._cancel_at in text

    pushConsoleInfo = pushInfo

    def pushWarning(self, text):
        self.pushInfo(f"Warning: {text}")

    def setProgress(self, percent):
        pass

    def isCanceled(self):
        return self._cancelled


def set_up(cancel_at="", **choices):
    folders = {name: Path(value) for name, value in choices.items() if name.endswith("_files")}
    host = Host(ENVIRONMENT, lambda url: urllib.request.urlopen(url).read(), Feedback(cancel_at))
    return str(build.set_up(INSTALLATION, build.Choices(**choices | folders), host).python)


def run_tool(tool, arguments, cancel_at="", held_open=os.devnull):
    assert INSTALLATION.state() == "ready"
    feedback, (environment, _) = Feedback(cancel_at), INSTALLATION.current()
    with INSTALLATION.in_use(), Path(held_open).open("rb"):
        return run_job(
            [str(environment.python), *JOB_ARGUMENTS],
            job={"tool": tool, "arguments": arguments},
            environment=ENVIRONMENT,
            folder=Path(tempfile.mkdtemp()),
            listener=lambda event: feedback.pushInfo(event.get("text", event["type"])),
            is_cancelled=feedback.isCanceled,
        )


def is_in_use():
    environment, _ = INSTALLATION.current()
    return locks.is_in_use(environment.folder, program=environment.python)


try:
    print(json.dumps({"value": globals()[sys.argv[2]](**json.loads(sys.argv[3]))}))
except BackendError as error:
    print(json.dumps({"error": str(error)}))
