"""The sentence with which the panel opens: what was found at a place, and mainly why."""

from __future__ import annotations

from collections.abc import Sequence

from ..processing_provider.translation import tr
from .reasons import Cause, causes_of, prediction, with_unit
from .stored import Legend, Record, number

_REASONS_TOLD = 2
# A cause with less than this share of the strongest one is not worth a mention.
_LEAST_SHARE = 0.1
_ROAD_VERDICTS = {
    "rain": tr("Flooded by rain"),
    "tide": tr("Flooded by the tide"),
    "rain, compound": tr("Flooded by rain, but only with the tide"),
    "tide, compound": tr("Flooded by the tide, but only with the rain"),
    "undetermined": tr("Flooded"),
    "unknown": tr("Unknown, since the weather is beyond all evidence"),
}
_CLOSURES = {
    "rain": tr("Closed by rain"),
    "tide": tr("Closed by the tide"),
    "compound": tr("Closed by rain and tide together"),
    "cut off": tr("Open, but cut off by closures"),
}
MECHANISMS = {
    "snowmelt": tr("snowmelt"),
    "recent_precipitation": tr("recent precipitation"),
    "antecedent_precipitation": tr("antecedent precipitation"),
}


def opening(legend: Legend, record: Record) -> str:
    if "return_period" in record and "discharge" in record:
        return _design_flood(legend, record)
    if "closes" in record:
        return _closure(record)
    if "onset_date" in record:
        return _onset(record)
    if "predicted_peak" in record:
        peak = _with_interval(record, "predicted_peak", "peak_low", "peak_high", "m³/s")
        return tr("Predicted peak: {peak}.").format(peak=peak) + _movers(legend, record)
    if record.get("mechanism"):
        return _past_flood(record)
    if "driver" in record:
        return _road(legend, record)
    if "values" in legend.related:
        return _cell(legend, record)
    return _movers(legend, record).strip() or tr("No explanation is stored for this one.")


def _cell(legend: Legend, record: Record) -> str:
    score = prediction(legend, record) or 0
    names = list(legend.classes)
    rank = sum(score > top for top in list(legend.classes.values())[:-1])
    # Release 0.1.0 stored no classes.
    verdict = tr(names[rank]) if names else tr("Score {score}").format(score=f"{score:.2f}")
    is_prone = rank >= len(names) // 2 if names else score >= 0.5
    told = _strongest(causes_of(legend, record), is_prone)
    if not told:
        return f"{verdict}."
    # A long phrase reads better last.
    phrases = sorted((cause.phrase for cause in told if cause.phrase), key=len)
    clauses = [tr("this cell is {phrases}").format(phrases=_joined(phrases))] if phrases else []
    clauses += [_fact(cause) for cause in told if not cause.phrase]
    return f"{verdict}: {tr(', and ').join(clauses)}."


def _road(legend: Legend, record: Record) -> str:
    status = str(record.get("status") or record["driver"] or "")
    verdict = _ROAD_VERDICTS.get(status, status.capitalize())
    if number(record.get("flooded")) is None:
        return f"{verdict}."
    told = _strongest(causes_of(legend, record), number(record["flooded"]) == 1)
    return f"{verdict}: {_joined(list(map(_fact, told)))}." if told else f"{verdict}."


def _closure(record: Record) -> str:
    status = str(record.get("status") or "")
    text = _CLOSURES.get(status, status.capitalize())
    if record.get("closes"):
        span = tr(" from {closes} to {reopens}") if record.get("reopens") else tr(" from {closes}")
        text += span.format(closes=_when(record, "closes"), reopens=_when(record, "reopens"))
    if (depth := number(record.get("depth"))) is not None and depth >= 0.005:
        text += tr(": the water is up to {depth} m deep").format(depth=f"{depth:.2f}")
    is_also_cut_off = status == "may close" and number(record.get("cut_off"))
    return f"{text}. " + tr("Closures also cut it off.") if is_also_cut_off else f"{text}."


def _when(record: Record, column: str) -> str:
    """A forecast that was given no time has hours from its peak."""
    if (hours := number(record.get(f"{column}_h"))) is None:
        return str(record.get(column))
    side = tr("{} h before the peak") if hours < 0 else tr("{} h after the peak")
    return side.format(f"{abs(hours):.1f}")


def _onset(record: Record) -> str:
    reasons = str(record.get("reasons") or "")
    if not record["onset_date"]:
        return reasons
    has_started = record.get("started") in (True, "True", "true")
    text = tr("Onset: {date}.") if has_started else tr("Onset: {date} (90%: {low} to {high}).")
    dates = {key: str(record.get(f"onset_{key}_date"))[:10] for key in ("low", "high")}
    return f"{text.format(date=str(record['onset_date'])[:10], **dates)} {reasons}".strip()


def _past_flood(record: Record) -> str:
    is_measured = number(record.get("observed_peak")) is not None
    opening = (
        tr("The flood of {date}, with a peak of {peak},")
        if is_measured
        else tr("The flood of {date}, with a simulated peak of {peak},")
    )
    is_known = record["mechanism"] != "unfamiliar"
    cause = tr("came mainly from {mechanism}.") if is_known else tr("is like no known mechanism.")
    peak = record.get("observed_peak" if is_measured else "simulated_peak")
    return f"{opening} {cause}".format(
        date=str(record.get("date"))[:10],
        peak=with_unit(peak, record.get("unit") or ""),
        mechanism=_mechanism(record),
    )


def _design_flood(legend: Legend, record: Record) -> str:
    text = tr("The {period}-year flood is {flood}.").format(
        period=f"{number(record['return_period']):g}",
        flood=_with_interval(record, "discharge", "low", "high", record.get("unit") or ""),
    )
    if record.get("mechanism") and (share := number(record.get("mechanism_share"))) is not None:
        cause = tr(" Its likeliest cause is {mechanism} ({share}).")
        text += cause.format(mechanism=_mechanism(record), share=f"{share:.0%}")
    return text + _movers(legend, record)


def _mechanism(record: Record) -> str:
    name = str(record["mechanism"])
    return MECHANISMS.get(name, name.replace("_", " "))


def _with_interval(record: Record, best: str, low: str, high: str, unit: str) -> str:
    if number(record[best]) is None:
        return tr("unknown")
    value, bounds = with_unit(record[best], unit), [number(record.get(n)) for n in (low, high)]
    if None in bounds:
        return value
    low, high = (with_unit(bound, "") for bound in bounds)
    return tr("{value} (90%: {low} to {high})").format(value=value, low=low, high=high)


def _movers(legend: Legend, record: Record) -> str:
    causes, text = causes_of(legend, record), ""
    for upwards, words in ((True, tr("{} raises it most.")), (False, tr("{} lowers it most."))):
        if told := _strongest(causes, upwards):
            lead = told[0].lead
            text += " " + words.format(f"{lead.label} ({lead.value})" if lead.value else lead.label)
    return text


def _strongest(causes: Sequence[Cause], upwards: bool) -> list[Cause]:
    """The first few of those that push one way. ``causes`` come with the largest first."""
    own = [cause for cause in causes if (cause.amount > 0 if upwards else cause.amount < 0)]
    return [c for c in own if abs(c.amount) >= _LEAST_SHARE * abs(own[0].amount)][:_REASONS_TOLD]


def _fact(cause: Cause) -> str:
    label, value = cause.lead.label, cause.lead.value
    is_word = label.partition(" ")[0][1:].islower()
    label = label[:1].lower() + label[1:] if is_word else label
    return tr("{factor} is {value}").format(factor=label, value=value) if value else label


def _joined(parts: Sequence[str]) -> str:
    return tr(" and ").join(parts)
