"""QGIS 3.40 for macOS has Python 3.9, and QGIS 4 has Qt 6. Both run here with QGIS stood in for."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from scripts import conda
from scripts.qgis_profile import install_plugin


def run(python, script, folder):
    variables = {
        "PYTHONPATH": str(install_plugin(folder)),
        "XDG_DATA_HOME": str(folder),
        "QT_QPA_PLATFORM": "offscreen",
    }
    command = [python, Path(__file__).with_name(script)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_the_qgis_side_loads_on_python_39(tmp_path):
    seen = run(conda.python("3.9") / "bin/python", "python39_session.py", tmp_path)
    assert (seen["python"], seen["state"]) == ([3, 9], "missing")
    sources = (tmp_path / "plugins/flood_xai").glob("[fp]*/**/*.py")
    assert len(seen["modules"]) == len(list(sources))


@pytest.mark.slow
def test_the_widgets_work_under_pyqt6(tmp_path):
    seen = run(sys.executable, "qt6_session.py", tmp_path)
    assert seen.pop("long labels differ")
    assert seen == {"largest": "2002", "clicked": "2001", "painted": True, "jobs": "3"}
