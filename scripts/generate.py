"""Writes the manifest, the stub and the tool reference; with --check, fails if they are stale."""

import json
import sys
from pathlib import Path

from floodxai.app import catalogue, stub

ROOT = Path(__file__).resolve().parents[1]


def main() -> None:
    tools = catalogue.discover()
    manifest = catalogue.manifest_text(tools)
    generated = {
        ROOT / "backend/floodxai/app/manifest.json": manifest,
        ROOT / "backend/floodxai/__init__.pyi": stub.stub_text(**json.loads(manifest)),
        ROOT / "docs/tools.md": catalogue.reference_text(tools),
    }
    for path, text in generated.items():
        if path.exists() and path.read_text(encoding="utf-8") == text:
            continue
        if "--check" in sys.argv:
            raise SystemExit(f"{path.relative_to(ROOT)} is stale. Run 'make manifest'.")
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
