import re

import pytest
from playwright.sync_api import expect

from tests.serve.page.driver import FIREFOX, PHONE, TRIAL, box, button, expect_stored, pasted, send, visit
from tests.serve.page.site import FILES, MARKUP, STEPS

REPORT = f"""## Plans

- **Otter** lasts 21 days [1].
  1. Nested

| Plan | {" | ".join(["Something_wide"] * 8)} |
|---|{"---|" * 8}
| Otter [1] |{" 21 |" * 8}

```sh
renew --plan otter --hosts hosts[1] {"--verbose " * 12}
```
"""


def test_the_page_says_which_documents_are_loaded_and_a_session_keeps_its_folder(page, ada):
    visit(page, ada)
    expect(page.locator("#welcome")).to_contain_text(re.compile(f"{len(FILES)} documents.*docs/otter.md"))
    page.get_by_label("Search in").select_option(label="docs/shop")
    button(page, "2 documents").click()
    expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(["shop/glazes.md", "shop/kiln.md"])
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_be_hidden()
    send(page)
    expect(page.get_by_label("Sources")).to_contain_text("docs/shop/")
    other = page.context.new_page()
    visit(other, ada, ada.listed()[0]["id"])
    expect(other.locator("option:checked")).to_have_text("docs/shop")
    button(other, "New session").click()
    expect(other.locator("option:checked")).to_have_text("All folders")


def test_with_no_key_and_no_documents_the_page_says_so(page, serve, tmp_path):
    page.goto(serve("/mounted", llm="none", reranker="none", filter={"type": "pdf"}).url)
    expect(page.locator("#welcome")).to_contain_text("There are no documents")
    expect(button(page, "Sign out")).to_be_hidden()
    expect(box(page)).to_be_focused()


def test_an_answer_is_formatted_on_a_phone_and_can_be_copied(page, ada, model):
    model.reply = REPORT
    page.set_viewport_size(PHONE)
    visit(page, ada)
    send(page)
    for _ in range(2):
        expect_stored(page, 1)
        expect(page.locator(".answer").locator("h2, li strong, li li, td button")).to_have_text(
            ["Plans", "Otter", "Nested", "[1]"]
        )
        expect(page.locator(".answer")).not_to_contain_text(re.compile("[#|`*]"))
        assert page.evaluate("() => [document.documentElement, scroller].every((e) => e.scrollWidth <= e.clientWidth)")
        page.reload()
    button(page, "Copy code").click()
    expect(pasted(page)).to_have_value(REPORT.splitlines()[-2])
    page.evaluate("() => delete Navigator.prototype.clipboard")  # as over plain HTTP
    button(page, "Copy answer").click()
    expect(pasted(page)).to_have_value(re.compile(re.escape(REPORT + "\n[1] docs/otter.md")))


def test_a_selection_outlasts_the_stream_and_holds_citations_as_text(page, ada, model):
    model.reply = "The trial is a long one, and it lasts **21** days [1]."
    model.faults.append("pause")
    visit(page, ada)
    send(page)
    expect(page.locator(".answer p:not(.plain)")).to_contain_text("The trial")
    page.locator(".answer p").evaluate("(p) => getSelection().setBaseAndExtent(p.firstChild, 4, p.firstChild, 9)")
    model.resume.set()
    expect_stored(page, 1)
    assert page.evaluate("() => `${getSelection()}`") == "trial"
    page.locator(".answer p").evaluate("(p) => (scroller.focus(), getSelection().selectAllChildren(p))")
    page.keyboard.press("Control+c")
    expect(pasted(page)).to_have_value(re.compile(r"lasts 21 days \[1\]\.\s*$"))


def test_a_passage_opens_at_the_quoted_words_and_closes_on_a_click_outside_or_back(page, ada, model):
    model.reply = "The lamp of shelf 14 glows once you turn dial number 14 [1]."
    page.set_viewport_size(PHONE)
    visit(page, ada)
    send(page, "How do I turn the dials of the kiln?")
    expect_stored(page, 1)
    for close in (
        lambda: page.mouse.click(2, 2),
        lambda: page.evaluate("() => history.back()"),
        button(page, "Close").click,
    ):
        # Under WebDriver, Firefox counts a second click on another element as a first.
        button(page, "Source 1").click(click_count=1 if FIREFOX else 2)
        expect(page.locator("mark")).to_have_text(STEPS[14])
        expect(page.locator("mark")).to_be_in_viewport(ratio=0.99)
        close()
        expect(page.get_by_role("dialog")).to_be_hidden()
        expect(box(page)).to_be_focused()
    expect_stored(page, 1)


def test_markup_in_documents_questions_and_answers_stays_text(page, ada, model):
    model.reply = f"**{MARKUP}** [1]"
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    visit(page, ada)
    send(page, f"<img src=/probe> What heat does the Celadon glaze need? {MARKUP}")
    button(page, "Source 1").click()
    expect(page.get_by_role("dialog").locator("td, pre")).to_have_text(["Celadon", "1280", MARKUP])
    expect(page.locator(".answer strong")).to_have_text(MARKUP)
    expect(page.locator("#sessions a")).to_contain_text("<img")
    assert page.locator("body script, body > :not(header) img, main a, dialog a").count() == 0
    assert page.title() == "rag-memory"
    assert all(url.startswith(ada.url) and "probe" not in url for url in asked)


def test_an_earlier_answer_is_marked_as_outdated_at_the_next_question(page, ada, site):
    visit(page, ada)
    send(page, "How long is the Bison trial?")
    expect_stored(page, 1)
    site.write({"bison.md": "# Bison plan\n\nThe Bison trial lasts 9 days.\n"})
    send(page, "And now, how long is the Bison trial?")
    expect_stored(page, 2)
    expect(page.locator("article .notice")).to_have_text(["The documents have changed since this answer.", ""])
    button(page, "Source 1").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("has since been changed")


def test_a_documents_own_brackets_are_text_and_close_passages_are_search_results(page, site):
    visit(page, site.new_user(site.quoting))
    send(page, "Which is the standby server?")
    expect(page.locator(".answer")).to_contain_text("hosts[1], as the runbook says [1].")
    expect(page.locator(".answer button")).to_have_count(1)
    send(page, "Who designed the Otter plan?")
    expect_stored(page, 2)
    page.reload()
    page.get_by_label("Closest passages").get_by_role("button", name="otter.md").click()
    expect(page.locator("mark")).to_have_text("The Otter plan costs 14 euros a month.")


def test_a_reopened_session_has_a_date_and_the_details_of_each_turn(page, ada):
    for question in ("I run a bakery. What does the Otter plan cost?", TRIAL):
        ada.ask(question, session="s")
    visit(page, ada)
    page.get_by_role("link", name=re.compile(r"I run a bakery.* 20\d\d, \d+:\d\d.* 2 turns")).click()
    expect(box(page)).to_be_focused()
    expect(page.get_by_role("complementary")).to_contain_text(re.compile("Otter trial.*otter.md.*bakery.*111"))
    button(page, "Details of this turn").first.click()
    expect(page.get_by_role("complementary")).to_contain_text("Nothing was remembered.")
    page.on("dialog", lambda question: question.accept())
    page.get_by_role("button", name="Delete I run").click()
    expect(page.locator("article, #sessions li")).to_have_count(0)
    assert ada.listed() == []


def test_what_is_remembered_can_be_seen_and_erased(page, ada):
    ada.ask("Always answer in bullet points.", session="earlier")
    visit(page, ada)
    for question in ("My employee number is 88213.", TRIAL):
        send(page, question)
    expect_stored(page, 2)
    page.on("dialog", lambda question: question.accept())
    button(page, "What is remembered").click()
    rows = page.get_by_role("dialog").get_by_role("listitem")
    expect(rows).to_contain_text(["bullet points"])
    button(rows, "Erase").click()
    expect(rows).to_have_count(0)
    page.get_by_label("Search your messages").fill("employee number")
    page.keyboard.press("Enter")
    button(rows.filter(has_text="88213"), "Erase").click()
    expect(page.locator("body")).not_to_contain_text("88213")
    assert [turn["question"] for session in ada.listed() for turn in ada.listed(f"/{session['id']}")] == [TRIAL]


def test_enter_settles_an_input_methods_text_before_it_sends(page, site):
    page.set_viewport_size(PHONE)
    visit(page, site.new_user(site.quoting))
    if FIREFOX:  # WebDriver has no command for an input method
        box(page).fill("年假有多少天？")
        box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    else:
        devtools = page.context.new_cdp_session(page)
        devtools.send("Input.imeSetComposition", {"text": "nianjia", "selectionStart": 7, "selectionEnd": 7})
        devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
        devtools.send("Input.insertText", {"text": "年假有多少天？"})
    expect(box(page)).to_have_value("年假有多少天？")
    expect(page.locator("article")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("十八天")
    button(page, "Sessions").click()
    expect(page.get_by_role("link", name="年假有多少天？")).to_be_visible()


@pytest.mark.live
def test_a_real_models_stream_is_shown_as_it_is_stored(page, site, live):
    user = site.new_user(site.serve(**live))
    visit(page, user)
    send(page)
    expect(page.locator(".answering .answer")).to_contain_text(re.compile(r"\w"), timeout=300_000)
    expect(button(page, "Erase")).to_be_visible(timeout=300_000)
    [turn] = user.listed(f"/{user.listed()[0]['id']}")
    assert re.findall(r"[^\W\d_]+", page.locator(".answer").inner_text()) == re.findall(r"[^\W\d_]+", turn["answer"])
