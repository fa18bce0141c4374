import pytest

from tests.doubles import ScriptedModel

EXTRACTED = {
    "Mira works at Fennel.": "Mira | works at | Fennel | Mira works at Fennel",
    "Fennel is in Porto.": "- Fennel | is in | Porto | Fennel is in Porto.",
    "Mira moved to Juniper.": "mira | Works at | Juniper | moved to Juniper",
    "Tomas likes chess.": "Tomas | likes | chess | likes chess\nTomas | owns | a yacht | Tomas owns a yacht",
    "我住在杭州。": "用户｜住在｜杭州｜我住在杭州",
}


@pytest.fixture
def model():
    def facts(prompt):
        return EXTRACTED.get(prompt.rpartition("<message>\n")[2].removesuffix("\n</message>"), "{broken")

    return ScriptedModel(facts=facts, answer="Mira keeps bees.")


def test_entities_are_those_of_this_turn_with_their_quotations(talk, model):
    talk(model, "entity", "Mira works at Fennel.", "Fennel is in Porto.", "Tomas likes chess.")
    shown = talk(model, "entity", "Where is Mira?")
    assert shown == "<entities>\nMira | works at | Fennel (“Mira works at Fennel”)\n</entities>"


def test_the_graph_reaches_one_step_further_and_shares_the_extraction(talk, model):
    talk(model, "entity", "Mira works at Fennel.", "Fennel is in Porto.", "Tomas likes chess.")
    shown = talk(model, "entity+graph", "Where is Mira?")
    assert (shown.count("| works at |"), shown.count("| Porto"), shown.count("chess")) == (1, 1, 0)
    assert len(model.prompts("facts")) == 3


def test_a_later_statement_replaces_an_earlier_one(talk, model):
    shown = talk(model, "entity", "Mira works at Fennel.", "Mira moved to Juniper.", "Where is Mira?")
    assert "Juniper" in shown and "Fennel" not in shown


def test_facts_come_only_from_what_the_user_said(talk, model):
    shown = talk(model, "graph", "Tomas likes chess.", "What about Tomas and Mira?")
    assert "chess" in shown and "yacht" not in shown and "bees" not in "".join(model.prompts("facts"))


def test_only_messages_that_state_something_cost_a_call(talk, model):
    talk(model, "entity", "What is my budget?", "Thanks!", "我们的分店在哪里？", "I live in Porto, is that covered?")
    assert len(model.prompts("facts")) == 1


def test_facts_about_the_user_answer_to_the_first_person(talk, model):
    assert "user | 住在 | 杭州" in talk(model, "entity", "我住在杭州。", "我的城市是哪个？")


def test_a_statement_whose_extraction_is_malformed_is_shown_as_said(talk, model):
    assert "Ines has two cats." in talk(model, "entity", "Ines has two cats.", "Tomas likes chess.", "Who is Ines?")
