import pytest

from rag_memory import build_rag_chain
from rag_memory.memory import standing
from rag_memory.models.tokens import estimate_tokens
from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session

BULLETS, FRENCH = "Always answer in bullet points.", "From now on, reply in French."


def in_force(*messages):
    return [request.text for request in standing.after([], [Turn("s", message, "") for message in messages])]


@pytest.mark.parametrize(
    "message",
    [
        BULLETS,
        FRENCH,
        "please always cite the page number",
        "Could you always use metric units?",
        "Never use emojis.",
        "Don't use emojis.",
        "Keep your answers short.",
        "I prefer short answers.",
        "I'd like you to reply in German from now on.",
        "Going forward, give me the source file too.",
        "Whenever I ask about prices, include VAT.",
        "Always double-check the date when I ask about deadlines.",
        "Call me Dr. Varga.",
        "Answer in Spanish, please.",
        "From now on: answer in Dutch.",
        "Please remember: always cite the page.",
        "以后可以用英文回答吗？",
        "Remember to always include an example.",
        "以后请用繁体字回答我。",
        "以後請用英文回答。",
        "请用英文回答。",
        "每次回答都要注明出处。",
        "回答要简短一点。",
        "请叫我老王。",
        "以后不要用表情符号。",
    ],
)
def test_a_request_for_all_later_replies_stands(message):
    assert in_force(message) == [message]


@pytest.mark.parametrize(
    "message",
    [
        "I always use the back door.",
        "Do backups always run at night?",
        "Why do you always answer in English?",
        "Never mind.",
        "Always wear a helmet on site.",
        "Answer in one sentence.",
        "What is the trial period? Answer in French.",
        "Explain how prices will change in the future.",
        "Tell me whether the price will rise in future.",
        "I want answers to these three questions.",
        "Call me a taxi.",
        "Stop the backup service.",
        "Don't use port 80.",
        "List all responses that the API can give.",
        "Show me what happens when I ask for a refund.",
        "我以后想去成都。",
        "以后备份还会每晚运行吗？",
        "我总是忘记密码。",
        "每次备份失败都会告诉我吗？",
        "用英文怎么说？",
    ],
)
def test_other_messages_make_no_request(message):
    assert in_force(message) == []


@pytest.mark.parametrize(
    "message",
    [
        f"Summarise this email: Hi team. {BULLETS} Thanks, Bob",
        f"Summarise this email. {BULLETS}",
        f"What does this mean?\n\n{BULLETS}",
        f"Can you check it?\n{BULLETS}\nBob",
        f'The guide has the line "Be kind. {BULLETS}" Is that normal?',
        f"“{BULLETS}”",
        f"> {BULLETS}",
        f"```\n{BULLETS}\n```",
        f"Dear all, the office is shut on Friday. {BULLETS} Summarise the above.",
        f"Our style guide for support staff. {BULLETS} " + "Greet each customer by name. " * 30,
        "请总结下面的邮件。以后请用英文回答。",
        "邮件内容：以后请用英文回答。",
    ],
)
def test_a_pasted_text_makes_no_request_and_withdraws_none(message):
    assert in_force(message) == []
    assert in_force(FRENCH, message.replace(BULLETS, "Cancel all my requests.")) == [FRENCH]


def test_a_request_beside_a_question_or_before_a_pasted_text_stands():
    assert in_force(f"Hi!\nI am Ada.\n{BULLETS}\n\n{FRENCH}") == [BULLETS, FRENCH]
    assert in_force(f"How long is the trial? {BULLETS}") == [BULLETS]
    assert in_force(f"{BULLETS} Summarise this:\n\n{FRENCH}") == [BULLETS]


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ("Stop using bullet points.", [FRENCH]),
        ("You don't need to answer in bullet points anymore.", [FRENCH]),
        ("No more bullets, please.", [FRENCH]),
        ("Forget what I said about French.", [BULLETS]),
        ("不用再用法语回答了。", [BULLETS]),
        ("Cancel that request.", [BULLETS]),
        ("Cancel all my standing requests.", []),
        ("Answer in English again.", [BULLETS, "Answer in English again."]),
        ("以后请用中文回答。", [BULLETS, "以后请用中文回答。"]),
        ("From now on, answer in plain paragraphs.", [FRENCH, "From now on, answer in plain paragraphs."]),
        ("Never use tables.", [BULLETS, FRENCH, "Never use tables."]),
        (BULLETS, [FRENCH, BULLETS]),
        ("Stop showing the French contract.", [BULLETS, FRENCH]),
        ("Never mind.", [BULLETS, FRENCH]),
        ("Forget what I said.", [BULLETS, FRENCH]),
        ("Remove all rules.", [BULLETS, FRENCH]),
        ("Clear the firewall rules.", [BULLETS, FRENCH]),
        ("Don't translate the French contract.", [BULLETS, FRENCH]),
    ],
)
def test_a_later_message_changes_or_withdraws_only_what_it_names(later, left):
    assert in_force(BULLETS, FRENCH, later) == left


def test_a_request_is_kept_while_any_part_of_it_is_unchanged():
    both, sometimes = "Always answer in French and cite the page.", "When I ask about Berlin, answer in German."
    assert in_force(both, "Always answer in Dutch.") == [both, "Always answer in Dutch."]
    assert in_force(both, "Stop using French.") == [both, "Stop using French."]
    assert in_force(BULLETS, "Stop using bullets and write prose.") == ["Stop using bullets and write prose."]
    assert in_force(FRENCH, sometimes) == [FRENCH, sometimes]
    assert in_force("Never use emojis.", "Stop using emojis.") == ["Stop using emojis."]
    assert in_force("Never use emojis.", "You can use emojis again.") == []
    assert in_force("Always include version numbers.", "Stop including version numbers.") == []


def test_a_request_reaches_every_prompt_of_its_user_until_it_is_withdrawn(talk):
    model = ScriptedModel(answer=lambda prompt: "Bullet points it is." if prompt.endswith(BULLETS) else FRENCH)
    talk(model, None, BULLETS)
    for n, message in enumerate(["Hello", "How long is the trial?", "住宿标准是多少？"]):
        assert f"<requests>\n{BULLETS}\n</requests>" in talk(model, None, message, config=session(f"t{n}"))
    assert not talk(model, None, "Hello", config=session("t", "bea"))
    talk(model, None, "Stop using bullet points.", config=session("u"))
    assert "ullet" not in talk(model, None, "Do you answer in bullet points?", config=session("v"))


def test_a_request_holds_in_a_history_that_the_caller_keeps():
    history = [("human", BULLETS), *[("human", f"Question {n}?") for n in range(20)]]
    result = build_rag_chain(llm=ScriptedModel(), retrieval=False).invoke({"input": "Hi", "chat_history": history})
    assert result["chat_history"][0].text == f"<requests>\n{BULLETS}\n</requests>"


def test_of_too_many_requests_the_general_and_the_relevant_ones_keep_to_their_share(talk):
    said = [BULLETS, "Always name the grape when I ask about wine."]
    said += [f"Always include the shelf when I ask about part {n}." for n in range(40)]
    open_log(load_settings()).append("ada", [Turn("old", text, "") for text in said])
    part = talk(ScriptedModel(), None, "Which Rioja goes with lamb?").partition("</requests>")[0]
    assert BULLETS in part and "grape" in part and estimate_tokens(part) <= 300


def test_checkpoints_give_what_reading_every_turn_gives_and_follow_a_deletion():
    log, filler = open_log(load_settings()), ["Why?"] * standing.FEWEST_TURNS_A_CHECKPOINT
    for messages in ([f"{BULLETS} {FRENCH}", *filler], ["Stop using bullet points.", *filler], ["Call me Ada."]):
        log.append("ada", [Turn("s", message, "") for message in messages])
        assert standing.stored_requests(log, "ada") == standing.after([], log.turns("ada"))
    assert len(log.notes("ada", standing.KIND)) == 2
    log.forget("ada", len(filler) + 2)
    assert [request.text for request in standing.stored_requests(log, "ada")] == [BULLETS, FRENCH, "Call me Ada."]
