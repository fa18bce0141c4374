import random
from datetime import date, timedelta

import pytest

from rag_memory.text.dates import date_terms, stated_date
from rag_memory.text.terms import terms


def test_all_spellings_of_a_day_give_the_same_terms():
    chance = random.Random(1)
    for _ in range(200):
        d = date(1990, 1, 1) + timedelta(chance.randrange(20_000))
        spellings = [
            f"{d.day} {d:%B %Y}",
            f"{d:%b} {d.day}, {d.year}",
            f"{d:%d.%m.%Y}",
            f"{d:%Y/%m/%d}",
            f"{d:%d-%b-%Y}",
        ]
        for spelling in [*spellings, f"{d.year}年{d.month}月{d.day}日"]:
            assert date_terms(f"It is due {spelling}.") == date_terms(d.isoformat()) != []


@pytest.mark.parametrize("spelling", ["4 June", "June 4th", "the 4th of june", "6月4日", "六月四號", "04/06/2025"])
def test_a_day_matches_its_iso_date_and_not_one_with_the_same_digits(spelling):
    shared = set(terms(spelling)) & set(terms("2025-06-04"))
    assert shared - set(terms("2025-06-18 2025-05-04"))


def test_a_month_alone_finds_its_dates():
    assert set(terms("in June")) <= set(terms("2025-06-04"))


@pytest.mark.parametrize(
    "text", ["version 1.2.2024.5", "10.20.3000", "31 February", "2019-20", "十十月十十日", "may I"]
)
def test_what_only_looks_like_a_date_is_none(text):
    assert date_terms(text) == []


@pytest.mark.parametrize(
    ("head", "stated"),
    [
        ("# Leave\n\n**Effective date:** 1 March 2025\n\nStaff get 25 days.", "2025-03-01"),
        ("Memo\n\nJune 4, 2025\n\nTo all staff", "2025-06-04"),
        ("# 年假\n\n发布日期：二〇二五年十二月二十一日", "2025-12-21"),
        ("# Minutes\n\n## 2025-04-06\n\nPaint.\n\n## 2025-05-04\n\nCook.", None),
        ("The hall was opened by the mayor on 4 June 1925, and updated since.", None),
        ("Date: 04/06/2025", None),
    ],
)
def test_a_document_has_a_date_only_if_it_states_one_for_itself(head, stated):
    assert stated_date(head) == stated
