from typing import Any

from floodxai.learn import learners
from floodxai.learn.scores import classification_scores
from floodxai.runtime import feedback
from floodxai.runtime.result import Result, Section, Table
from floodxai.runtime.tool import tool
from floodxai.susceptibility import parameters as shared
from floodxai.susceptibility import sampling
from floodxai.susceptibility.evaluation import FLOOD_THRESHOLD
from floodxai.susceptibility.inventory import read_inventory
from floodxai.susceptibility.mapping import class_rows, draw_maps, flood_shares, type_layers
from floodxai.susceptibility.reports import map_report
from floodxai.susceptibility.stack import reference_grid
from floodxai.susceptibility.trained import load_trained, open_stack_for

_TEST_SAMPLES = 50_000


class Parameters(
    shared.MapOutputs,
    shared.RunParameters,
    shared.InventoryParameters,
    shared.FactorParameters,
    shared.ModelParameter,
):
    pass


@tool(
    "Apply a susceptibility model",
    group="Susceptibility",
    tags=["predict", "transfer", "applicability"],
    results={
        "unfamiliar_share": "Share of the area unlike the training data",
        "auc": "AUC on this area's inventory, if one is given",
    },
)
def apply_susceptibility(p: Parameters) -> Result:
    """Maps another area with a trained susceptibility model.

    The model keeps its class breaks, and marks terrain unlike any that it has seen. Give extra
    factors under the file names that it was trained with. An inventory is optional: it measures
    how well the model does here.
    """
    trained = load_trained(p.trained_model, p.device)
    inventory = read_inventory(p, reference_grid(p)) if p.inventory else None
    values: dict[str, Any] = {}
    tests = [map_report.score_row("Held-out blocks where it was trained", trained.card.scores)]
    floods = None
    stack = open_stack_for(trained, p, (0, 0.6))
    with feedback.step("Mapping", 0.6, 0.95):
        drawn = draw_maps(trained.maps, stack, p, new_area=True)
    if inventory:
        complete = sampling.complete_cells(stack)
        samples = sampling.draw_samples(stack, complete, inventory.labels, _TEST_SAMPLES, 0)
        score = trained.maps[0].scorer.score_samples(samples)
        values = classification_scores(samples.y, score, score >= FLOOD_THRESHOLD, samples.weight)
        floods = flood_shares(drawn[0], samples, score)
        tests.append(map_report.score_row("This area's inventory", values))
    rows = [class_rows(each, floods if each is drawn[0] else None) for each in drawn]
    sections = [map_report.map_section(*pair, "Floods") for pair in zip(drawn, rows, strict=True)]
    learner = learners.label(trained.card.learner)
    origin = f"The model is {learner}, validated on {trained.card.validation}."
    caption = "An inventory that the model was trained on gives optimistic scores."
    caveats = inventory.caveats if inventory else []
    sections.append(Section("How far to trust it", [origin, Table(caption, tests), *caveats]))
    finding = (
        f"The high and very high classes cover {drawn[0].class_shares[3:].sum():.0%} of the area, "
        f"and {drawn[0].unfamiliar_share:.0%} of it is unlike the training data. "
    ) + (
        f"On this area's inventory the AUC is {values['auc']:.3f}."
        if inventory
        else "The map was not checked against floods here, and a model can do far worse in "
        "another landscape than where it was trained."
    )
    values |= {"unfamiliar_share": drawn[0].unfamiliar_share, "classes": rows[0]}
    return Result(finding, values, sections, layers=type_layers(drawn))
