import os

import pytest

from tests.live.conftest import live  # noqa: F401
from tests.serve.conftest import listening
from tests.serve.page.driver import launched
from tests.serve.page.site import PREFIX, Proxy, Site


@pytest.fixture(scope="module")
def browser():
    """For one module, since Playwright keeps an event loop running, which other tests would meet."""
    if os.environ.get("TEST_SERVERS") != "1":
        pytest.skip("needs a browser: set TEST_SERVERS=1")
    with launched() as browser:
        yield browser


@pytest.fixture
def page(browser):
    problems = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda said: "Content Security" in said.text and problems.append(said.text))
        yield context.new_page()
    assert not problems


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("site")) as site:
        yield site


@pytest.fixture
def model(site):
    site.model.reply = "It lasts 21 days [1]."
    for used in (site.model.faults, site.model.requests, site.model.resume):
        used.clear()
    yield site.model
    site.model.resume.set()


@pytest.fixture
def ada(site, model):
    return site.new_user(site.with_model)


@pytest.fixture
def proxy(site, ada):
    """Puts a proxy between `ada`'s browser and the server. Her other calls still go straight there."""
    proxy = Proxy(site.with_model)
    with listening(proxy.app) as url:
        ada.url = url + PREFIX
        yield proxy
        proxy.release.set()
