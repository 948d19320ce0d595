"""The rules that every tool's dialog keeps, and the manual that it links to."""

import re
from urllib.parse import urldefrag

import pytest

from floodxai.app import manifest
from floodxai.app.steps import WORKFLOWS
from scripts.qgis_profile import install_plugin

every_tool = pytest.mark.parametrize("tool", manifest.tools(), ids=lambda tool: tool["name"])


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    return install_plugin(tmp_path_factory.mktemp("zip")) / "flood_xai/manual"


@every_tool
def test_at_most_seven_inputs_are_in_front_with_all_that_are_needed(tool):
    inputs = [p for p in tool["parameters"] if not p["output"]]
    front = {p["name"] for p in inputs if not p["advanced"]}
    needed = {p["name"] for p in inputs if p["required"] or p.get("needed_unless")}
    assert len(front) <= 7
    assert needed <= front
    assert needed or not any(p["type"] == "path" for p in inputs)


@every_tool
def test_a_tool_has_a_step_and_a_page_in_the_installed_manual(tool, manual):
    assert tool["name"] in WORKFLOWS[tool["group"]].steps
    # The toolbox would sort "10." before "2.".
    assert tool["step"] <= 9
    page = (manual / "docs" / f"{tool['manual']}.html").read_text("utf-8")
    assert tool["name"] in page or tool["id"] in page


def test_every_link_of_the_manual_leads_to_its_page_and_heading(manual):
    broken = []
    for page in manual.rglob("*.html"):
        for link in re.findall(r'(?:href|src)="([^":]+)"', page.read_text("utf-8")):
            name, heading = urldefrag(link)
            target = page.parent / name if name else page
            if not target.is_file() or (heading and f'id="{heading}"' not in target.read_text()):
                broken.append(f"{page.name}: {link}")
    assert broken == []
