"""How long Chromium takes to draw a dataset with 500 consumers in a large catalog, beside one with 5."""

from collections.abc import Iterator
from statistics import median
from typing import Any

from benchmarks.catalog import CONSUMERS, catalog, token_for
from benchmarks.common import sampled
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import opened
from benchmarks.runner import alone
from tests.support.browser import running_chromium, settle
from tests.support.server import running_server

LOADS = 5

_LINE = ".react-flow__edge"
PAGES = {
    "explorer": ("lineage?id={hub}", _LINE),
    "explorer, following a column": ("lineage?id={hub}&field=column_0", _LINE),
    "explorer, every consumer laid out": ("lineage?id={hub}&size=500", _LINE),
    "dataset page, every consumer listed": ("dataset?id={hub}&tab=consumers", "tbody tr"),
}

# From the start of navigation until the frame that first holds the element has been painted.
_WATCH = """window.drawn = new Promise((resolve) => {
    const done = () => setTimeout(() => resolve(performance.now()));
    new MutationObserver((_, observer) => {
        if (!document.querySelector(%r)) return;
        observer.disconnect();
        requestAnimationFrame(done);
    }).observe(document, { childList: true, subtree: true });
})"""


def drawn_in(context: Any, url: str, selector: str, loads: int) -> float:
    """The median, with the browser's cache off, so that the bundle is fetched each time."""
    times = []
    with context.new_page() as page:
        tab = context.new_cdp_session(page)
        tab.send("Network.enable")
        tab.send("Network.setCacheDisabled", {"cacheDisabled": True})
        page.add_init_script(_WATCH % selector)
        for _ in range(loads):
            page.goto(url)
            times.append(page.evaluate("window.drawn"))
            settle(page)
    return median(times)


def prepare(scale: float) -> None:
    catalog(scale)


def run(scale: float) -> Iterator[Figure]:
    (home, datasets), loads = catalog(scale), sampled(LOADS, scale)
    with (
        opened(home) as call,
        running_server("--workers", 1, env={"HEADWATER_HOME": home}) as server,
        running_chromium() as browser,
    ):
        context = browser.new_context(
            viewport={"width": 1440, "height": 900},
            reduced_motion="reduce",
            extra_http_headers={"Authorization": f"Bearer {token_for(call, 'engineer')}"},
        )
        context.set_default_timeout(0)
        # A new window keeps Chromium busy for some seconds.
        context.new_page().wait_for_timeout(sampled(6000, scale))
        for what, (path, selector) in PAGES.items():
            urls = (f"{server.url}/ui/{path.format(hub=hub)}" for hub in CONSUMERS)
            wide, narrow = (drawn_in(context, url, selector, loads) for url in urls)
            yield Figure(
                what, f"{datasets:,} datasets", wide, "ms", ("5 consumers", narrow), (Target("under", 1000),)
            )

        if scale <= 1:
            first = drawn_in(context, f"{server.url}/ui/", ".tile", 1)
            yield Figure("health, the first time", f"{datasets:,} datasets", first, "ms")


if __name__ == "__main__":
    alone(__file__)
