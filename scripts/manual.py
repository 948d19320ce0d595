"""Turns the README and docs/ into the HTML manual that the plugin's Help buttons open."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from markdown_it import MarkdownIt

_PAGE = """\
<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · Flood XAI</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem; }}
table {{ border-collapse: collapse; margin: 1rem 0; }}
th, td {{ padding: .3rem .7rem; border-bottom: 1px solid #d5dde3; text-align: left; vertical-align: top; }}
pre {{ background: #f3f5f7; padding: .8rem; overflow-x: auto; }}
img {{ max-width: 100%; }}
</style>
<nav><a href="{home}">Flood XAI manual</a></nav>
{body}</html>
"""  # noqa: E501


def files(root: Path) -> Iterator[tuple[Path, bytes]]:
    """Each file of the manual, by its path from ``root``, so that relative links still hold."""
    for file in [*sorted(root.glob("*.md")), root / "LICENSE", *sorted(root.glob("docs/**/*.*"))]:
        name = file.relative_to(root)
        if file.suffix == ".md":
            home = "../" * (len(name.parts) - 1) + "README.html"
            yield name.with_suffix(".html"), _page(file.read_text("utf-8"), home).encode()
        else:
            yield name, file.read_bytes()


def _page(markdown: str, home: str) -> str:
    parser = MarkdownIt("commonmark").enable("table")
    tokens, headings = parser.parse(markdown), []
    for opening, inline in pairwise(tokens):
        if opening.type == "heading_open":
            headings.append(inline.content)
            # GitHub's anchors, which the pages link to.
            opening.attrSet("id", re.sub(r"[^\w -]", "", inline.content.lower()).replace(" ", "-"))
    body = parser.renderer.render(tokens, parser.options, {})
    body = re.sub(r'(href="[^":#]+)\.md\b', r"\1.html", body)
    return _PAGE.format(title=html.escape(headings[0]), home=home, body=body)
