from playwright.sync_api import expect

from tests.serve.page.driver import box, button, enter_key, expect_stored, send, visit

EVERYTHING = "() => JSON.stringify([document.body.outerHTML, question.value, sessionStorage, localStorage])"


def expect_signed_out(page):
    expect(page.get_by_role("heading", name="needs a key")).to_be_visible()
    assert not any(word in page.evaluate(EVERYTHING) for word in ("zebra", "key-of"))


def test_back_shows_nothing_of_a_user_who_has_signed_out(page, ada, site):
    visit(page, ada)
    send(page, "My locker code is zebra-77.")
    expect_stored(page, 1)
    box(page).fill("A draft about zebras")
    page.goto(f"{ada.url}/?again")
    button(page, "Sign out").click()
    expect_signed_out(page)
    page.evaluate("() => history.back()")
    page.wait_for_function("() => !location.search")
    expect_signed_out(page)
    enter_key(page, site.new_user(ada.url).key)
    expect(page.locator("#welcome")).to_be_visible()
    assert "zebra" not in page.evaluate(EVERYTHING)


def test_signing_out_reaches_every_tab_even_one_that_is_elsewhere(page, ada):
    second, away = page.context.new_page(), page.context.new_page()
    for tab in (away, second, page):
        visit(tab, ada)
        box(tab).fill("A draft about zebras")
    expect(page.get_by_role("banner")).to_contain_text(ada.key.removeprefix("key-of-"))
    away.goto(f"{ada.url}/web/icon.svg")
    button(page, "Sign out").click()
    expect_signed_out(second)
    away.goto(ada.url)
    expect_signed_out(away)


def refuse_the_key(page, proxy):
    send(page, "My locker code is zebra-77.")
    expect_stored(page, 1)
    proxy.faults["completions"] = 401
    send(page, "Where is the zebra locker?")
    expect(page.get_by_role("status")).to_have_text("Your key is no longer accepted.")
    assert "zebra" not in page.content()


def test_after_a_refused_key_another_user_gets_a_clean_page(page, ada, proxy, site):
    bob = site.new_user(site.with_model)
    visit(page, ada)
    refuse_the_key(page, proxy)
    enter_key(page, "wrong")
    expect(page.get_by_role("status")).to_contain_text("not accepted")
    enter_key(page, bob.key)
    expect(page.locator("#welcome")).to_be_visible()
    assert "zebra" not in page.evaluate(EVERYTHING) and bob.listed() == []


def test_after_a_refused_key_the_same_user_gets_their_question_back(page, ada, proxy):
    visit(page, ada)
    refuse_the_key(page, proxy)
    enter_key(page, ada.key)
    button(page, "Ask again").click()
    expect_stored(page, 2)
