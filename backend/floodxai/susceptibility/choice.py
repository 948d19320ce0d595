"""Picks the factors for a new model, or finds those of a trained one."""

from collections.abc import Sequence

from floodxai.learn.model_file import Feature
from floodxai.runtime.errors import InputError
from floodxai.susceptibility.parameters import FactorChoice
from floodxai.susceptibility.stack import factor_name
from floodxai.terrain.factors import FACTORS, PAPER_FACTORS


def chosen_factors(offered: list[Feature], p: FactorChoice, paper: bool = False) -> list[Feature]:
    class_names = {feature.name for feature in _named(offered, p.class_names)}
    offered = [
        f.model_copy(update={"classes": []}) if f.name in class_names else f for f in offered
    ]
    if names := [*p.factors, *_recommended(p)]:
        return _named(offered, names)
    added = {feature.name for feature in offered} & (FACTORS.keys() - PAPER_FACTORS)
    # Height above sea level says nothing about another valley, and relative heights replace it.
    left_out = added if paper else {"elevation"} if added else set()
    return [feature for feature in offered if feature.name not in left_out]


def trained_factors(offered: list[Feature], trained: Sequence[Feature]) -> list[Feature]:
    names = {feature.name for feature in offered}
    if missing := [feature.name for feature in trained if feature.name not in names]:
        unused = sorted(names - FACTORS.keys() - {feature.name for feature in trained})
        raise InputError(
            f"The model needs the factors {', '.join(missing)}. Give rasters with those names"
            + (f"; it was not trained on {', '.join(unused)}." if unused else ".")
        )
    return list(trained)


def _named(offered: list[Feature], names: Sequence[str]) -> list[Feature]:
    by_name = {feature.name: feature for feature in offered}
    wanted = dict.fromkeys(factor_name(part) for name in names for part in name.split(","))
    if unknown := [name for name in wanted if name and name not in by_name]:
        raise InputError(f"There is no factor {unknown[0]}. There are: {', '.join(by_name)}.")
    return [feature for feature in offered if feature.name in wanted]


def _recommended(p: FactorChoice) -> list[str]:
    if not p.screening:
        return []
    from floodxai.io.tables import Column, read_table

    table = read_table(p.screening, {"factor": Column("text"), "recommended": Column("text")})
    kept = table["factor"][table["recommended"].str.lower().isin(["true", "1", "yes"])].tolist()
    if not kept:
        raise InputError(f"{p.screening.name} recommends no factor.")
    return kept
