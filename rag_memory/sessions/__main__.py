"""List, show, search, export, import, delete and expire stored conversations."""

import argparse
import re
from collections.abc import Callable, Sequence
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from rag_memory import cli
from rag_memory.sessions import ANONYMOUS, LOCAL_USER, check_id, commands, open_log

UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION = re.compile("([0-9]{1,5})([smhdw])")
EMBEDDING_SETTINGS = ["embeddings", "embeddings_base_url", "embeddings_query_prefix", "embeddings_document_prefix"]


def duration(text: str) -> timedelta:
    if found := _DURATION.fullmatch(text):
        return timedelta(**{UNITS[found[2]]: int(found[1])})
    raise argparse.ArgumentTypeError("give up to five digits and one of s, m, h, d and w, as in 30d")


def count(text: str) -> int:
    if text.isdecimal() and 0 < int(text) < 1000:
        return int(text)
    raise argparse.ArgumentTypeError("give a number from 1 to 999")


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.sessions", description=__doc__)
    subparsers = parser.add_subparsers(required=True, dest="command")

    def command(
        name: str, run: Callable[[commands.Call], None], *, all_users: bool = False, user: str = LOCAL_USER
    ) -> cli.Parser:
        sub = subparsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        sub.set_defaults(run=run, all_users=False)
        whose = sub.add_mutually_exclusive_group()
        whose.add_argument("--user", metavar="ID", help=f"Whose sessions. Default: {user}")
        whose.add_argument("--anonymous", action="store_true", help="The sessions that came with no user id.")
        if all_users:
            whose.add_argument("--all-users", action="store_true", help="Everyone's sessions.")
        cli.add_settings(sub, ["home", "sessions_url", "store_timeout"])
        return sub

    sub = command("list", commands.list_sessions, all_users=True)
    sub.add_argument("--json", action="store_true", help="Print one object a session.")

    sub = command("show", commands.show)
    sub.add_argument("session")
    sub.add_argument("--json", action="store_true", help="Print one object a turn.")

    sub = command("requests", commands.list_requests)
    sub.add_argument("--json", action="store_true", help="Print one object a request.")

    sub = command("search", commands.search)
    sub.add_argument("text")
    sub.add_argument("--limit", type=count, default=10, metavar="N", help="The most to list. Default: 10")
    sub.add_argument("--json", action="store_true", help="Print one object a message.")
    cli.add_settings(sub, ["collection", *EMBEDDING_SETTINGS])

    sub = command("export", commands.export, all_users=True)
    sub.add_argument("sessions", nargs="*", metavar="session", help="Default: all of them")
    sub.add_argument("--output", type=Path, metavar="FILE", help="Default: standard output")

    sub = command("import", commands.import_file, user=f"the user that each line names, or else {LOCAL_USER}")
    sub.add_argument("file", help="A path, or - for standard input.")
    cli.add_settings(sub, EMBEDDING_SETTINGS)

    sub = command("delete", commands.delete)
    what = sub.add_mutually_exclusive_group(required=True)
    what.add_argument("sessions", nargs="*", default=[], metavar="session")
    what.add_argument(
        "--turn", type=int, metavar="N", help="One turn, by the number that show, search or requests gives."
    )
    what.add_argument("--all", action="store_true", help="All of the user's sessions.")

    sub = command("expire", commands.expire, all_users=True)
    sub.add_argument("--idle", type=duration, required=True, metavar="TIME", help="Such as 90m, 12h, 30d or 2w.")
    sub.add_argument("--dry-run", action="store_true", help="List the sessions, and delete nothing.")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    named = ANONYMOUS if args.anonymous else None if args.user is None else check_id("--user", args.user)
    settings = cli.settings_from(args)
    with closing(open_log(settings)) as log:
        args.run(commands.Call(args, settings, log, named))
    return 0


if __name__ == "__main__":
    cli.run(main)
