"""python -m benchmarks {bench,validate} [WORD ...] [--again]

Runs the cases whose names hold any of the words. A finished case is kept in build/results and is
not run again unless --again is given, so an interrupted run resumes.
"""

import argparse
import json
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.support import BUILD, MissingDataError
from floodxai.runtime.result import plain


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("kind", choices=["bench", "validate"])
    parser.add_argument("words", nargs="*")
    parser.add_argument("--again", action="store_true")
    given = parser.parse_intermixed_args()
    (BUILD / "results").mkdir(parents=True, exist_ok=True)
    for file in sorted(Path(__file__).parent.glob(f"{given.kind}_*.py")):
        for case in import_module(f"benchmarks.{file.stem}").CASES:
            name = f"{file.stem}.{case.__name__}"
            if given.words and not any(word in name for word in given.words):
                continue
            saved = BUILD / "results" / f"{name}.json"
            if given.again or not saved.exists():
                try:
                    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
                        saved.write_text(json.dumps(plain(case(Path(folder))), indent=1))
                except MissingDataError as error:
                    print(f"\n## {name}\n\nSkipped: {error}")
                    continue
            print(f"\n## {name}\n\n{markdown(json.loads(saved.read_text()))}", flush=True)


def markdown(rows: list[dict[str, object]]) -> str:
    headings = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(heading, "") for heading in headings] for row in rows]
    lines = [headings, ["---"] * len(headings), *cells]
    return "\n".join(
        "| " + " | ".join(f"{c:.4g}" if isinstance(c, float) else str(c) for c in line) + " |"
        for line in lines
    )


if __name__ == "__main__":
    main()
