"""Save a home's documents and sessions to one file, or restore them. Saving is safe while the home is in use."""

import sys
from collections.abc import Sequence
from pathlib import Path

from rag_memory import cli


def build_parser() -> cli.Parser:
    parser = cli.Parser(prog="python -m rag_memory.backup", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")
    for name, purpose in (("save", "Write a backup."), ("restore", "Fill a new or empty home from a backup.")):
        sub = commands.add_parser(name, help=purpose, description=purpose)
        sub.add_argument("file", type=Path, metavar="FILE")
        if name == "save":
            sub.add_argument("--force", action="store_true", help="Replace FILE if it is an earlier backup.")
        cli.add_settings(sub, ["home", "sessions_url", "catalog_url"])
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = build_parser().parse_args(argv)
    from rag_memory.backup import home  # not needed for --help

    settings = cli.settings_from(args)
    if args.command == "save":
        manifest = home.save(settings, args.file, replace=args.force)
        print(cli.printable(f"Saved {manifest.contents} to {args.file}."))
        for name in manifest.left_out:
            _warn(f"Not in this backup: {home.SERVER_ADVICE[name]}")
        return 0
    manifest = home.restore(settings, args.file)
    saved = f"{manifest.created.astimezone():%Y-%m-%d %H:%M}"
    print(cli.printable(f"Restored {manifest.contents}, as of {saved}, to {settings.home}."))
    if manifest.collections:
        print("The next `python -m ingest PATH` rebuilds the search indexes. Until then, searches may be slower.")
    for name, restored in (("catalog_url", manifest.collections), ("sessions_url", manifest.has_sessions)):
        if name in manifest.left_out:
            _warn(f"The server that {name} named was not in this backup. Restore it with its own tools.")
        elif restored and getattr(settings, name):
            _warn(f"{name} is set, and takes the place of what was restored. Unset it to use the home's copy.")
    return 0


def _warn(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    cli.run(main)
