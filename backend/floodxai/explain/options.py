"""How a tool offers the published explainers."""

from typing import Any

from floodxai.explain.packages import MAX_ROWS
from floodxai.runtime import parameters as declare


def explain_with() -> Any:
    help = (
        "floodxai is the fast way. shap and lime run that published package itself, so that you "
        f"can cite it, on at most {MAX_ROWS:,} rows or cells. lime needs the extra of its name."
    )
    return declare.option("Explain with", help, "floodxai")
