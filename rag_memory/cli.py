"""What every command shares: settings as flags, safe output and exit statuses. Imports here must stay light."""

import argparse
import gc
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from rag_memory.errors import RagMemoryError
from rag_memory.settings import Settings, load_settings

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Parser(argparse.ArgumentParser):
    """Reports a wrong call in one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{printable(message)}. See `{self.prog} --help`.\n")


def add_settings(parser: argparse.ArgumentParser, names: Iterable[str]) -> None:
    group = parser.add_argument_group("settings (also read from RAG_MEMORY_<NAME> and .env)")
    for name in names:
        field = Settings.model_fields[name]
        default = "" if field.default is None else f" Default: {field.default}"
        action = "append" if name == "path" else "store"
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(flag, action=action, metavar="X", help=f"{field.description}{default}")


def given_settings(args: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name, value in vars(args).items() if name in Settings.model_fields and value is not None}


def settings_from(args: argparse.Namespace) -> Settings:
    return load_settings(**given_settings(args))


def printable(text: str) -> str:
    """The text with its control characters spelled out, so that it cannot drive a terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def print_json(value: object) -> None:
    line = json.dumps(value, ensure_ascii=False, default=str)
    print(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", line), flush=True)


def run(main: Callable[[], int]) -> NoReturn:
    """Run a command with UTF-8 streams, and turn the failures that users can act on into one line."""
    for stream, encoding in ((sys.stdin, "utf-8-sig"), (sys.stdout, "utf-8"), (sys.stderr, "utf-8")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Loading the libraries makes many lasting objects. Collecting among them would take a quarter of a short run.
    gc.set_threshold(50_000)
    try:
        sys.exit(main())
    except BrokenPipeError:
        # Python flushes standard output again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (RagMemoryError, OSError) as error:
        print(printable(str(error)), file=sys.stderr)
        sys.exit(getattr(error, "exit_status", 1))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
