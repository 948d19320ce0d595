"""Series come site by site, which makes grouping them cheap."""

import numpy as np
import pandas as pd
import pyarrow as pa


def site_codes(site: pd.Series, *, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """``pd.factorize``, looking up only the first row of each run of one site."""
    starts = run_starts(site)
    codes, names = pd.factorize(site.take(starts).astype("str"), sort=sort)
    return codes.astype(np.int32).repeat(np.diff(starts, append=len(site))), names


def run_starts(site: pd.Series) -> np.ndarray:
    """The first row of each run of one site."""
    ids = site.cat.codes.to_numpy() if site.dtype == "category" else site.array
    return np.flatnonzero(np.append(True, ids[1:] != ids[:-1])[: len(ids)])


def as_text(site: pd.Series) -> pd.Series:
    """``astype("str")``, which would make a Python object of each row of a categorical."""
    starts = run_starts(site)
    runs = zip(site.take(starts), np.diff(starts, append=len(site)).tolist(), strict=True)
    parts = [pa.repeat(pa.scalar(name, pa.large_string()), length) for name, length in runs]
    return pd.Series(pa.chunked_array(parts, pa.large_string()), site.index, "str")


def is_in_order(rows: pd.DataFrame) -> bool:
    """Sorted by site and time, each once. Checking is much faster than sorting."""
    site, _ = site_codes(rows["site"], sort=True)
    times = rows["date"].to_numpy()
    later = (site[1:] > site[:-1]) | ((site[1:] == site[:-1]) & (times[1:] > times[:-1]))
    return bool(later.all())
