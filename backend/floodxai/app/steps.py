"""The tools in the order in which a user takes them, each with its page of the manual."""

from collections.abc import Mapping
from typing import NamedTuple


class Step(NamedTuple):
    """``page`` is under ``docs``, without its ending. Later steps need no optional one."""

    page: str
    optional: bool = False


class Workflow(NamedTuple):
    """``caveat`` holds for all its results, and is printed under each of their maps."""

    steps: Mapping[str, Step]
    caveat: str = ""


# By the tools' group.
WORKFLOWS = {
    "Getting started": Workflow(
        {
            "setup-backend": Step("desktop"),
            "doctor": Step("desktop"),
            "sample-data": Step("desktop"),
        }
    ),
    "Susceptibility": Workflow(
        {
            "flood-extent": Step("susceptibility", optional=True),
            "terrain-factors": Step("terrain", optional=True),
            "screen-factors": Step("susceptibility", optional=True),
            "compare-learners": Step("susceptibility", optional=True),
            "map-susceptibility": Step("susceptibility"),
            "explain-susceptibility": Step("study"),
            "flood-exposure": Step("exposure"),
            "susceptibility-hotspots": Step("susceptibility"),
            "apply-susceptibility": Step("susceptibility"),
        },
        "Susceptibility ranks land by how prone it is to flood. It gives no depth and no return "
        "period, and is no regulatory flood map.",
    ),
    "Roads": Workflow(
        {
            "forecast-roads": Step("forecast"),
            "segment-roads": Step("roads"),
            "road-events": Step("roads"),
            "train-road-model": Step("roads"),
            "attribute-roads": Step("roads"),
        },
        "Pumps, culverts, waves and blocked drains are not modelled. A road that is shown dry may "
        "still flood.",
    ),
    "Series": Workflow({"import-series": Step("series"), "catchment-weather": Step("series")}),
    "Flood mechanisms": Workflow(
        {
            "flood-mechanisms": Step("mechanisms"),
            "explain-flood": Step("mechanisms"),
            "cluster-mechanisms": Step("mechanisms", optional=True),
            "mechanism-trends": Step("trends"),
        },
        "A mechanism is what a model of the record relied on, and is no proof of cause.",
    ),
    "Peak discharge": Workflow(
        {
            "basin-descriptors": Step("peaks"),
            "flood-events": Step("peaks"),
            "train-peak-model": Step("peaks"),
            "predict-peaks": Step("peaks"),
        },
        "A predicted peak is a statistical estimate from gauged basins. Read it with its interval.",
    ),
    "Flood frequency": Workflow(
        {
            "flood-frequency": Step("frequency"),
            "train-frequency-model": Step("frequency"),
            "predict-frequency": Step("frequency"),
        },
        "Return periods take the future to be like the record. Read each flood with its interval.",
    ),
    "Spring onset": Workflow(
        {
            "onset-table": Step("onset", optional=True),
            "train-onset-model": Step("onset"),
            "forecast-onset": Step("onset"),
        },
        "The onset is the day on which a river starts to rise. It says nothing of how high.",
    ),
}


def place_of(name: str, group: str) -> dict[str, object]:
    """A tool's entries in the manifest. One that is not listed here comes last."""
    steps = dict(WORKFLOWS[group].steps if group in WORKFLOWS else {})
    step = steps.setdefault(name, Step("tools"))
    return {"step": list(steps).index(name) + 1, "optional": step.optional, "manual": step.page}
