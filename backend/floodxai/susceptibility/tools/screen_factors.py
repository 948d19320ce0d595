from pathlib import Path

import numpy as np

from floodxai.io.outputs import TableOutput
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, reports
from floodxai.susceptibility.evaluation import FEWEST_OF_A_CLASS
from floodxai.susceptibility.screening import screen
from floodxai.susceptibility.tools import _options as options


class Parameters(declare.Reported, options.SampleSource):
    vif_limit: float = declare.option("VIF limit", "A higher VIF is flagged.", 9.0, minimum=1)
    neighbours: int = declare.option(
        "ReliefF neighbours",
        "How many of each class a sample is compared with.",
        10,
        minimum=1,
        maximum=200,
    )
    jobs: int | None = declare.jobs()
    output: Path = declare.table_output(
        "Factor screening", "A row for each factor. The mapping tool accepts it as its screening."
    )


@tool(
    "Screen factors",
    group="Susceptibility",
    tags=["vif", "relieff", "collinearity", "selection"],
    front=[
        "dem",
        "inventory",
        "flood_values",
        "surveyed_area",
        "permanent_water",
        "extra_factors",
        "class_factors",
    ],
    needed_unless=options.SAMPLE_INPUTS,
)
def screen_factors(p: Parameters) -> Result:
    """Finds factors that repeat each other or say little about floods, and recommends a set.

    It gives each factor's variance inflation (VIF), its ReliefF weight and its rank correlations.

    Source:
        The screening by VIF and ReliefF follows Snowmelt Flood Susceptibility Assessment in Kunlun
        Mountains Based on the Swin Transformer Deep Learning Method.

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> floodxai.screen_factors(dem=dem, inventory=floods, **quick).table["factor"].tolist()
        ['hand_10km2', 'slope']
    """
    with feedback.step("", 0, 0.7):
        samples, _ = p.read_samples()
    complete = ~np.isnan(samples.x).any(axis=1)
    feedback.drop("samples", (~complete).sum(), "a factor has no value")
    samples = samples.take(np.flatnonzero(complete))
    if np.bincount(samples.y, minlength=2).min() < FEWEST_OF_A_CLASS:
        raise InputError(f"Screening needs {FEWEST_OF_A_CLASS} complete samples of each class.")
    table, correlation = screen(samples, neighbours=p.neighbours, vif_limit=p.vif_limit)
    recommended = table["factor"][table["recommended"]].tolist()
    finding = (
        f"{table['collinear'].sum()} of {len(table)} factors have a VIF above {p.vif_limit:g}. "
        f"The recommended set has {len(recommended)}: {', '.join(recommended)}."
    )
    values = {"recommended": recommended, "factors": table.to_dict("records")}
    sections = [reports.screening_section(table, correlation)]
    done = methods.screening(samples, neighbours=p.neighbours, vif_limit=p.vif_limit)
    return Result(finding, values, sections, tables={"output": TableOutput(table)}, methods=done)
