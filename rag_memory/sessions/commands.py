"""What each subcommand does. Its docstring is its help."""

import argparse
import sys
from collections.abc import Sequence
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from rag_memory.cli import print_json, printable
from rag_memory.errors import InputError, RagMemoryError
from rag_memory.sessions import record
from rag_memory.sessions.log import LOCAL_USER, Session, TurnLog, check_id
from rag_memory.settings import Settings

if TYPE_CHECKING:
    from rag_memory.memory.pieces import Piece


@dataclass(frozen=True)
class Call:
    args: argparse.Namespace
    settings: Settings
    log: TurnLog
    named_user: str | None

    @property
    def user(self) -> str:
        return LOCAL_USER if self.named_user is None else self.named_user

    @property
    def person(self) -> str:
        if not self.user:
            raise InputError("Anonymous sessions belong to different people, and share no memory. Use `show SESSION`.")
        return self.user

    def sessions(self, ids: Sequence[str] = ()) -> list[Session]:
        """The sessions with these ids, each of which must exist. With no ids, all that the call covers."""
        found = self.log.sessions(None if self.args.all_users else self.user)
        wanted = {check_id("A session id", each) for each in ids}
        if missing := wanted - {session.id for session in found}:
            whose = "any user" if self.args.all_users else _user_label(self.user)
            raise InputError(f"No session {min(missing)} of {whose}. `list --all-users` shows those that exist.")
        return [session for session in found if session.id in wanted or not wanted]


def list_sessions(call: Call) -> None:
    """List sessions, the most recently updated first."""
    sessions = call.sessions()
    if call.args.json:
        for session in sessions:
            print_json(asdict(session) | {"updated": session.updated.isoformat()})
    elif sessions:
        _print_table(sessions)
    else:
        print("No sessions." if call.args.all_users else f"No sessions of {_user_label(call.user)}. Try --all-users.")


def show(call: Call) -> None:
    """Print the turns of a session."""
    [session] = call.sessions([call.args.session])
    for turn in call.log.turns(session.user, session.id):
        if call.args.json:
            print_json({"number": turn.number, "sources": turn.sources} | record.fields(turn))
            continue
        print(f"Turn {turn.number}, {_local(turn.time)}")
        for speaker, text in ((turn.asker or "User", turn.question), (turn.answerer or "Assistant", turn.answer)):
            if text:
                print("  " + printable(f"{speaker}: {text}").replace("\n", "\n    "))
        if turn.cut_off:
            print("    (cut off at the model's token limit)")
        for source in turn.sources:
            print(f"    {printable(source)}")
        print()


def list_requests(call: Call) -> None:
    """List the standing requests that are in force, oldest first."""
    from rag_memory.memory.standing import stored_requests

    requests = stored_requests(call.log, call.person)
    _print_pieces(call, [(request.piece, request.text) for request in requests], "No standing requests.")


def search(call: Call) -> None:
    """Search the remembered messages of all the user's sessions."""
    from rag_memory.memory.manager import MemoryManager
    from rag_memory.models.embeddings import load_embedder
    from rag_memory.scope import resolve_scope

    memory = MemoryManager("recall", call.settings, None, load_embedder(call.settings))
    with closing(memory.log):
        found = memory.search(call.args.text, call.person, resolve_scope(call.settings, call.person), call.args.limit)
    _print_pieces(call, [(piece, piece.excerpt) for piece in found], "No remembered message matches.")


def export(call: Call) -> None:
    """Write sessions as JSON Lines, one message a line."""
    from rag_memory.sessions.transfer import write_turn

    chosen = {(session.user, session.id) for session in call.sessions(call.args.sessions)}
    # All is read first, so that a failing store cannot cut an earlier export short.
    turns = {user: call.log.turns(user) for user in sorted({user for user, _ in chosen})}
    with ExitStack() as stack:
        if path := call.args.output:
            path.touch(mode=0o600)
            file = stack.enter_context(path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n"))
            stack.enter_context(redirect_stdout(file))
        for user, each in turns.items():
            for turn in each:
                for line in write_turn(user, turn) if (user, turn.session) in chosen else ():
                    print_json(line)


def import_file(call: Call) -> None:
    """Read JSON Lines of {session, role, content, name?, time?}. Turns that are already stored are skipped."""
    from rag_memory.sessions.transfer import read_turns

    source = call.args.file
    try:
        data = sys.stdin.buffer.read() if source == "-" else Path(source).read_bytes()
    except OSError as error:
        raise InputError(f"{source} cannot be read: {error.strerror}. Give the path of a JSON Lines file.") from None
    turns = read_turns(data, "Standard input" if source == "-" else source, call.named_user)
    added = sum(call.log.append(user, each) for user, each in turns.items())
    print(f"Imported {_count(added, 'turn')}; {sum(map(len, turns.values())) - added} already stored.", flush=True)

    from rag_memory.memory.recall import prepare_recall

    try:
        for user in turns:
            prepare_recall(call.settings, call.log, user)
    except RagMemoryError as error:
        print(printable(f"The import stands, but is not yet prepared for recall. {error}"), file=sys.stderr)


def delete(call: Call) -> None:
    """Delete sessions or one turn, with all that memory derived from them."""
    number = call.args.turn
    if number is None:
        _delete(call.log, call.sessions(call.args.sessions), None)
    elif 0 < number < 2**63 and call.log.forget(call.user, number):
        print(f"Deleted turn {number}.")
    else:
        raise InputError(f"No turn {number} of {_user_label(call.user)}. `show SESSION` gives the numbers.")


def expire(call: Call) -> None:
    """Delete the sessions that have been idle for some time."""
    since = datetime.now(UTC) - call.args.idle
    idle = [session for session in call.sessions() if session.updated <= since]
    if call.args.dry_run:
        _print_table(idle)
        print(f"Would delete {_amount([session.turns for session in idle])}.")
    else:
        _delete(call.log, idle, since)


def _delete(log: TurnLog, sessions: Sequence[Session], idle_since: datetime | None) -> None:
    counts = log.delete_many([(session.user, session.id) for session in sessions], idle_since=idle_since)
    print(f"Deleted {_amount([count for count in counts if count])}.")


def _print_pieces(call: Call, found: Sequence[tuple["Piece", str]], if_none: str) -> None:
    from rag_memory.memory.pieces import described, listed

    for piece, text in found:
        if call.args.json:
            print_json(described(piece, text))
        else:
            print(printable(listed(piece, text)))
    if not call.args.json:
        print("`delete --turn N` deletes one, by the number before it." if found else if_none)


def _print_table(sessions: Sequence[Session]) -> None:
    from rich.cells import cell_len, set_cell_size

    rows = [("USER", "SESSION", "TURNS", "UPDATED", "TITLE")] if sessions else []
    rows += [(s.user or "(anonymous)", s.id, str(s.turns), _local(s.updated), s.title) for s in sessions]
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(map(set_cell_size, row, widths)).rstrip())


def _user_label(user: str) -> str:
    return f"user {printable(user)}" if user else "the anonymous user"


def _local(time: datetime) -> str:
    try:
        return f"{time.astimezone():%Y-%m-%d %H:%M}"
    except OSError:  # Windows has no local time before 1970
        return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _amount(turns_by_session: Sequence[int]) -> str:
    return f"{_count(len(turns_by_session), 'session')} with {_count(sum(turns_by_session), 'turn')}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"
