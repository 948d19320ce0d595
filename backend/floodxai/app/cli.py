"""The command line. It is built from the manifest, so that help loads no numerical library."""

import argparse
import json
import sys
from collections.abc import Sequence
from typing import Any

from floodxai.app import job, manifest
from floodxai.version import VERSION


def main(argv: Sequence[str] | None = None) -> int:
    # As results are. A pipe on Windows has a code page, which may lack the ² and ³ of units.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    arguments = vars(build_parser().parse_args(argv))
    name, as_json = arguments.pop("tool"), arguments.pop("json", False)
    outputs = [
        p for t in manifest.tools() if t["name"] == name for p in t["parameters"] if p["output"]
    ]
    percent = 0

    with job.reserved_stdout() as stdout:

        def show(event: dict[str, Any]) -> None:
            nonlocal percent
            match event["type"]:
                case "progress":
                    percent = event["percent"]
                    if sys.stderr.isatty():
                        print(f"[{percent:3d}%]", end="\r", file=sys.stderr)
                case "message":
                    print(f"[{percent:3d}%] {event['text']}", file=sys.stderr)
                case "places":
                    print(f"{event['label']}: {event['path']}", file=sys.stderr)
                case "warning" | "error":
                    print(f"{event['type'].capitalize()}: {event['text']}", file=sys.stderr)
                case "result" if as_json:
                    print(json.dumps(event["values"]), file=stdout)
                case "result":
                    print(event["values"]["finding"], file=stdout)
                    for output in outputs:
                        if path := event["values"].get(output["name"]):
                            print(f"{output['label']}: {path}", file=stdout)

        return job.execute(name, arguments, show)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="floodxai", description="Where, when, how much and why it floods."
    )
    parser.add_argument("--version", action="version", version=f"floodxai {VERSION}")
    commands = parser.add_subparsers(dest="tool", required=True, metavar="TOOL")
    for tool in manifest.tools():
        command = commands.add_parser(
            tool["name"],
            help=tool["help"].split("\n")[0].replace("%", "%%"),
            description=tool["help"],
            usage=_usage(tool),
            argument_default=argparse.SUPPRESS,
            allow_abbrev=False,
        )
        groups = [command.add_argument_group(title) for title in ("main", "advanced")]
        for parameter in tool["parameters"]:
            group = groups[parameter["advanced"]]
            group.add_argument(manifest.flag(parameter["name"]), **_argument(parameter))
        command.add_argument("--json", action="store_true", help="Print the result as JSON.")
    return parser


def _usage(tool: dict[str, Any]) -> str:
    required = [
        f"{manifest.flag(p['name'])} {_metavar(p)}" for p in tool["parameters"] if p["required"]
    ]
    return " ".join(["floodxai", tool["name"], *required, "[options]"])


def _metavar(parameter: dict[str, Any]) -> str:
    return "NAME" if "choices" in parameter else parameter["type"].upper()


def _argument(parameter: dict[str, Any]) -> dict[str, Any]:
    default = manifest.default_text(parameter)
    text = manifest.help_text(parameter) + (f" Default: {default}." if default else "")
    common = {"help": text.replace("%", "%%"), "required": parameter["required"]}
    if parameter["type"] == "boolean":
        action = argparse.BooleanOptionalAction if parameter["default"] else "store_true"
        return {**common, "action": action}
    many = {"nargs": "+", "action": "extend"} if parameter["multiple"] else {}
    return {**common, **many, "metavar": _metavar(parameter)}
