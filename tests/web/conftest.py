import pytest
from playwright.sync_api import expect

from tests.support.browser import running_chromium

PATIENCE = 60_000


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running in the tests' thread."""
    expect.set_options(timeout=PATIENCE)
    with running_chromium() as running:
        yield running
