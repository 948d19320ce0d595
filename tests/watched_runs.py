"""Runs the jobs on standard input with no output path, and prints what they did to the process.

It needs a process of its own, since an audit hook cannot be removed. Start it in an empty folder
that is also the temporary and the cache folder.
"""

import gc
import json
import logging
import os
import pickle
import random
import signal
import sys
import warnings
from pathlib import Path

import floodxai

SOCKET_EVENTS = ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.sendto")


def global_state():
    import matplotlib
    import numpy as np
    import optuna
    import pandas as pd
    import threadpoolctl

    loggers = {"": logging.root, **logging.root.manager.loggerDict}
    state = {
        "files": sorted(path for path in Path().rglob("*") if path.is_file()),
        "working folder": Path.cwd(),
        "warning filters": list(warnings.filters),
        "Python's random state": random.getstate(),
        "NumPy's random state": pickle.dumps(np.random.get_state()),
        "NumPy's error handling": np.geterr(),
        "rcParams": repr(dict.items(matplotlib.rcParams)),
        "pandas' options": repr(pd.options.d),
        "garbage collector": (gc.isenabled(), gc.get_threshold()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "Optuna's verbosity": optuna.logging.get_verbosity(),
        "environment": dict(os.environ),
    }
    for name, logger in loggers.items():
        if isinstance(logger, logging.Logger):
            state[f"logger {name}"] = logger.level, list(logger.handlers)
    for pool in threadpoolctl.threadpool_info():
        state[f"threads of {pool['filepath']}"] = pool["num_threads"]
    if torch := sys.modules.get("torch"):
        state["torch"] = torch.get_num_threads(), torch.get_rng_state().tolist()
    return state


def watch(name, job, reports):
    from floodxai.report.page import render

    before = global_state()
    result = pickle.loads(pickle.dumps(getattr(floodxai, name)(**job)))
    (reports / f"{name}.html").write_text(render(result), "utf-8")
    made = [*dict(result.tables), *dict(result.rasters), *["model"] * hasattr(result, "model")]
    figures, after = len(result.figures), global_state()
    changed = [key for key in before if before[key] != after[key]]
    return {"made": made, "figures": figures, "changed": changed}


def main():
    request, sockets, runs = json.load(sys.stdin), [], {}
    sys.addaudithook(lambda event, _: event in SOCKET_EVENTS and sockets.append(event))
    # What a library does as it is first imported is its own affair.
    floodxai.doctor()
    for name, job in request["jobs"].items():
        runs[name] = watch(name, job, Path(request["reports"]))
        if outputs := request["outputs"].get(name):
            getattr(floodxai, name)(**job, **outputs, no_report=True)
    print(json.dumps({"sockets": sockets, "runs": runs}))


if __name__ == "__main__":
    main()
