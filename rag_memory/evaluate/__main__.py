"""Score retrieval, or compare memory strategies, on your own conversations."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from rag_memory import cli
from rag_memory.evaluate.script import read_script
from rag_memory.settings import Settings

SETTINGS = [name for name in Settings.model_fields if name not in ("memory", "sessions_url", "server_keys")]


def count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def chart_file(text: str) -> Path:
    file = Path(text)
    if file.suffix.lower() != ".svg" or not file.parent.is_dir():
        raise argparse.ArgumentTypeError("name an .svg file in a folder that exists")
    return file


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.evaluate", description=__doc__)
    subparsers = parser.add_subparsers(required=True, dest="command")

    def command(name: str, meaning: str) -> cli.Parser:
        sub = subparsers.add_parser(name, help=meaning, description=meaning)
        sub.add_argument("file", type=Path, metavar="FILE", help="JSON Lines, one turn a line.")
        sub.add_argument("--json", action="store_true", help="Print the report as one JSON object.")
        cli.add_settings(sub, SETTINGS)
        return sub

    sub = command("retrieval", "Score the passages found for each labelled turn.")
    sub.add_argument("--worst", type=count, default=5, metavar="N", help="How many turns to show. Default: 5")

    sub = command("memory", "Replay a conversation under each memory strategy.")
    sub.add_argument(
        "--memory", action="append", dest="strategies", metavar="SPEC", help="Try only this one. Can be repeated."
    )
    sub.add_argument(
        "--chart", type=chart_file, metavar="FILE", help="Needs the chart extra. Default: memory-tokens.svg"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    script = read_script(args.file)
    # LangChain takes a second to import, which `--help` and a bad file should not pay.
    from rag_memory.evaluate.reports import report_memory, report_retrieval

    (report_memory if args.command == "memory" else report_retrieval)(script, args)
    return 0


if __name__ == "__main__":
    cli.run(main)
