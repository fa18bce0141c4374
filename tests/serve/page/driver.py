"""A browser, and the steps that a user takes in it.

TEST_BROWSER=firefox chooses Debian's firefox-esr. Use Playwright 1.63, since 1.66 sends a command that ESR 153 lacks.
"""

import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.servers import program

FIREFOX = os.environ.get("TEST_BROWSER") == "firefox"
TRIAL = "How long is the Otter trial?"
PHONE = {"width": 360, "height": 640}
expect.set_options(timeout=30_000)


@contextmanager
def launched():
    """Neither browser looks up any name, so neither calls its maker."""
    with sync_playwright() as playwright:
        if FIREFOX:
            prefs = {"network.dns.disabled": True, "dom.events.testing.asyncClipboard": True}
            options = {"channel": "moz-firefox", "executable_path": program("firefox-esr"), "firefox_user_prefs": prefs}
            offline = {"MOZ_CRASHREPORTER_DISABLE": "1", "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
            yield playwright.firefox.launch(env=os.environ | offline, **options)
        else:
            offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
            yield playwright.chromium.launch(executable_path=program("chromium"), args=offline)


def box(page):
    return page.get_by_label("Question", exact=True)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def enter_key(page, key):
    page.get_by_label("Key", exact=True).fill(key)
    page.keyboard.press("Enter")


def visit(page, user, session=None):
    page.goto(f"{user.url}/#session={session}" if session else f"{user.url}/")
    enter_key(page, user.key)
    expect(box(page)).to_be_visible()


def send(page, question=TRIAL):
    box(page).fill(question)
    expect(button(page, "Send")).to_be_enabled()
    box(page).press("Enter")


def expect_stored(page, count):
    """Only a stored turn can be erased."""
    expect(page.locator("article").filter(has=button(page, "Erase"))).to_have_count(count)
    expect(page.locator("article")).to_have_count(count)


def pasted(page):
    box(page).fill("")
    box(page).press("Control+v")
    return box(page)
