import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from rag_memory.errors import InputError
from rag_memory.sessions import ANONYMOUS, LOCAL_USER, Citation, Turn, record
from rag_memory.sessions.__main__ import main

LONG_AGO = datetime.now(UTC) - timedelta(days=40)
COMMAND = [sys.executable, "-m", "rag_memory.sessions"]


@pytest.fixture
def home_log(connect):
    log = connect(None)
    cited = (Citation(1, "a.md"),)
    old = Turn("old", "退款？ \x1b[2J[b]", "Soon\0\ud800 [1]", LONG_AGO, frozenset("f"), cited, "Ann", "Bot")
    log.append(LOCAL_USER, [old, Turn("new", "Hi", "Hello", repeats=frozenset()), Turn("old", "More", "", LONG_AGO)])
    log.append("bo", [Turn("old", "Mine", "Yes", LONG_AGO)])
    log.append(ANONYMOUS, [Turn("guest", "Who?", "You")])
    return log


@pytest.fixture
def run(tmp_path, capsys):
    def run(*args):
        # `cli.run` sets up the real streams in the same way.
        sys.stdout.reconfigure(errors="backslashreplace")
        assert main([*map(str, args), "--home", str(tmp_path / "home")]) == 0
        return capsys.readouterr().out

    return run


def stored(log):
    return {(session.user, session.id) for session in log.sessions()}


def test_list_covers_the_local_user_unless_told_otherwise(run, home_log):
    def listed(*args):
        return [json.loads(line)["id"] for line in run("list", "--json", *args).splitlines()]

    assert (listed(), listed("--user", "bo"), listed("--anonymous")) == (["new", "old"], ["old"], ["guest"])
    assert len(listed("--all-users")) == 4
    assert "No sessions of user nobody" in run("list", "--user", "nobody")


def test_stored_text_cannot_drive_the_terminal(run, home_log):
    for output in (run("list"), run("show", "old")):
        assert "退款？ \\x1b[2J[b]" in output
    assert "[1] a.md" in run("show", "old")
    first = json.loads(run("show", "old", "--json").splitlines()[0])
    assert (first["number"], first["answer"]) == (1, "Soon\0\ud800 [1]")


def test_requests_and_search_give_the_numbers_that_delete_and_no_copy_is_left(run, connect):
    remark = "My locker code is 4471."
    quoting = Turn("b", "Which code?", f"You said: “{remark}”")
    connect(None).append(LOCAL_USER, [Turn("a", remark, ""), Turn("a", "Always cite the page.", ""), quoting])
    assert json.loads(run("requests", "--json"))["turn"] == 2
    found = [json.loads(line) for line in run("search", "locker", "--json").splitlines()]
    assert {(each["turn"], each["role"]) for each in found if "4471" in each["text"]} == {(1, "user"), (3, "assistant")}
    run("delete", "a")
    assert "4471" not in run("search", "locker") + run("show", "b") + run("export")
    assert run("requests") == "No standing requests.\n"
    with pytest.raises(InputError, match="different people"):
        run("search", "locker", "--anonymous")


def test_export_and_import_carry_everything_to_each_store_and_back(run, home_log, url, log, tmp_path):
    file = tmp_path / "all.jsonl"
    run("export", "--all-users", "--output", file)
    assert "Imported 5 turns; 0 already" in run("import", file, "--sessions-url", url)
    assert "Imported 0 turns; 5 already" in run("import", file, "--sessions-url", url)
    assert all(log.turns(user) == home_log.turns(user) for user in (LOCAL_USER, "bo", ANONYMOUS))
    assert run("export", "--all-users", "--sessions-url", url) == file.read_text(encoding="utf-8")


def test_one_session_can_be_copied_to_another_user(run, home_log, tmp_path):
    run("export", "new", "--output", tmp_path / "one.jsonl")
    run("import", tmp_path / "one.jsonl", "--user", "cy")
    assert [turn.question for turn in home_log.turns("cy")] == ["Hi"]


def test_delete_takes_a_turn_a_session_or_all_of_one_user(run, home_log):
    assert run("delete", "--turn", 3) == "Deleted turn 3.\n"
    assert run("delete", "old") == "Deleted 1 session with 1 turn.\n"
    run("delete", "--all", "--anonymous")
    assert stored(home_log) == {(LOCAL_USER, "new"), ("bo", "old")}


@pytest.mark.parametrize(
    "args",
    [
        ["delete", "old", "typo"],
        ["delete", "--turn", 10**30],
        ["delete", "old", "--user", ""],
        ["show", "guest"],
        ["export", "typo"],
        ["import", "missing.jsonl"],
    ],
)
def test_a_wrong_name_is_refused_and_changes_nothing(run, home_log, args):
    with pytest.raises(InputError):
        run(*args)
    assert len(stored(home_log)) == 4


@pytest.mark.parametrize("args", [["delete"], ["delete", "old", "--all"], ["expire"], ["expire", "--idle", "30"]])
def test_a_deletion_must_say_what_goes(run, args):
    with pytest.raises(SystemExit, match="2"):
        run(*args)


def test_expire_deletes_idle_sessions_and_a_dry_run_only_lists_them(run, home_log):
    assert "Would delete 2 sessions with 3 turns." in run("expire", "--idle", "30d", "--all-users", "--dry-run")
    assert "Deleted 0 sessions" in run("expire", "--idle", "6w", "--all-users")
    run("expire", "--idle", "30d")
    assert stored(home_log) == {(LOCAL_USER, "new"), ("bo", "old"), (ANONYMOUS, "guest")}


def test_a_bad_line_ends_the_command_in_one_line_and_stores_nothing(connect, tmp_path):
    lines = '{"session": "s", "role": "user", "content": "fine"}\nbroken\n'
    command = [*COMMAND, "import", "-", "--home", tmp_path / "home"]
    done = subprocess.run(command, input=lines, text=True, capture_output=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert done.stderr.startswith("Standard input, line 2")
    assert connect(None).sessions() == []


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "import", "--help"]
    imported = subprocess.run(command, text=True, capture_output=True, check=True).stderr
    assert not any(name in imported for name in ("sqlalchemy", "langchain", "numpy", "chardet", "pymongo"))


def test_a_time_that_the_system_cannot_make_local_is_shown_in_utc(connect, tmp_path, capsys, monkeypatch):
    class OnWindows(datetime):
        def astimezone(self, tz=None):
            if tz is None:
                raise OSError(22, "Invalid argument")
            return super().astimezone(tz)

    connect(None).append(LOCAL_USER, [Turn("s", "q", "a", datetime(1969, 7, 20, 20, 17, tzinfo=UTC))])
    monkeypatch.setattr(record, "datetime", OnWindows)
    main(["show", "s", "--home", str(tmp_path / "home")])
    assert "1969-07-20 20:17 UTC" in capsys.readouterr().out
