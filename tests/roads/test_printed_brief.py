import os
import re
import shutil
import subprocess

import geopandas
import pytest

import floodxai
from floodxai.report.page import render

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.mark.skipif(not BROWSER, reason="printing needs Chromium")
@pytest.mark.parametrize("paper", ["A4", "letter"])
def test_a_full_brief_prints_on_one_page(sample, tmp_path, paper):
    town = sample("roads")
    roads = geopandas.read_file(town / "roads.gpkg")
    names = [f"North Martin Luther King Boulevard {number}" for number in roads.index]
    roads = roads[["geometry"]].assign(name=names, highway="residential")
    result = floodxai.forecast_roads(
        roads=roads, dem=town / "dem.tif", rain_total=120, tide_peak=1.3
    )
    result.warnings[:] = ["A warning that is long enough to take two lines of the page. " * 3] * 3
    # The methods and the settings come after the brief, and may have a page of their own.
    style = f"<style>@page {{ size: {paper}; }} .record {{ display: none; }}</style>"
    page, printed = tmp_path / "brief.html", tmp_path / "brief.pdf"
    page.write_text(render(result).replace("</head>", f"{style}</head>"), encoding="utf-8")
    options = ["--headless", "--disable-gpu", "--no-first-run", f"--user-data-dir={tmp_path}"]
    options += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [BROWSER, *options, *OFFLINE, f"--print-to-pdf={printed}", page.as_uri()]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    assert len(re.findall(rb"/Type\s*/Page\b", printed.read_bytes())) == 1
