"""Offer the documents to an MCP client over standard input and output. Nothing is stored or changed."""

from collections.abc import Sequence
from importlib.util import find_spec

from rag_memory import cli
from rag_memory.errors import missing_extra
from rag_memory.sessions import LOCAL_USER, check_id
from rag_memory.settings import Settings

_UNUSED = ("server_", "sessions_", "memory", "window", "summary_", "remember", "retrieval", "rewrite")


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.mcp", description=__doc__)
    parser.add_argument(
        "--user", default=LOCAL_USER, metavar="ID", help="Whose permissions apply, with --access. Default: %(default)s"
    )
    cli.add_settings(parser, (name for name in Settings.model_fields if not name.startswith(_UNUSED)))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    if not find_spec("mcp"):
        raise missing_extra("mcp")
    # All is imported before the server reads its input: on Windows, a later import of numpy hangs.
    from rag_memory.mcp.server import build_server

    build_server(check_id("--user", args.user), **cli.given_settings(args)).run("stdio")
    return 0


if __name__ == "__main__":
    cli.run(main)
