import os

import pytest

from tests.servers import program

if os.environ.get("TEST_SERVERS") != "1":
    pytest.skip("needs Chromium: set TEST_SERVERS=1", allow_module_level=True)

from playwright.sync_api import expect, sync_playwright

OFFLINE = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=OFFLINE)


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda said: "Content Security" in said.text and problems.append(said.text))
        yield page
    assert not problems


def send(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def test_an_answer_streams_and_its_citation_opens_the_passage_also_after_a_reload(page, local, openai_server):
    openai_server.faults.append("pause")
    page.goto(local.url)
    send(page, "How long is the Otter trial?")
    expect(page.locator(".answer")).to_contain_text("It lasts")
    expect(page.locator(".answer")).not_to_contain_text("days")
    openai_server.resume.set()
    expect(page.get_by_role("link", name="How long is the Otter trial?")).to_be_visible()
    for _ in range(2):
        page.get_by_role("button", name="Source 1").click()
        expect(page.get_by_role("dialog")).to_contain_text("The Otter plan costs 14 euros")
        page.reload()


def test_details_show_the_rewrite_memory_and_tokens(page, local, openai_server):
    rewrite = "How long is the trial of the Otter plan?"
    openai_server.reply = lambda body: "Fourteen euros [1]." if body.get("stream") else rewrite
    local.ask("What does the Otter plan cost?", session="s")
    page.goto(local.url)
    page.get_by_role("link", name="What does the Otter plan cost?").click()
    expect(page.locator("article")).to_have_count(1)
    send(page, "How long is its trial?")
    for text in (rewrite, "Fourteen euros", "111"):
        expect(page.get_by_role("complementary")).to_contain_text(text)
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete What does").click()
    expect(page.locator("article, #sessions li")).to_have_count(0)


def test_on_a_phone_enter_settles_chinese_input_before_it_sends(page, serve):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(serve(llm="none").url)
    expect(page.get_by_text("answers are quotations")).to_be_visible()
    page.get_by_label("Question").focus()
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "nianjia", "selectionStart": 7, "selectionEnd": 7})
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    devtools.send("Input.insertText", {"text": "年假有多少天？"})
    expect(page.get_by_label("Question")).to_have_value("年假有多少天？")
    expect(page.locator("article")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("十八天")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Sessions", exact=True).click()
    expect(page.get_by_role("link", name="年假有多少天？")).to_be_visible()


def test_markup_in_documents_questions_and_answers_stays_text(page, local, openai_server, rewrite_otter):
    markup = '<img src="/probe" onerror="document.title=1"> <script>document.title=1</script> ![x](/probe) [y](/probe)'
    rewrite_otter(f"The Otter trial is short.\n\n```\n{markup}\n```")
    openai_server.reply = f"**{markup}** [1]"
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(local.url)
    send(page, f"<img src=/probe> How long is the Otter trial? {markup}")
    page.get_by_role("button", name="Source 1").click()
    expect(page.get_by_role("dialog")).to_contain_text(markup)
    expect(page.locator(".answer")).to_contain_text(markup)
    expect(page.locator("#sessions a")).to_contain_text("<img")
    assert page.locator("body script, body > :not(header) img, main a").count() == 0
    assert page.title() == "rag-memory"
    assert all(url.startswith(local.url) and "probe" not in url for url in asked)


def test_a_mounted_page_asks_for_a_key_until_one_is_right(page, keyed):
    page.goto(keyed("/team/assistant").url)
    for key, hint in (("wrong", "until you close this tab"), ("key-of-ada", "not accepted")):
        expect(page.get_by_role("dialog")).to_contain_text(hint)
        page.get_by_label("Key", exact=True).fill(key)
        page.keyboard.press("Enter")
    expect(page.get_by_text("Answers by test-model")).to_be_visible()
    send(page, "How long is the Otter trial?")
    expect(page.locator("#sessions li")).to_have_count(1)
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("dialog")).to_contain_text("needs a key")


def test_a_failed_or_stopped_answer_gives_the_question_back(page, local, openai_server):
    openai_server.faults.extend(["cut", "pause"])
    page.goto(local.url)
    send(page, "How long is the Otter trial?")
    expect(page.get_by_role("alert")).to_contain_text("cut short")
    page.keyboard.press("Enter")
    expect(page.locator(".answer")).to_contain_text("It lasts")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_label("Question")).to_have_value("How long is the Otter trial?")
    expect(page.locator("article")).to_have_count(0)
