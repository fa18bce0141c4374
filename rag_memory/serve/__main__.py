"""Serve the assistant over HTTP: an OpenAI-compatible endpoint, a sessions API and a web page."""

import argparse
from collections.abc import Callable, Sequence

from rag_memory import cli
from rag_memory.errors import SettingsError
from rag_memory.serve import MAX_TURNS, require_extra
from rag_memory.serve.callers import Callers, is_loopback
from rag_memory.settings import Settings


def number_up_to(most: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not 1 <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"give a number from 1 to {most}")
        return int(text)

    return number


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.serve", description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="Any but loopback needs server_keys. Default: %(default)s")
    for flag, most, default, meaning in (
        ("--port", 65535, 8000, "The port to listen on."),
        ("--workers", 256, 1, "Processes that share the port."),
        ("--max-turns", 10_000, MAX_TURNS, "Turns that a worker takes on at once. Further ones get a 429."),
    ):
        parser.add_argument(
            flag, type=number_up_to(most), default=default, metavar="N", help=f"{meaning} Default: {default}"
        )
    cli.add_settings(parser, Settings.model_fields)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if not Callers(cli.settings_from(args)).needs_key and not is_loopback(args.host):
        raise SettingsError(
            f"Others could reach {args.host}. Set RAG_MEMORY_SERVER_KEYS=user:key, or leave out --host."
        )
    require_extra()
    from rag_memory.serve.workers import serve

    return serve(args.host, args.port, args.workers, cli.given_settings(args) | {"max_turns": args.max_turns})


if __name__ == "__main__":
    cli.run(main)
