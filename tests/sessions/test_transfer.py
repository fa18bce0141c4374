import json
import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from rag_memory.errors import InputError
from rag_memory.sessions import ANONYMOUS, Citation, Turn
from rag_memory.sessions.transfer import read_turns, write_turn

NOON = datetime(2025, 3, 1, 12, tzinfo=UTC)


def line(role, content, session="s", **more):
    return json.dumps({"session": session, "role": role, "content": content} | more, ensure_ascii=False)


def read(*lines):
    return read_turns("\n".join(lines).encode(), "talk.jsonl", "u")["u"]


def test_roles_need_not_alternate_and_sessions_can_interleave():
    turns = read(
        line("assistant", "hello"),
        line("user", "one"),
        line("user", "two"),
        line("user", "elsewhere", session=7),
        line("assistant", "reply"),
        line("assistant", "more"),
    )
    assert [(turn.session, turn.question, turn.answer) for turn in turns] == [
        ("s", "", "hello"),
        ("s", "one", ""),
        ("s", "two", "reply"),
        ("7", "elsewhere", ""),
        ("s", "", "more"),
    ]


@pytest.mark.parametrize("time", ["2025-03-01T12:00:00Z", "2025-03-01 12:00", "2025-03-01T20:00+08:00", 1740830400])
def test_a_time_is_iso_8601_or_unix_seconds_and_utc_unless_it_says_otherwise(time):
    [turn] = read(line("user", "q", time=time), line("assistant", "a", time=time))
    assert (turn.time, turn.answer_time) == (NOON, None)


@pytest.mark.parametrize("time", [None, "2025-03-01"])
def test_repeated_turns_get_distinct_ids_that_stay_when_the_file_grows(time):
    lines = [line("user", "ok", time=time), line("assistant", "ok", time=time)]
    ids = [turn.id for turn in read(*lines * 3)]
    assert len(set(ids)) == 3
    assert [turn.id for turn in read(*lines * 2)] == ids[:2]


def test_the_same_undated_words_in_another_conversation_are_another_turn():
    first, second = (read(line("user", topic), line("user", "Thanks")) for topic in ("cake", "refund"))
    assert first[1].id != second[1].id


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_encodings_windows_line_ends_and_blank_lines_read_like_a_clean_file(encoding):
    lines = [
        line("user", "请问退款需要多长时间？", time=0),
        line("assistant", "退款会在五个工作日内原路退回。\u2028谢谢", time=0),
    ]
    assert read_turns(("\r\n \r\n".join(lines) + "\r\n").encode(encoding), "f", "u")["u"] == read(*lines)


@pytest.mark.parametrize("content", ["~{<:Ky~} +AGEAYgBj-", "x" * 300_000 + "é"], ids=["escapes", "late accent"])
def test_text_that_could_mislead_the_encoding_detector_is_kept(content):
    assert read(line("user", content))[0].question == content


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"session": "s", "ro', "not JSON"),
        ("[1]", "not an object"),
        ('{"session": "s", "role": "user"}', "content: Field required"),
        (line("system", "x"), "role: Input should be 'user' or 'assistant'"),
        (line("user", None), "content"),
        (line("user", "x", session=""), "session"),
        (line("user", "x", session=None), "session"),
        (line("user", "x", user="a\0"), "user"),
        (line("user", "x", time="yesterday"), "time"),
        (line("user", "x", time="0001-01-01T00:00+08:00"), "time"),
    ],
)
def test_a_bad_line_is_named(bad, cause):
    with pytest.raises(InputError, match=rf"^talk\.jsonl, line 3: {cause}.*Nothing was imported\.$"):
        read(line("user", "fine"), "", bad)


def test_several_users_are_never_merged_into_one():
    with pytest.raises(InputError, match="2 users"):
        read(line("user", "q", user="ann"), line("user", "q", user="bo"))


def test_random_turns_survive_writing_and_reading():
    rng = random.Random(0)
    texts = ["", "text", "中文\n\0\ud800"]
    turns = {
        user: [
            Turn(
                session=rng.choice("st"),
                question=rng.choice(texts),
                answer=rng.choice(texts),
                time=NOON.astimezone(timezone(timedelta(hours=rng.randrange(9)))) + timedelta(microseconds=index),
                depends_on=frozenset(rng.sample("abc", rng.randrange(2))),
                citations=tuple(
                    Citation(n, text, ("a",) * n) for n, text in enumerate(rng.sample(texts, rng.randrange(3)))
                ),
                asker=rng.choice([None, None, *texts]),
                answerer=rng.choice([None, None, *texts]),
                answer_time=rng.choice([None, None, NOON + timedelta(days=1)]),
            )
            for index in range(1000)
        ]
        for user in (ANONYMOUS, "u")
    }
    lines = [json.dumps(line) for user, each in turns.items() for turn in each for line in write_turn(user, turn)]
    assert read_turns("\n".join(lines).encode(), "f") == turns
