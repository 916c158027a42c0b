"""The catalog that search, access and the web interface are measured on."""

import random
import re
import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from benchmarks.common import sampled
from benchmarks.copying import multiply
from benchmarks.fixtures import kept, load, opened
from headwater.access.call import Call
from headwater.access.tokens import create_token
from tests.support.events import job_event, table

DATASETS, FIELDS, WORDS, DOMAINS = 100_000, 15, 20_000, 20
CONSUMERS = {"wide": 500, "narrow": 5}
PLATFORMS = ("postgres://db:5432", "snowflake://warehouse", "kafka://broker:9092", "s3://lake")
_CONFIG = "access: {domains: {" + ", ".join(f"d{n}: ['d{n}.*']" for n in range(DOMAINS)) + "}}"
_HUB_COLUMNS = [f"column_{number}" for number in range(8)]

_chance = random.Random(1)
_SYLLABLES = [first + vowel for first in "bcdfghklmnprtvz" for vowel in "aeiou"]
VOCABULARY = ["".join(_chance.choices(_SYLLABLES, k=_chance.randint(2, 5))) for _ in range(WORDS)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, WORDS + 1)))


def words(chance: random.Random, count: int) -> list[str]:
    """As in real names, a few are nearly everywhere."""
    return chance.choices(VOCABULARY, cum_weights=_ZIPF, k=count)


def named(number: int) -> dict[str, Any]:
    chance = random.Random(number % DATASETS)
    name = f"d{number % DOMAINS}.{'_'.join(words(chance, 3))}_{number}"
    return {"namespace": chance.choice(PLATFORMS), "name": name}


def described(number: int) -> dict[str, Any]:
    chance = random.Random(f"facets of {number}")
    fields = [{"name": "_".join(words(chance, chance.randint(1, 3))), "type": "text"} for _ in range(FIELDS)]
    facets = {
        "schema": {"fields": fields},
        "documentation": {"description": " ".join(words(chance, 12))},
        "ownership": {"owners": [{"name": f"team-{chance.randrange(300)}"}]},
    }
    return named(number) | {"facets": facets}


def _event(number: int, made: dict[str, Any]) -> dict[str, Any]:
    """In the first domain, a job makes each dataset from an earlier one."""
    if number % DOMAINS or not number:
        return {"eventTime": "2026-03-01T00:00:00Z", "dataset": made}
    job, source = {"namespace": "jobs", "name": f"make_{number}"}, named(number // 2)
    return {"eventTime": "2026-03-01T00:00:00Z", "job": job, "inputs": [source], "outputs": [made]}


def _hub_events() -> Iterator[dict[str, Any]]:
    """Two datasets whose consumers copy every column."""

    def copy(source: str, target: str, team: int) -> dict[str, Any]:
        owned = {"ownership": {"owners": [{"name": f"team-{team % 200}"}]}}
        schema = " ".join(f"{column}:text" for column in _HUB_COLUMNS)
        made = table(target, schema, {column: f"{source}.{column}" for column in _HUB_COLUMNS}, **owned)
        return job_event(f"make-{target}", 1, [table(source, schema)], [made], **owned)

    for hub, count in CONSUMERS.items():
        yield copy("origin", hub, 0)
        yield from (copy(hub, f"{hub}_reader_{number}", number) for number in range(count))


def _build(home: Path, datasets: int) -> None:
    def events() -> Iterator[dict[str, Any]]:
        for number in range(datasets):
            made = described(number)
            fields = (field["name"] for field in made["facets"]["schema"]["fields"])
            text = " ".join([made["facets"]["documentation"]["description"], *fields])
            peer.execute("INSERT INTO entries VALUES (?, ?)", (made["name"], text))
            yield _event(number, made)

    (home / "headwater.yaml").write_text(_CONFIG)
    with opened(home) as call, closing(sqlite3.connect(home / "peer.db")) as peer, peer:
        peer.execute("CREATE VIRTUAL TABLE entries USING fts5(name, body)")
        load(call, chain(_hub_events(), events()))


def _in_copy(name: str, copy: int) -> str | None:
    found = re.fullmatch(r"(d\d+\..*|make)_(\d+)", name)
    return found and f"{found[1]}_{int(found[2]) + copy * DATASETS}"


def _build_copies(home: Path, copies: int) -> None:
    multiply(catalog(1)[0], home, copies, _in_copy)
    with closing(sqlite3.connect(home / "peer.db")) as peer, peer:
        rows = peer.execute("SELECT name, body FROM entries").fetchall()
        more = ((_in_copy(name, copy), body) for copy in range(1, copies) for name, body in rows)
        peer.executemany("INSERT INTO entries VALUES (?, ?)", more)


def catalog(scale: float) -> tuple[Path, int]:
    """A home, and its number of datasets. `peer.db` holds the same text in SQLite's FTS5."""
    if (copies := round(scale)) > 1:
        datasets, build = DATASETS * copies, partial(_build_copies, copies=copies)
    else:
        datasets = sampled(DATASETS, scale, DOMAINS)
        build = partial(_build, datasets=datasets)
    return kept(f"catalog-{datasets}", build), datasets


def add_dataset(call: Call) -> str:
    """A new one in the first domain. It stays, since a copy of the home would lose the saved index."""
    number = DOMAINS * (10**9 + secrets.randbelow(10**12))
    load(call, [{"eventTime": "2026-03-01T00:00:00Z", "dataset": (made := described(number))}])
    return str(made["name"])


def token_for(call: Call, role: str) -> str:
    """Made once, since any change to the store has the next process classify the catalog again."""
    if not (file := call.home.path / f"{role}.token").exists():
        file.write_text(create_token(call, f"asker-{secrets.token_hex(4)}", role).token)
    return file.read_text()
