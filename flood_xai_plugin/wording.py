"""What the panel says about a record, besides its opening sentence."""

import re

from ..processing_provider.translation import tr
from .reasons import prediction, total
from .stored import BASE, Legend, Record, number

_NAMING_COLUMNS = ("street", "segment", "site", "event", "storm", "year", "date")
_MIDNIGHT = re.compile(r" 00:00(:00)?( UTC)?$")
_CHANCE_DAYS = (3, 7, 14)


def title(record: Record) -> str:
    names = [n for n in _NAMING_COLUMNS if record.get(n)]
    if "date" in names and "year" in names:
        names.remove("year")
    if "street" in names and "segment" in names:
        names.remove("segment")
    parts = [_MIDNIGHT.sub("", str(record[name])) for name in names]
    if "discharge" in record and (period := number(record.get("return_period"))):
        parts.append(tr("{period} years").format(period=f"{period:g}"))
    return ", ".join(parts)


def is_plain(legend: Legend) -> bool:
    """Whether contributions are in a unit that a reader knows, such as days."""
    return legend.scale == "value" and "logarithm" not in legend.explains


def details(legend: Legend, record: Record) -> str:
    lines = []
    if legend.scale != "value" and (score := prediction(legend, record)) is not None:
        lines.append(f"{_explained(legend)}: {score:.3g}")
    if legend.step > 1:
        coarse = tr("One cell in {} each way was explained, so the map may differ right here.")
        lines.append(coarse.format(legend.step))
    chances = [number(record.get(f"chance_{days}d")) for days in _CHANCE_DAYS]
    if None not in chances:
        shares = ", ".join(f"{chance:.0%}" for chance in chances)
        lines.append(tr("Chance that the rise starts within 3, 7 and 14 days: {}").format(shares))
    if (chance := number(record.get("flood_chance"))) is not None:
        lines.append(tr("Chance that this storm floods: {}").format(f"{chance:.0%}"))
    if record.get("chance") == "likely":
        lines.append(tr("It closes even with more drainage and higher ground."))
    elif record.get("chance") == "possible":
        lines.append(tr("Whether it closes depends on the drainage and the DEM's error."))
    if beyond := record.get("outside_predictors") or record.get("beyond_range"):
        lines.append(tr("Beyond the training data: {}").format(beyond))
    return "\n".join(lines)


def arithmetic(legend: Legend, record: Record) -> str:
    """How the factors add up, for those who unfold them."""
    if (end := total(legend, record)) is None:
        return ""
    scale = _explained(legend) if legend.scale == "value" else legend.scale.capitalize()
    words = tr("{scale}: the bars lead from a base of {base} to {total}.")
    return words.format(scale=scale, base=f"{number(record[BASE]):.3g}", total=f"{end:.3g}")


def _explained(legend: Legend) -> str:
    return legend.explains[:1].upper() + legend.explains[1:]
