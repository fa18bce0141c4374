from playwright.sync_api import expect

from rag_memory.sessions import Turn, open_log
from rag_memory.settings import load_settings
from tests.serve.page.driver import PHONE, TRIAL, box, button, enter_key, expect_stored, send, visit


def store(site, user, session, count):
    turns = [Turn(session, f"{session} {n}", "Noted.") for n in range(count)]
    open_log(load_settings(home=site.home)).append(user.key.removeprefix("key-of-"), turns)
    return [turn.question for turn in turns]


def test_a_double_click_on_send_gives_one_answer(page, ada, model):
    model.faults.append("pause")
    visit(page, ada)
    box(page).fill(TRIAL)
    button(page, "Send").dblclick()
    expect(page.locator(".answering .answer")).to_contain_text("It lasts")
    expect(box(page)).to_be_focused()
    model.resume.set()
    expect_stored(page, 1)
    assert len(model.requests) == 1


def test_a_stopped_or_cut_off_answer_stays_and_is_marked(page, ada, model):
    model.faults.extend(["pause", "length"])
    visit(page, ada)
    send(page)
    expect(page.locator(".answer")).to_contain_text("It lasts")
    button(page, "Stop").click()
    expect(box(page)).to_be_focused()
    send(page, "And the Bison trial?")
    expect(button(page, "Erase")).to_be_visible()
    for _ in range(2):
        expect(page.locator(".answer")).to_contain_text(["It lasts", "It lasts 21 days"])
        expect(page.locator(".notice:visible")).to_contain_text(["Stopped", "token limit"])
        page.reload()


def test_a_turn_that_is_stopped_at_its_last_word_is_shown_as_stored(page, ada, proxy):
    proxy.faults["completions"] = "hold end"
    visit(page, ada)
    send(page)
    assert proxy.holding.wait(60)
    button(page, "Stop").click()
    expect_stored(page, 1)
    expect(page.locator("article")).not_to_contain_text("Stopped")


def test_a_failure_shows_its_kind_on_a_phone_and_keeps_both_the_question_and_the_draft(page, ada, model):
    model.faults.extend(["cut", 429, 401])
    page.set_viewport_size(PHONE)
    visit(page, ada)
    send(page)
    box(page).fill("A second thought")
    for message in ("broke off", "limiting requests"):
        expect(page.get_by_role("alert").filter(has_text=message)).to_be_in_viewport()
        button(page, "Ask again").click()
    expect(page.get_by_role("alert").filter(has_text="refused the server's key")).to_be_in_viewport()
    expect(button(page, "Ask again")).to_be_hidden()
    button(page, "Edit").click()
    expect(box(page)).to_have_value(f"{TRIAL}\nA second thought")
    expect(page.locator("article")).to_have_count(0)


def test_an_answer_and_a_draft_stay_with_their_session(page, ada, model, site):
    store(site, ada, "other", 1)
    model.faults.append("pause")
    visit(page, ada)
    send(page)
    expect(page.locator(".answer")).to_contain_text("It lasts")
    box(page).fill("A draft")
    page.get_by_role("link", name="other 0").click()
    expect(page.locator(".question")).to_have_text(["other 0"])
    expect(box(page)).to_have_value("")
    expect(page.get_by_role("link", name=TRIAL)).to_contain_text("Answering")
    model.resume.set()
    page.get_by_role("link", name=TRIAL).filter(has_text="Draft").click()
    expect(page.locator(".answer")).to_have_text("It lasts 21 days [1].")
    expect(box(page)).to_have_value("A draft")


def test_a_reload_in_mid_answer_keeps_the_question(page, ada, model):
    model.faults.append("pause")
    visit(page, ada)
    send(page)
    expect(page.locator(".answer")).to_contain_text("It lasts")
    page.reload()
    expect(page.locator(".question")).to_have_text(TRIAL)
    button(page, "Ask again").dblclick()
    expect_stored(page, 1)


def test_a_turn_whose_reply_was_lost_is_stored_and_answered_once(page, ada, model, proxy):
    visit(page, ada)
    proxy.faults["completions"] = "lose"
    proxy.down = "/sessions/"
    send(page)
    button(page, "Ask again").click()
    expect(button(page, "Source 1")).to_be_visible()
    proxy.down = None
    expect_stored(page, 1)
    assert len(model.requests) == ada.listed()[0]["turns"] == 1


def test_the_page_recovers_by_itself_from_failures_as_it_loads(page, ada, proxy):
    page.set_viewport_size(PHONE)
    proxy.down = "/v1/"
    page.goto(f"{ada.url}/")
    expect(page.get_by_role("alert").filter(has_text="502")).to_be_in_viewport()
    proxy.down = "/sessions"
    enter_key(page, ada.key)
    button(page, "Sessions").click()
    expect(page.get_by_role("alert").filter(has_text="502")).to_be_in_viewport()
    button(page, "Sessions").click()
    proxy.down = None
    send(page)
    expect_stored(page, 1)
    expect(page.locator("#problems")).to_be_hidden()
    assert page.url.endswith(f"#session={ada.listed()[0]['id']}")


def test_a_session_that_is_opened_offline_loads_once_the_link_is_back(page, ada, site):
    questions = store(site, ada, "a", 1)
    visit(page, ada)
    expect(page.get_by_role("link", name="a 0")).to_be_visible()
    page.context.set_offline(True)
    page.get_by_role("link", name="a 0").click()
    expect(page.locator("#problems")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.locator(".question")).to_have_text(questions)


def test_a_slow_link_shows_each_turn_once(page, ada, proxy, site):
    first, second = store(site, ada, "a", 70), store(site, ada, "b", 1)
    visit(page, ada)
    proxy.faults["sessions/a"] = "hold"
    page.get_by_role("link", name="a 0").click()
    assert proxy.holding.wait(60)
    for name, questions in (("b 0", second), ("a 0", first[-30:])):
        page.get_by_role("link", name=name).click()
        expect(page.locator(".question")).to_have_text(questions)
    with page.expect_response("**/sessions/a?*"):
        proxy.release.set()
    button(page, "Show earlier turns").evaluate("(button) => (button.scrollIntoView(), button.click(), button.click())")
    expect(page.locator(".question")).to_have_text(first[-60:])
    expect(page.locator(".question").nth(30)).to_be_in_viewport()


def test_a_question_that_is_sent_while_its_session_loads_keeps_to_that_sessions_folder(page, ada, proxy):
    body = {"messages": [{"role": "user", "content": TRIAL}], "session_id": "s", "path": "docs/shop"}
    ada.http.post("/v1/chat/completions", json=body).raise_for_status()
    proxy.faults["sessions/s"] = "hold"
    visit(page, ada, "s")
    assert proxy.holding.wait(60)
    send(page)
    expect_stored(page, 2)
    expect(page.get_by_label("Sources").last).to_contain_text("docs/shop/")
