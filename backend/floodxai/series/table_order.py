"""Series come site by site, which makes grouping them cheap."""

import numpy as np
import pandas as pd


def site_codes(site: pd.Series, *, sort: bool = False) -> tuple[np.ndarray, pd.Index]:
    """``pd.factorize``, looking up only the first row of each run of one site."""
    ids = site.cat.codes.to_numpy() if site.dtype == "category" else site.array
    starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1])[: len(ids)])
    codes, names = pd.factorize(site.take(starts).astype("str"), sort=sort)
    return codes.repeat(np.diff(starts, append=len(ids))), names


def as_text(site: pd.Series) -> pd.Series:
    """``astype("str")``, which would make a Python object of each row of a categorical."""
    codes, names = site_codes(site)
    return pd.Series(names.array.take(codes, allow_fill=True), site.index)


def is_in_order(rows: pd.DataFrame) -> bool:
    """Sorted by site and time, each once. Checking is much faster than sorting."""
    site, _ = site_codes(rows["site"], sort=True)
    times = rows["date"].to_numpy()
    later = (site[1:] > site[:-1]) | ((site[1:] == site[:-1]) & (times[1:] > times[:-1]))
    return bool(later.all())
