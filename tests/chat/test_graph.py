from xml.etree.ElementTree import fromstring

from rag_memory.chat.graph import draw_facts


def labels(facts):
    return [text.text for text in fromstring(draw_facts(facts)).findall(".//{*}text")]


def test_facts_that_share_a_name_join_up_in_any_order():
    facts = [("米拉", "住在", "苏州"), ("user", "knows", "米拉")]
    assert labels(facts) == ["user", "knows", "米拉", "住在", "苏州"]


def test_a_cycle_ends_at_a_repeated_name():
    assert labels([("a", "to", "b"), ("b", "to", "A")]) == ["a", "to", "b", "to", "A"]


def test_any_label_gives_well_formed_svg():
    assert labels([("<script>", "a\x00&b", "长" * 100)]) == ["<script>", "a&b", "长" * 19 + "…"]


def test_no_facts_give_an_empty_picture():
    assert labels([]) == []
