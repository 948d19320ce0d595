"""How a tool offers the registry's learners, and takes an estimator in Python."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import PlainValidator, model_validator

from floodxai.learn import learners
from floodxai.learn.learners import Estimator, Task
from floodxai.runtime import parameters as declare

_ESTIMATORS = (
    " In Python it may be a scikit-learn estimator, which is validated but cannot be saved."
)


def learner(
    label: str,
    help: str,
    default: Any,
    *,
    task: Task,
    tiles: bool = False,
    own: Sequence[str] = (),
    advanced: bool = False,
) -> Any:
    """A setting annotated as ``learners.Choice``, or as a list of them if the default is a list.

    ``own`` names the learners that only this workflow can train.
    """
    names = [*own, *learners.names(task, tiles)]

    def check(choice: Any) -> learners.Choice:
        if _is_estimator(choice):
            method = "predict_proba" if task == "classify" else "predict"
            if not hasattr(choice, method) or (
                task == "regress" and hasattr(choice, "predict_proba")
            ):
                kind = "classifier with predict_proba" if task == "classify" else "regressor"
                raise ValueError(f"this tool needs a {kind}")
        elif choice not in names:
            raise ValueError(f"it must be {', '.join(map(repr, names[:-1]))} or {names[-1]!r}")
        return choice

    def check_each(choices: Any) -> list[learners.Choice]:
        is_one = isinstance(choices, str) or _is_estimator(choices)
        return [check(choice) for choice in ([choices] if is_one else choices)]

    field = declare.option(label, help + _ESTIMATORS, default, advanced=advanced)
    field.json_schema_extra.update(choices=names, estimator=True)
    field.metadata.append(PlainValidator(check_each if isinstance(default, list) else check))
    return field


class TakesEstimators(declare.Parameters):
    """Base for tools with ``learner`` or ``learners``."""

    @model_validator(mode="before")
    @classmethod
    def _estimators_are_not_saved(cls, given: Mapping[str, Any]) -> Mapping[str, Any]:
        chosen = given.get("learners", given.get("learner"))
        choices = chosen if isinstance(chosen, list | tuple) else [chosen]
        if given.get("model_output") and any(map(_is_estimator, choices)):
            raise ValueError(learners.NOT_SAVED + " Leave out model_output.")
        return given


def _is_estimator(choice: object) -> bool:
    return isinstance(choice, Estimator) and not isinstance(choice, type)
