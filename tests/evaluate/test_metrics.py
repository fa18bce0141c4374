import pytest

from rag_memory.evaluate.metrics import lost_facts, ndcg, recall


@pytest.mark.parametrize(
    ("found", "wanted", "gain", "share"),
    [
        ("abx", "ab", 1, 1),
        ("xay", "a", 0.6309, 1),
        ("aaa", "ab", 0.6131, 0.5),
        ("xyza", "a", 0, 0),
        ("abc", "abcd", 1, 0.75),
        ("", "a", 0, 0),
    ],
)
def test_a_wanted_item_counts_once_and_only_within_k(found, wanted, gain, share):
    assert ndcg(list(found), set(wanted), 3) == pytest.approx(gain, abs=1e-4)
    assert recall(list(found), set(wanted), 3) == share


def test_a_fact_is_kept_whatever_its_case_and_spacing():
    assert lost_facts(["blue safe", "苏州", "Ghent"], "The Blue\nsafe 在苏州") == ["Ghent"]
