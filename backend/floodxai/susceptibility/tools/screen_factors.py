from pathlib import Path

import numpy as np
import pandas as pd

from floodxai.io.tables import write_table
from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.errors import InputError
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool
from floodxai.susceptibility import parameters as shared
from floodxai.susceptibility import screening
from floodxai.susceptibility.evaluation import FEWEST_OF_A_CLASS
from floodxai.susceptibility.reports.factor_report import screening_section
from floodxai.susceptibility.source import open_samples


class Parameters(declare.Reported, shared.SampleSource):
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
    "Screen factors", group="Susceptibility", tags=["vif", "relieff", "collinearity", "selection"]
)
def screen_factors(p: Parameters) -> Result:
    """Finds factors that repeat each other or say little about floods, and recommends a set.

    It gives each factor's variance inflation (VIF), its ReliefF weight and its rank correlations.
    """
    samples, _ = open_samples(p, until=0.7)
    complete = ~np.isnan(samples.x).any(axis=1)
    feedback.drop("samples", (~complete).sum(), "a factor has no value")
    x, y, features = samples.x[complete], samples.y[complete], samples.features
    if np.bincount(y, minlength=2).min() < FEWEST_OF_A_CLASS:
        raise InputError(f"Screening needs {FEWEST_OF_A_CLASS} complete samples of each class.")
    is_class = np.array([feature.classes is not None for feature in features])
    vif = np.full(len(features), np.nan)
    if not is_class.all():
        vif[~is_class] = screening.variance_inflation(x[:, ~is_class])
    some = np.concatenate([np.flatnonzero(y == c)[: screening.RELIEF_SAMPLES // 2] for c in (0, 1)])
    relief = screening.relief_weights(x[some], y[some], is_class, p.neighbours)
    dropped = screening.reasons_to_drop(x, relief, is_class, p.vif_limit)
    correlation = np.where(is_class | is_class[:, None], 0, screening.rank_correlations(x))
    closest = np.abs(correlation - np.diag(correlation.diagonal())).argmax(axis=1)
    table = pd.DataFrame(
        {
            "factor": [feature.name for feature in features],
            "vif": vif,
            "collinear": vif > p.vif_limit,
            "relieff": relief,
            "closest_factor": [features[index].name for index in closest],
            "correlation": correlation[np.arange(len(features)), closest],
            "recommended": [index not in dropped for index in range(len(features))],
            "reason": [dropped.get(index, "") for index in range(len(features))],
        }
    )
    table.loc[is_class, ["closest_factor", "correlation"]] = None
    table = table.sort_values("relieff", ascending=False)
    write_table(table, p.output)
    recommended = table["factor"][table["recommended"]].tolist()
    finding = (
        f"{table['collinear'].sum()} of {len(table)} factors have a VIF above {p.vif_limit:g}. "
        f"The recommended set has {len(recommended)}: {', '.join(recommended)}."
    )
    names = [feature.name for feature in features if feature.classes is None]
    sections = [screening_section(table, names, correlation[~is_class][:, ~is_class])]
    return Result(
        finding, {"recommended": recommended, "factors": table.to_dict("records")}, sections
    )
