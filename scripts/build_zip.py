"""Builds the plugin zip: python -m scripts.build_zip DESTINATION."""

import sys
import zipfile
from pathlib import Path

from scripts import manual

ROOT = Path(__file__).resolve().parents[1]
FILES = (
    "__init__.py",
    "metadata.txt",
    "LICENSE",
    "README.md",
    "pyproject.toml",
    "constraints.txt",
)
FOLDERS = ("flood_xai_plugin", "processing_provider", "backend/floodxai", "resources")


def build_zip(destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    files = [ROOT / name for name in FILES]
    files += [file for folder in FOLDERS for file in sorted((ROOT / folder).rglob("*"))]
    with zipfile.ZipFile(destination, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            if file.is_file() and "__pycache__" not in file.parts:
                archive.write(file, Path("flood_xai") / file.relative_to(ROOT))
        for name, content in manual.files(ROOT):
            archive.writestr(f"flood_xai/manual/{name.as_posix()}", content)


if __name__ == "__main__":
    build_zip(Path(sys.argv[1]))
    print(sys.argv[1])
