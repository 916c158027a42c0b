"""Search over HTTP in a large catalog, beside SQLite's FTS5 on the same text in process."""

import random
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import Any

import httpx

from benchmarks.catalog import VOCABULARY, add_dataset, catalog, named, token_for, words
from benchmarks.common import HEADWATER, percentile, require, sampled, timed, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import opened
from benchmarks.runner import alone
from headwater.access.call import Call
from headwater.catalog.search.operations import search as search_catalog
from tests.support.server import running_server

QUERIES, PEER_QUERIES, WRITES = 300, 60, 10
ROLES = {"sees all": "engineer", "sees one domain": "consumer@d0"}


def queries(count: int, datasets: int) -> list[str]:
    chance = random.Random(1)

    def typo() -> str:
        word = chance.choice([one for one in chance.sample(VOCABULARY, 50) if len(one) > 5])
        return word[:2] + word[3] + word[2] + word[4:]

    kinds: list[Callable[[], str]] = [
        lambda: words(chance, 1)[0],
        lambda: " ".join(words(chance, 2)),
        lambda: "_".join(words(chance, 3)),
        lambda: words(chance, 1)[0][: chance.randint(1, 4)],
        lambda: named(chance.randrange(datasets))["name"],
        typo,
    ]
    return [kinds[n % len(kinds)]() for n in range(count)]


def p95(seconds: Iterable[float]) -> float:
    return 1000 * percentile(list(seconds), 0.95)


def by_fts5(peer: sqlite3.Connection, text: str) -> None:
    """Ranked, with a total and a prefix, but with no corrections, facets or access rules."""
    match = " ".join(f'"{word}"' for word in text.replace("_", " ").split()) + "*"
    peer.execute("SELECT name FROM entries WHERE entries MATCH ? ORDER BY rank LIMIT 20", (match,)).fetchall()
    peer.execute("SELECT count(*) FROM entries WHERE entries MATCH ?", (match,)).fetchall()


def signed_in(url: str, token: str) -> httpx.Client:
    return httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=600, trust_env=False
    )


def search(http: httpx.Client, text: str) -> Any:
    return http.get("/api/v1/search", params={"q": text}).raise_for_status().json()


def after_a_write(call: Call, http: httpx.Client) -> float:
    name = add_dataset(call)
    seconds = timed(search, http, name)
    require(search(http, name)["hits"][0]["name"] == name, "a new dataset was not found first")
    return seconds


def prepare(scale: float) -> None:
    """A saved index holds for one set of settings, and a change to the product may add one."""
    with opened(catalog(scale)[0]) as call:
        for role in ROLES.values():
            token_for(call, role)
        search_catalog(call)


def run(scale: float) -> Iterator[Figure]:
    home, datasets = catalog(scale)
    size, asked = f"{datasets:,} datasets", queries(sampled(QUERIES, scale), datasets)
    with closing(sqlite3.connect(home / "peer.db")) as peer:
        baseline = ("FTS5", p95(timed(by_fts5, peer, text) for text in asked[:PEER_QUERIES]))
    env = {"HEADWATER_HOME": str(home)}
    command = whole_process(*HEADWATER, "search", asked[0], env=env)
    with opened(home) as call, running_server("--workers", 1, env=env) as server:
        askers = {who: signed_in(server.url, token_for(call, role)) for who, role in ROLES.items()}
        for who, http in askers.items():
            search(http, "")
            steady = p95(timed(search, http, text) for text in asked)
            yield Figure(f"{who}, p95", size, steady, "ms", baseline, (Target("under", 50),))
        for who, http in askers.items():
            fresh = p95(after_a_write(call, http) for _ in range(sampled(WRITES, scale)))
            yield Figure(f"{who}, after a write, p95", size, fresh, "ms", baseline)
    yield Figure("the command, from the saved index", size, command.seconds, "s")
    yield Figure("its peak memory", size, command.megabytes, "MB")


if __name__ == "__main__":
    alone(__file__)
