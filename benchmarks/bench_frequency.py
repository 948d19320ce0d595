"""Speed of flood frequency."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

import floodxai
from benchmarks.support import Rows, command_line, compared, side_by_side
from benchmarks.validate_frequency import uk_peaks
from floodxai.frequency.curves import RETURN_PERIODS

PEER_RESAMPLES = 500


def against_lmoments3(folder: Path) -> Rows:
    """The UK's 902 gauges with intervals, from file to file. The peer fits only the GEV, and
    bootstraps a quarter as many records as we simulate. Only the command starts Python."""
    from lmoments3 import distr

    def peer() -> None:
        generator, chances, rows = np.random.default_rng(0), 1 - 1 / np.array(RETURN_PERIODS), []
        for site, own in pd.read_csv(uk_peaks(), dtype={"site": str}).groupby("site")["peak"]:
            fitted = distr.gev.lmom_fit(own.to_numpy())
            records = distr.gev.rvs(
                **fitted, size=(PEER_RESAMPLES, len(own)), random_state=generator
            )
            refits = []
            for record in records:
                # It refuses a record whose L-skewness is out of range.
                with suppress(ValueError):
                    refits.append(list(distr.gev.lmom_fit(record).values()))
            floods = distr.gev.ppf(chances, *np.array(refits).T[..., None])
            low, high = np.quantile(floods, [0.05, 0.95], axis=0)
            curve = {"discharge": distr.gev.ppf(chances, **fitted), "low": low, "high": high}
            rows.append(pd.DataFrame({"site": site, "return_period": RETURN_PERIODS, **curve}))
        pd.concat(rows).to_csv(folder / "peer.csv", index=False)

    given = {"peaks": uk_peaks(), "output": folder / "ours.csv", "no_report": True}
    # One round, since a second call in Python would find its simulations made.
    in_python, as_command, other = side_by_side(
        lambda: floodxai.flood_frequency(**given),
        lambda: command_line("flood_frequency", **given),
        peer,
        rounds=1,
    )
    ours, theirs = (pd.read_csv(folder / name)["discharge"] for name in ("ours.csv", "peer.csv"))
    gap = {"median gap": (ours / theirs - 1).abs().median()}
    return [
        compared(f"902 gauges with intervals, {way}", "lmoments3", own, other) | gap
        for way, own in (("in Python", in_python), ("as a command", as_command))
    ]


CASES = [against_lmoments3]
