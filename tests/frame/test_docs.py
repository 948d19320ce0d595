import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from floodxai.app import manifest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def script_of(page):
    """Blocks marked sh, and then the Python. Those marked bash need the reader's own files."""
    shell = "".join(blocks(page, "sh"))
    python = "".join(blocks(page, "python")) if shell or page.name == "python.md" else ""
    return shell + (f"python - <<'END'\n{python}END\n" if python else "")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[^)]*\)", page.read_text())
    assert [t for t in targets if t != "https" and not (page.parent / t).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_qgis_commands_name_real_parameters(page):
    declared = {t["id"]: {p["name"].upper() for p in t["parameters"]} for t in manifest.tools()}
    declared["setup_backend"] = {"DEEP", "CLUSTER", "PYTHON", "FILES", "SAVE_FILES"}
    text = page.read_text().replace("\\\n", " ")
    for tool, words in re.findall(r"qgis_process run floodxai:(\w+)(.*)", text):
        assert set(re.findall(r"\b([A-Z][A-Z_\d]+)=", words)) <= declared[tool]


@pytest.mark.slow
@pytest.mark.parametrize("page", [p for p in PAGES if script_of(p)], ids=name_of)
def test_the_walk_through_runs_as_written(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-euc", script_of(page)],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "MPLBACKEND": "agg"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
