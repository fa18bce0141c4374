"""Chat with your documents. Give a QUESTION for one answer, or pipe in one question a line."""

import sys
from collections.abc import Sequence
from contextlib import closing

from rag_memory import cli
from rag_memory.sessions import LOCAL_USER
from rag_memory.settings import Settings


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.chat", description=__doc__)
    parser.add_argument("question", nargs="*", metavar="QUESTION")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--session", metavar="ID", help="Start or resume this session. Default: a new one")
    which.add_argument("--continue", action="store_true", dest="resume", help="Resume the user's latest session.")
    parser.add_argument("--user", default=LOCAL_USER, metavar="ID", help="Whose sessions. Default: %(default)s")
    parser.add_argument("--json", action="store_true", help="Print one JSON object a turn.")
    cli.add_settings(parser, (name for name in Settings.model_fields if not name.startswith("server_")))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    # `--help` needs none of these.
    from rag_memory.chat import modes
    from rag_memory.chat.screen import JsonScreen, Screen
    from rag_memory.chat.state import Chat

    screen = JsonScreen() if args.json else Screen()
    with closing(Chat(cli.given_settings(args), screen, args.user, args.session, resume=args.resume)) as chat:
        if args.question:
            return modes.one_shot(chat, " ".join(args.question))
        return modes.interactive(chat) if sys.stdin.isatty() else modes.piped(chat, sys.stdin)


if __name__ == "__main__":
    cli.run(main)
