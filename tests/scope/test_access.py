import json
import random
import re
from pathlib import Path

import pytest
from langchain_core.documents import Document

from ingest import ingest
from rag_memory import build_history_aware_retriever, build_rag_chain, build_recall_retriever
from rag_memory.errors import AccessError, InputError, SettingsError
from rag_memory.memory import staleness, wait_for_upkeep
from rag_memory.scope import resolve_scope
from rag_memory.settings import load_settings
from tests.doubles import ScriptedModel, session, write_files
from tests.scope.company import PAY, as_user, sources, write_rules


def visible(user, access):
    settings = load_settings(access=access)
    return {file.source for file in resolve_scope(settings, user).files(settings)}


def test_nothing_of_a_closed_file_reaches_a_prompt_a_result_or_an_error(access):
    model = ScriptedModel()
    chain = build_rag_chain(llm=model, access=access)
    assert "73519" in str(chain.invoke(PAY, as_user("ada"))["context"])
    assert "73519" in str(chain.invoke(PAY, as_user("cy", groups=["hr"]))["context"])
    model.calls.clear()
    callers = [as_user("bob"), as_user(None), as_user("ada", groups=[])]
    results = [chain.invoke(question, who) for who in callers for question in (PAY, "What documents do you have?")]
    assert not re.search(r"73519|pay\.md|Wages", str(results) + str(model.calls))

    def error(path):
        with pytest.raises(InputError) as raised:
            chain.invoke(PAY, as_user("bob", path=path))
        return str(raised.value).replace(path, "")

    assert error("docs/hr") == error("docs/hr/pay.md") == error("docs/absent")


def test_the_deepest_rule_decides(access, docs):
    ingest(write_files(docs, {"hr/open/leave.md": "Leave.", "hr/open/not/x.md": "X.", "hr-news/a.md": "A."}))
    write_rules(["bob"], {"docs/hr": ["all"], "docs/hr/open": ["hr"], "docs/hr/open/not": []})
    assert {s for s in visible("bob", access) if "hr" in s} == {"docs/hr/open/leave.md", "docs/hr-news/a.md"}


def test_a_rule_holds_however_it_or_a_documents_source_is_spelled(access, docs, tmp_path):
    (tmp_path / "link").symlink_to(docs / "hr")
    spellings = ["./docs/hr/", "docs//hr", "docs\\hr", "docs/x/../hr", "DOCS/HR", str(docs / "hr"), "link"]
    spelled = [f"{folder}/a.md" for folder in spellings] + [(docs / "hr" / "b.md").as_uri()]
    ingest([Document("Closed.", metadata={"source": source}) for source in spelled])
    for spelling in spellings:
        write_rules([], {spelling: ["hr"]})
        assert len(visible("ada", access)) == 4, spelling


def test_rules_cover_addresses_and_are_relative_to_their_file(access, tmp_path):
    ingest([Document("A.", metadata={"source": s}) for s in ("https://w.test/h%72/1?x", "wiki/hr/2", "wiki/3")])
    rules = write_rules([], {"../docs/hr": [], "https://w.test/hr/": [], "wiki/hr": []})
    moved = write_files(tmp_path / "etc", {"access.toml": rules.read_text()}) / "access.toml"
    assert {source for source in visible("ada", moved) if not re.fullmatch(r"docs/[^/]+", source)} == {"wiki/3"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read"),
        ("", "at least one path"),
        ("[paths", "not valid TOML"),
        ('[path]\n"docs/hr" = []', "no others"),
        ('[paths]\n"docs/hr" = "hr"', "cannot be read at 'docs/hr'"),
        ('[groups]\nhr = "ada"\n[paths]\n"docs/hr" = ["hr"]', "cannot be read at 'hr'"),
        ('[paths]\n"docs/hr" = ["hr"]', "unknown group hr"),
        ('[paths]\n"docs/hr" = []\n"docs/HR/" = []', "two rules"),
        ('[paths]\n"docs/rh" = []', "docs/rh, where nothing is indexed"),
    ],
)
def test_a_faulty_file_opens_nothing_from_the_next_turn_on(access, text, cause):
    settings = load_settings(access=access)
    assert resolve_scope(settings, "bob").permissions
    access.unlink() if text is None else access.write_text(text)
    with pytest.raises(AccessError, match=re.escape(cause)):
        resolve_scope(settings, "ada")


def test_a_renamed_folder_is_an_error_and_not_open(access, docs):
    (docs / "hr").rename(docs / "people")
    (docs / "hr").mkdir()
    ingest(docs)
    with pytest.raises(AccessError, match="nothing is indexed"):
        visible("bob", access)


def test_one_file_serves_several_collections(access, tmp_path):
    ingest(write_files(tmp_path / "wiki", {"a.md": "Open.", "board/b.md": "Closed."}), collection="wiki")
    write_rules([], {"docs/hr": [], "wiki/board": []})
    retriever = build_history_aware_retriever(access=access)
    assert sources(retriever.invoke("Closed?", as_user("bob", collection="wiki"))) == {"wiki/a.md"}


def test_groups_that_would_restrict_nothing_are_refused(access):
    with pytest.raises(InputError, match="without an access file"):
        build_rag_chain().invoke(PAY, as_user("bob", groups=["hr"]))
    with pytest.raises(InputError, match="group rh is unknown"):
        build_rag_chain(access=access).invoke(PAY, as_user("bob", groups=["rh"]))
    with pytest.raises(SettingsError, match="retriever of your own"):
        build_rag_chain(access=access, retriever=build_history_aware_retriever())


@pytest.mark.parametrize("most", [400, 0])
def test_memory_loses_a_withdrawn_answer_and_gets_it_back(access, most, monkeypatch):
    monkeypatch.setattr(staleness, "MOST_FINGERPRINTS", most)
    model = ScriptedModel(answer="It is 73519 [1].", summary=lambda prompt: f"Saw {re.findall('73519', prompt)}")
    chain = build_rag_chain(llm=model, access=access, memory="summary", summary_every=1)

    def remembered():
        history = chain.invoke("Hello", session())["chat_history"]
        assert wait_for_upkeep(60)
        return "73519" in str(history), "73519" in str(build_recall_retriever(user_id="ada", access=access).invoke(PAY))

    chain.invoke(PAY, session())
    model.answer = "Hello."
    assert remembered() == (True, True)
    write_rules([])
    assert remembered() == remembered() == (False, False)
    write_rules(["ada"])
    assert remembered() == remembered() == (True, True)


def test_an_answer_follows_its_file_into_a_closed_folder(access, docs):
    chain = build_rag_chain(llm=ScriptedModel(answer="It is 21 days [1]."), access=access, k=1)
    history = chain.invoke("How long is the Otter trial?", as_user("bob"))["messages"]
    (docs / "otter.md").rename(docs / "hr" / "otter.md")
    ingest(docs)
    shown = [chain.invoke({"input": "Hi", "chat_history": history}, as_user(user)) for user in ("ada", "bob")]
    assert ["21 days" in str(result["chat_history"]) for result in shown] == [True, False]


@pytest.mark.parametrize("seed", range(2))
def test_no_user_ever_sees_a_word_of_a_file_that_is_closed_to_them(docs, seed, monkeypatch):
    """The model leaks all that it can: it repeats every code in its prompt, under any citation or none."""
    monkeypatch.setattr(staleness, "MOST_FINGERPRINTS", 2 if seed % 2 else 400)
    chance, users, folders = random.Random(seed), ["ada", "bob"], ["a", "a/b", "a/b/c", "d", "e"]
    codes = {folder: f"vq{n}x" for n, folder in enumerate(folders)}
    ingest(write_files(docs, {f"{f}/{code}.md": f"The code of a gate is {code}." for f, code in codes.items()}))

    def everything(prompt):
        return "I saw " + " ".join(dict.fromkeys(re.findall(r"vq\w+", prompt))) + chance.choice(["", " [1]."])

    def draw_rules():
        groups = {group: chance.sample(users, chance.randint(0, 2)) for group in "gh"}
        paths = {folder: chance.sample("gh", chance.randint(0, 2)) for folder in chance.sample(folders[:-1], 3)}
        lines = ["[groups]", *(f"{group} = {json.dumps(members)}" for group, members in groups.items()), "[paths]"]
        Path("access.toml").write_text(
            "\n".join([*lines, *(f'"docs/{p}" = {json.dumps(g)}' for p, g in paths.items())])
        )

        def may_read(user, folder):
            rule = max((path for path in paths if f"{folder}/".startswith(f"{path}/")), key=len, default=None)
            return rule is None or any(user in groups[group] for group in paths[rule])

        return {user: {code for folder, code in codes.items() if may_read(user, folder)} for user in users}

    model, readable, seen = ScriptedModel(answer=everything, summary=everything), draw_rules(), set()
    options = {"llm": model, "access": "access.toml", "window": 2, "k": 3, "summary_every": 2, "reranker": "none"}
    chains = [build_rag_chain(memory=m, **options) for m in ("window+recall", "buffer", "summary", "summary+window")]
    for _ in range(50):
        readable = draw_rules() if chance.random() < 0.25 else readable
        user, question = (
            chance.choice(users),
            chance.choice(["What is the code?", "Again?", "Which documents are there?"]),
        )
        model.calls.clear()
        result = chance.choice(chains).invoke(question, session(chance.choice("st"), user))
        assert wait_for_upkeep(60)
        found = set(re.findall(r"vq\dx", str(result) + str(model.calls)))
        assert found <= readable[user]
        seen |= found
    assert len(seen) > 2
