"""Opens and writes NetCDF files.

On Windows the NetCDF library finds no path with a letter outside ASCII, so it is never given one.
"""

import mmap
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from floodxai.runtime.errors import InputError

_CLASSIC = (b"CDF\x01", b"CDF\x02")


@contextmanager
def open_netcdf(path: Path) -> Iterator[Any]:
    """The file as an ``xarray.Dataset``, whose values are read only when they are asked for."""
    import xarray

    with ExitStack() as stack:
        try:
            store = _open_store(path, stack)
            dataset = xarray.open_dataset(store, decode_timedelta=False, cache=False)
        except (OSError, ValueError, IndexError, OverflowError) as error:
            raise InputError(f"{path.name} cannot be read as NetCDF: {error}") from None
        yield dataset


def write_netcdf(dataset: Any, path: Path, encoding: dict[str, Any] | None = None) -> None:
    """Write an ``xarray.Dataset`` that fits in memory."""
    path.write_bytes(dataset.to_netcdf(engine="netcdf4", encoding=encoding))


def _open_store(path: Path, stack: ExitStack) -> Any:
    import netCDF4
    from xarray import backends

    if str(path.absolute()).isascii():
        root = stack.enter_context(netCDF4.Dataset(path))
    else:
        with path.open("rb") as file:
            # The system reads only those pages of a mapped file that are used.
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if content[:4] in _CLASSIC:
            # From memory, the library reads past the end of a small classic file and fails.
            return stack.enter_context(backends.ScipyDataStore(str(path)))
        root = stack.enter_context(netCDF4.Dataset("mapped", memory=content))
    # IMERG keeps everything in a group.
    only_group = len(root.groups) == 1 and not root.variables
    return backends.NetCDF4DataStore(root, group=next(iter(root.groups)) if only_group else None)
