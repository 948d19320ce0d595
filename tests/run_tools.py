"""Runs the jobs of jobs.json in one process, and saves their results or errors in results.json."""

import json
import time
import traceback
import warnings
from pathlib import Path

import floodxai

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = {}
    for name, job in json.loads(Path("jobs.json").read_text(encoding="utf-8")).items():
        start = time.monotonic()
        try:
            results[name] = getattr(floodxai, name)(**job).as_dict()
        except Exception:
            results[name] = {"failure": traceback.format_exc()}
        print(f"{name}: {time.monotonic() - start:.0f} s", flush=True)
    Path("results.json").write_text(json.dumps(results), encoding="utf-8")
