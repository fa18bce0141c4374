"""What every back end promises."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest

from rag_memory.errors import StoreError
from rag_memory.sessions import ACROSS, ANONYMOUS, RUNNING, Citation, Session, Turn, record

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)
SUMMARY = RUNNING + "summary"
NAMES = [
    "a",
    "A",
    "a ",
    "a:b",
    "b",
    "a%3Ab",
    "{a}",
    "$user",
    "a.b",
    "*",
    "a:turns",
    "all",
    "退款",
    "é",
    "e\u0301",
    "😀" * 200,
]


def test_a_turn_comes_back_exactly_as_it_was_stored(log, connect, url):
    turn = Turn(
        session="s",
        question="退款 {x} $set \0 \\ud800 \ud800 \r\n😀",
        answer="long " * 50_000,
        time=datetime(1969, 5, 6, 7, 8, 9, 123456, timezone(timedelta(hours=8))),
        depends_on=frozenset({"a", "b"}),
        citations=(Citation(2, "b.md", ("b", "a")), Citation(1, "a.md")),
        cut_off=True,
        repeats=frozenset({"earlier"}),
        asker="李",
        answerer="",
        answer_time=NOON,
    )
    log.append("u", [turn])
    [found] = connect(url).turns("u")
    assert found == replace(turn, number=1)
    assert found.time.utcoffset() == timedelta(hours=8)


def test_users_sessions_and_kinds_with_similar_names_never_mix(log):
    for user in [ANONYMOUS, *NAMES]:
        log.append(user, [Turn(session, user, session, id=session) for session in NAMES])
        log.save_notes(user, user + "$k", {1: b"$\0" + user.encode()}, 0)
    log.delete("a", "b")
    for user in [ANONYMOUS, *NAMES]:
        kept = [session for session in NAMES if (user, session) != ("a", "b")]
        assert [(t.question, t.answer) for session in NAMES for t in log.turns(user, session)] == [
            (user, s) for s in kept
        ]
        assert {(session.user, session.id) for session in log.sessions(user)} == {(user, session) for session in kept}
        assert [note for kind in ["", *NAMES] for note in log.notes(user, kind + "$k")] == [(1, b"$\0" + user.encode())]


def test_a_known_id_is_skipped_also_within_one_call(log):
    first, second = Turn("s", "1", ""), Turn("s", "2", "")
    assert log.append("u", []) == 0
    assert log.append("u", [first, replace(first, question="again")]) == 1
    assert log.append("u", [replace(first, session="other"), second]) == 1
    assert [turn.question for turn in log.turns("u")] == ["1", "2"]


def test_numbers_and_revisions_never_repeat_after_everything_is_deleted(log):
    seen = []
    for _ in range(3):
        log.append("u", [Turn("s", "q", "a", id="same")])
        seen.append((log.turns("u")[0].number, log.revision("u")))
        assert log.delete("u", "s") == 1
    assert seen == [(1, 0), (2, 1), (3, 2)]


def test_a_note_made_before_a_deletion_is_not_saved(log):
    log.append("u", [Turn("s", "secret", ""), Turn("s", "later", "")])
    revision = log.revision("u")
    log.forget("u", 1)
    log.save_notes("u", SUMMARY, {2: b"secret, then later"}, revision)
    assert log.notes("u", SUMMARY) == []


def test_a_session_is_titled_by_its_first_question_that_is_still_stored(log):
    log.append("u", [Turn("s", text, "a", NOON) for text in ("", "secret", "two\nlines " + "x" * 100)])
    log.forget("u", 2)
    assert log.sessions() == [Session("u", "s", ("two lines " + "x" * 100)[:80], 2, NOON)]


def test_expiry_spares_a_session_that_was_updated_a_microsecond_later(log):
    later = NOON + timedelta(microseconds=1)
    log.append("u", [Turn("idle", "q", "a", NOON), Turn("busy", "q", "a", NOON, answer_time=later)])
    assert log.delete_many([("u", "busy"), ("u", "idle"), ("u", "none")], idle_since=NOON) == [0, 1, 0]
    assert [session.id for session in log.sessions()] == ["busy"]


def test_calls_larger_than_one_batch_work(log):
    numbers = range(1, 2102)
    assert log.append("u", [Turn("s", str(number), "") for number in numbers]) == len(numbers)
    log.save_notes("u", "k", dict.fromkeys(numbers, b"n"), 0)
    assert [int(turn.question) for turn in log.get("u", reversed(numbers))] == list(numbers)
    assert log.notes("u", "k") == [(number, b"n") for number in numbers]
    assert log.delete("u", "s") == len(numbers)


def test_a_store_in_a_newer_format_is_refused(connect, url, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(record, "FORMAT", record.FORMAT + 1)
        connect(url).append("u", [Turn("s", "q", "a")])
    log = connect(url)
    for call in (lambda: log.turns("u"), lambda: log.append("u", [Turn("s", "q", "a")])):
        with pytest.raises(StoreError, match=r"format 2.*Upgrade"):
            call()


class Model:
    """One user's log, as plain lists and dicts."""

    def __init__(self):
        self.turns, self.notes, self.last_number, self.revision = {}, {}, 0, 0

    def append(self, turns):
        before = self.last_number
        for turn in turns:
            if all(turn.id != known.id for known in self.turns.values()):
                self.last_number += 1
                self.turns[self.last_number] = replace(turn, number=self.last_number)
        return self.last_number - before

    def save_notes(self, kind, notes, revision):
        if revision == self.revision:
            self.notes |= {(kind, number): note for number, note in notes.items() if number in self.turns}

    def numbers(self, session=None, after=0, before=None):
        inside = [number for number in self.turns if after < number and (before is None or number < before)]
        return [number for number in inside if session in (None, self.turns[number].session)]

    def rewrite(self, turn, revision):
        if revision != self.revision:
            return False
        self.remove([turn.number])
        self.turns = dict(sorted({**self.turns, turn.number: turn}.items()))
        return True

    def remove(self, numbers):
        for number in numbers:
            later = self.numbers(self.turns.pop(number).session, after=number)
            for kind, at in list(self.notes):
                if (
                    at == number
                    or (at > number and kind.startswith(ACROSS))
                    or (at in later and kind.startswith(RUNNING))
                ):
                    del self.notes[kind, at]
        self.revision += bool(numbers)
        return len(numbers)

    def sessions(self, user):
        for session in {turn.session for turn in self.turns.values()}:
            turns = [self.turns[number] for number in self.numbers(session)]
            title = next((turn.question for turn in turns if turn.question), "")
            yield Session(user, session, title, len(turns), max(turn.time for turn in turns))


def test_random_calls_agree_with_a_simple_model(log):
    rng = random.Random(0)
    models = {ANONYMOUS: Model(), "u": Model()}
    sessions, kinds = ["s", "s:t", "会话"], ["vector", SUMMARY, SUMMARY.upper(), ACROSS + "index", ACROSS.upper()]
    for step in range(150):
        user, model = rng.choice(list(models.items()))
        session, kind = rng.choice(sessions), rng.choice(kinds)
        time = NOON + timedelta(minutes=rng.randrange(100))
        some = [rng.randrange(model.last_number + 2) for _ in range(8)]

        match rng.choices(["append", "note", "forget", "delete", "rewrite"], [5, 10, 3, 1, 2])[0]:
            case "append":
                turns = [
                    Turn(rng.choice(sessions), rng.choice(["", f"q{step}"]), "a", time, id=str(rng.randrange(80)))
                    for _ in range(rng.randrange(5))
                ]
                assert log.append(user, turns) == model.append(turns)
            case "note":
                notes = {number: rng.randbytes(rng.randrange(4)) for number in some}
                revision = model.revision - (rng.random() < 0.2)
                log.save_notes(user, kind, notes, revision)
                model.save_notes(kind, notes, revision)
            case "forget":
                assert log.forget(user, some[0]) == model.remove({some[0]} & model.turns.keys())
            case "rewrite" if some[0] in model.turns:
                turn, revision = replace(model.turns[some[0]], answer=f"a{step}"), model.revision - (rng.random() < 0.2)
                assert log.rewrite(user, turn, revision) == model.rewrite(turn, revision)
            case "delete":
                since, numbers = rng.choice([None, time]), model.numbers(session)
                busy = since and any(model.turns[number].time > since for number in numbers)
                assert log.delete(user, session, idle_since=since) == model.remove([] if busy else numbers)

        scope, last = rng.choice([None, session]), rng.choice([None, 0, 1, 3])
        bounds = {"after": rng.choice([0, some[1]]), "before": rng.choice([None, some[2]])}
        turns = [model.turns[number] for number in model.numbers(scope, **bounds)]
        notes = [(turn.number, model.notes[kind, turn.number]) for turn in turns if (kind, turn.number) in model.notes]
        assert log.turns(user, scope, last=last, **bounds) == turns[::-1][:last][::-1]
        assert log.notes(user, kind, scope, last=last, **bounds) == notes[::-1][:last][::-1]
        assert {(kind, number): note for kind in kinds for number, note in log.notes(user, kind)} == model.notes
        assert log.get(user, some) == [turn for number, turn in model.turns.items() if number in some]
        assert log.get_notes(user, kind, some) == [(n, note) for n, note in log.notes(user, kind) if n in some]
        assert log.revision(user) == model.revision
        listed = log.sessions()
        assert set(listed) == {session for name, each in models.items() for session in each.sessions(name)}
        assert listed == sorted(listed, key=lambda session: session.updated, reverse=True)
