from typing import Any

from floodxai.learn import learners
from floodxai.runtime import feedback
from floodxai.runtime.result import Result, Section, Table
from floodxai.runtime.tool import tool
from floodxai.susceptibility import methods, reports, sampling
from floodxai.susceptibility.evaluation import scores_of
from floodxai.susceptibility.map_raster import UNVALIDATED, DrawnMap
from floodxai.susceptibility.tools import _options as options

_TEST_SAMPLES = 50_000


class Parameters(
    options.MapOutputs,
    options.RunParameters,
    options.InventoryParameters,
    options.FactorParameters,
    options.TransferParameters,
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
    front=[
        "trained_model",
        "dem",
        "extra_factors",
        "permanent_water",
        "study_area",
        "inventory",
        "flood_values",
    ],
    needed_unless={"dem": ["factor_stack"]},
)
def apply_susceptibility(p: Parameters) -> Result:
    """Maps another area with a trained susceptibility model.

    The model keeps its class breaks, and marks terrain unlike any that it has seen. Far from its
    training area, a blend gives way to terrain alone. Give extra factors under the file names that
    it was trained with. An inventory is optional: it measures how well the model does here.

    Source:
        Unfamiliar terrain is that outside the area of applicability of Meyer and Pebesma (2021,
        doi:10.1111/2041-210X.13650).

    Example:
        >>> import floodxai
        >>> dem, floods = "sample/susceptibility/dem.tif", "sample/susceptibility/floods.gpkg"
        >>> quick = {"factors": ["hand_10km2", "slope"], "samples": 500}
        >>> model = floodxai.map_susceptibility(dem=dem, inventory=floods, **quick).model
        >>> result = floodxai.apply_susceptibility(trained_model=model, dem=dem)
        >>> result.raster["band"].values.tolist()
        ['susceptibility', 'class', 'unfamiliar', 'uncertainty']
    """
    sources = p.factor_sources()
    model = p.model_for(sources.grid())
    maps = model.maps(p.device)
    inventory = p.read_inventory(sources.grid(), study=sources.study) if p.inventory else None
    with feedback.step("", 0, 0.6):
        stack = model.open_stack(sources)
    with feedback.step("Mapping", 0.6, 0.95):
        labels = p.map_labels(sources, inventory)
        drawn = p.draw_maps(maps, stack, labels, new_area=True, tested=bool(inventory))
    has_learnt = maps[0].details.auc is not None
    values: dict[str, Any] = {}
    tests = []
    if has_learnt:
        tests.append(reports.score_row("Held-out blocks where it was trained", model.card.scores))
    rows = [each.class_rows() for each in drawn]
    if inventory:
        complete = sampling.complete_cells(stack)
        samples = sampling.draw_samples(
            stack,
            complete,
            inventory.labels,
            _TEST_SAMPLES,
            seed=0,
            presence_only=inventory.presence_only,
        )
        score = maps[0].scorer.score_samples(samples)
        values = scores_of(samples, score)
        rows[0] = drawn[0].class_rows(score[samples.y == 1])
        tests.append(reports.score_row("This area's inventory", values))
    sections = [reports.map_section(*pair, "Floods") for pair in zip(drawn, rows, strict=True)]
    origin = "The model is terrain alone, and has learnt from no floods."
    if has_learnt:
        learner = learners.label(model.card.learner)
        origin = f"The model is {learner}, validated on {model.card.validation}."
        if maps[0].is_led_by_terrain:
            origin += " Here it gives way to terrain, so that validation is not of this map."
    caption = "An inventory that the model was trained on gives optimistic scores."
    caveats = inventory.caveats if inventory else []
    trust = Section("How far to trust it", [origin, Table(caption, tests), *caveats])
    sections.append(trust if tests else reports.terrain_section())
    unfamiliar = drawn[0].unfamiliar_share if has_learnt else None
    finding = _finding(drawn[0], unfamiliar, values.get("auc"))
    values |= {"unfamiliar_share": unfamiliar, "classes": rows[0]}
    is_terrains = maps[0].is_led_by_terrain
    skill = methods.NOT_VALIDATED if is_terrains else f"{methods.skill(model)} Not tested here."
    if values.get("auc") is not None:
        skill = f"AUC {values['auc']:.2f} on this area's inventory; too good if it was trained on."
    return Result(
        finding,
        values,
        sections,
        tables=options.hatching(drawn[0]),
        methods=methods.applying(model, led_by_terrain=is_terrains, tested=bool(inventory)),
        skill=skill,
        **options.type_maps(drawn),
    )


def _finding(drawn: DrawnMap, unfamiliar_share: float | None, auc: float | None) -> str:
    cover = f"The high and very high classes cover {drawn.class_shares[3:].sum():.0%} of the area"
    if unfamiliar_share is not None:
        cover += f", and {unfamiliar_share:.0%} of it is unlike the training data"
    if auc is not None:
        return f"{cover}. On this area's inventory the AUC is {auc:.3f}."
    if drawn.trained.is_led_by_terrain:
        return f"{cover}. {UNVALIDATED}"
    return (
        f"{cover}. The map was not checked against floods here, and a model can do far worse in "
        "another landscape than where it was trained."
    )
