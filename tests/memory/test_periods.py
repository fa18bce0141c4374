from datetime import date

import pytest

from rag_memory.memory.periods import split_periods

WEDNESDAY = date(2026, 1, 14)


@pytest.mark.parametrize(
    ("english", "chinese", "first", "days"),
    [
        ("yesterday", "昨天", "2026-01-13", 1),
        ("the day before yesterday", "前天", "2026-01-12", 1),
        ("today", "今天", "2026-01-14", 1),
        ("three days ago", "三天前", "2026-01-11", 1),
        ("on Wednesday", "周三", "2026-01-07", 1),
        ("last Friday", "上周五", "2026-01-09", 1),
        ("last week", "上個星期", "2026-01-05", 7),
        ("last month", "上个月", "2025-12-01", 31),
        ("two months ago", "两个月前", "2025-11-01", 30),
        ("last year", "去年", "2025-01-01", 365),
        ("in March", "三月", "2026-03-01", 31),
        ("in March 2024", "2024年3月", "2024-03-01", 31),
        ("on 29 February", "2月29日", "2024-02-29", 1),
    ],
)
def test_a_time_is_read_in_both_languages(english, chinese, first, days):
    for question in (f"What did we discuss {english}?", f"我们{chinese}聊了什么？"):
        [(period, *_)], _ = split_periods(question, WEDNESDAY)
        assert (period.first.isoformat(), (period.end - period.first).days) == (first, days)


@pytest.mark.parametrize("question", ["May I march on?", "999 years ago", "99月", "in March 1066"])
def test_what_names_no_time_of_a_conversation_gives_no_period(question):
    assert not any(split_periods(question, WEDNESDAY)[0])
