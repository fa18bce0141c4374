from contextlib import ExitStack, closing

import pytest

from rag_memory.sessions import open_log
from rag_memory.settings import load_settings

SERVERS = ["postgres", "redis", "mongodb"]


@pytest.fixture
def connect(tmp_path):
    """Opens the log at a URL, and closes it after the test."""
    with ExitStack() as stack:
        yield lambda url, **settings: stack.enter_context(
            closing(open_log(load_settings(home=tmp_path / "home", sessions_url=url, **settings)))
        )


@pytest.fixture(params=SERVERS)
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", *SERVERS])
def url(request, tmp_path):
    """An empty store of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'store' / 'sessions.db'}"
    return request.getfixturevalue(request.param).fresh_url()


@pytest.fixture
def log(connect, url):
    return connect(url)
