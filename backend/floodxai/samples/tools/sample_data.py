from importlib import import_module
from pathlib import Path
from typing import Literal, get_args

from floodxai.runtime import feedback
from floodxai.runtime import parameters as declare
from floodxai.runtime.result import Result
from floodxai.runtime.tool import tool

# Each is a module of floodxai.samples with FILES (name: description) and write(folder, seed).
Workflow = Literal["susceptibility", "roads", "mechanisms", "peaks", "onset"]


class Parameters(declare.Parameters):
    workflows: list[Workflow] = declare.option("Workflows", "Only these. By default, all.", [])
    seed: int = declare.seed()
    output: Path = declare.folder_output("Sample folder", "Gets a folder for each workflow.")


@tool("Write simulated sample data", group="Getting started", tags=["example", "demo"])
def sample_data(p: Parameters) -> Result:
    """Writes simulated inputs for every workflow.

    Nothing in them was measured, and they describe no real place. README.txt lists the files.

    Source:
        The simulators in floodxai.samples.

    Example:
        >>> import floodxai, os
        >>> result = floodxai.sample_data(workflows="onset")
        >>> "series.csv" in os.listdir(f"{result.output}/onset")
        True
    """
    workflows = list(dict.fromkeys(p.workflows or get_args(Workflow)))
    readme = ["SIMULATED DATA. Nothing here was measured, and it describes no real place."]
    for index, workflow in enumerate(workflows):
        share = index / len(workflows), (index + 1) / len(workflows)
        with feedback.step(f"Simulating the {workflow} sample", *share):
            sample = import_module(f"floodxai.samples.{workflow}")
            (p.output / workflow).mkdir(parents=True)
            sample.write(p.output / workflow, p.seed)
        readme += ["", *(f"{workflow}/{name}: {text}" for name, text in sample.FILES.items())]
    (p.output / "README.txt").write_text("\n".join(readme) + "\n", encoding="utf-8")
    return Result(f"Wrote simulated inputs for: {', '.join(workflows)}.")
