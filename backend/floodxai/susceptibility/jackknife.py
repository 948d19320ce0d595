"""The paper's sensitivity test: retrain without each cause, and see how much AUC is lost."""

from collections.abc import Sequence

from floodxai.runtime import feedback
from floodxai.susceptibility.causes import Cause
from floodxai.susceptibility.evaluation import Design, Fit, cross_validate
from floodxai.susceptibility.sampling import Samples


def jackknife(fit: Fit, samples: Samples, design: Design, causes: Sequence[Cause]) -> list[dict]:
    """The relative decrease in held-out AUC, in percent; negative if the model does better without.

    The paper takes the absolute value, which would rank a harmful factor as a useful one.
    """
    rounds = len(causes) + 1
    with feedback.step("", 0, 1 / rounds):
        whole = cross_validate(fit, samples, design).auc
    rows = []
    for done, cause in enumerate(causes, 1):
        rest = [index for index in range(len(samples.features)) if index not in cause.factors]
        with feedback.step(f"Retraining without {cause.label}", done / rounds, (done + 1) / rounds):
            without = cross_validate(fit, samples.only(rest), design).auc if rest else 0.5
        rows.append(
            {
                "cause": cause.label,
                "auc": whole,
                "auc_without": without,
                "decrease_percent": 100 * (whole - without) / whole,
            }
        )
    return sorted(rows, key=lambda row: row["auc_without"])
