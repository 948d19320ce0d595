"""The formats in which agencies deliver series. Each module has ``recognises`` and ``read``."""

import sqlite3

from floodxai.runtime.errors import InputError
from floodxai.series.formats import (
    camels_flow,
    camels_forcing,
    caravan,
    form14,
    grdc,
    hydat_csv,
    hydat_database,
    mopex,
    plain,
    power,
    site_list,
    usgs_json,
    usgs_rdb,
)
from floodxai.series.formats.delivery import Delivery, Source

# The first that recognises a file reads it.
_FORMATS = (
    form14,
    grdc,
    usgs_rdb,
    usgs_json,
    power,
    camels_forcing,
    camels_flow,
    mopex,
    hydat_csv,
    hydat_database,
    caravan,
    site_list,
    plain,
)


def read_source(source: Source) -> Delivery | None:
    """What the file holds, or None if that is neither series nor sites."""
    for reader in _FORMATS:
        if reader.recognises(source):
            try:
                return reader.read(source)
            except InputError:
                raise
            except (ValueError, LookupError, TypeError, OverflowError, sqlite3.Error) as error:
                raise InputError(
                    f"{source.name} starts as {reader.NAME}, but does not go on as one "
                    f"({str(error).strip()[:200]}). Use the file as it was delivered."
                ) from None
    return None
