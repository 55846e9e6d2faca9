import itertools
from contextlib import ExitStack

import pytest
from fake_server import FakeServer


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda *behave, **more: servers.enter_context(FakeServer(*behave, **more))


@pytest.fixture
def needle(attndiff, libcurl):
    """Searches a server or a URL, in 300..1500 and into a new folder unless the flags differ."""
    numbers = itertools.count()

    def run(server, *flags, **options):
        out = [] if "--out" in flags else ["--out", f"needle{next(numbers)}"]
        url = getattr(server, "url", server)
        return attndiff("needle", "--url", url, "--range", "300..1500", *flags, *out, **options)

    return run


@pytest.fixture
def wall_clock(monkeypatch):
    monkeypatch.delenv("ATTNDIFF_TEST_CLOCK")
