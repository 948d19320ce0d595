"""Writes or updates resources/i18n/flood_xai_<language>.ts: translations.py LANGUAGE.

Translate that file in Qt Linguist, and compile it there or with lrelease.
"""

import ast
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
# The plugin translates these words of the backend as it shows them.
_FROM_THE_BACKEND = ("Entering rivers", "Very low", "Low", "Moderate", "High", "Very high")


def texts() -> Iterator[str]:
    for file in sorted(ROOT.glob("[fp]*_p*/**/*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "tr":
                yield from (a.value for a in node.args if isinstance(a, ast.Constant))
    manifest = ROOT / "backend/floodxai/app/manifest.json"
    for tool in json.loads(manifest.read_text(encoding="utf-8"))["tools"]:
        yield from (tool["label"], tool["group"], *tool["help"].split("\n\n"))
        yield from tool["results"].values()
        yield from (p[key] for p in tool["parameters"] for key in ("label", "help"))
    yield from _FROM_THE_BACKEND


def update(file: Path, language: str) -> None:
    """Keep the translations that the file has of text that is still shown."""
    earlier = ElementTree.parse(file).iter("message") if file.exists() else ()
    done = {message.findtext("source"): message for message in earlier}
    root = ElementTree.Element("TS", version="2.1", language=language)
    context = ElementTree.SubElement(root, "context")
    ElementTree.SubElement(context, "name").text = "FloodXAI"
    for text in dict.fromkeys(texts()):
        if text in done:
            context.append(done[text])
            continue
        message = ElementTree.SubElement(context, "message")
        ElementTree.SubElement(message, "source").text = text
        ElementTree.SubElement(message, "translation", type="unfinished")
    ElementTree.indent(root)
    file.parent.mkdir(parents=True, exist_ok=True)
    ElementTree.ElementTree(root).write(file, encoding="utf-8", xml_declaration=True)


if __name__ == "__main__":
    update(written := ROOT / f"resources/i18n/flood_xai_{sys.argv[1]}.ts", sys.argv[1])
    print(written)
