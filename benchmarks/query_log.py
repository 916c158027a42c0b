"""`headwater ingest` on a repetitive query log, beside parsing each of its statements."""

import json
import random
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import sqlglot

from benchmarks.common import HEADWATER, Usage, require, sampled, scaled, scratch_store, timed, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.fixtures import kept
from benchmarks.runner import alone
from tests.support.query_logs import csvlog, jsonlog, p6spy

LINES = 1_000_000
SAMPLE = 200_000
TABLES, APPLICATIONS = 50, 5
FORMS = (
    "SELECT id, name, email, created_at FROM customers_{t} WHERE email = 'user{n}@example.com' LIMIT 1",
    "SELECT o.id, o.amount, c.name FROM orders_{t} o JOIN customers_{t} c ON c.id = o.customer_id "
    "WHERE o.id IN ({ids}) AND o.status <> 'void' ORDER BY 2 DESC /* trace={n} */",
    "INSERT INTO orders_{t} (id, customer_id, amount, status) VALUES ({n}, {m}, {m}.50, 'it''s new')",
    "UPDATE orders_{t} SET status = 'paid', amount = amount - {m} WHERE id = {n}",
    "INSERT INTO totals_{t} (customer_id, total) SELECT customer_id, sum(amount) FROM orders_{t} "
    "WHERE id > {n} AND details->>'channel' = 'web' GROUP BY 1",
)


def statements(count: int) -> Iterator[tuple[str, str]]:
    """Each with its application. Nearly no two have the same values."""
    chance = random.Random(1)
    for _ in range(count):
        table, n = chance.randrange(TABLES), chance.randrange(10**9)
        ids = ", ".join(str(n + step) for step in range(chance.randint(1, 10)))
        yield chance.choice(FORMS).format(t=table, n=n, m=n % 997, ids=ids), f"app{table % APPLICATIONS}"


def log_of(line: Callable[..., str], count: int) -> Path:
    def write(folder: Path) -> None:
        with (folder / "queries.log").open("w") as file:
            for number, (sql, application) in enumerate(statements(count)):
                at = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(1_772_442_000 + number // 200))
                file.write(line(sql) if line is p6spy else line(sql, at, application))

    return kept(f"{line.__name__}-{count}", write) / "queries.log"


def logs(scale: float) -> list[tuple[str, Path, int]]:
    """The other forms share all but the splitting of lines, so a sample does for them."""
    counts = {csvlog: scaled(LINES, scale, 10_000)}
    if scale <= 1:
        counts |= dict.fromkeys((jsonlog, p6spy), sampled(SAMPLE, scale, 10_000))
    return [(line.__name__, log_of(line, count), count) for line, count in counts.items()]


def ingest(path: Path, count: int) -> Usage:
    with scratch_store() as env:
        used = whole_process(*HEADWATER, "ingest", path, "--format", "json", env=env)
    (log,) = json.loads(used.printed)["logs"]
    counts = (log["statements"], log["new"], log["unreadable"])
    require(counts == (count, TABLES * len(FORMS), 0), f"the log was misread: {log}")
    return used


def prepare(scale: float) -> None:
    logs(scale)


def run(scale: float) -> Iterator[Figure]:
    texts = [sql for sql, _ in statements(sampled(5000, scale))]
    parsing = len(texts) / sum(timed(sqlglot.parse_one, sql, "postgres") for sql in texts)
    for form, path, count in logs(scale):
        used, size = ingest(path, count), f"{count:,} lines"
        rate = count / used.seconds
        yield Figure(form, size, rate, "/s", ("sqlglot on each", parsing), (Target("at least", 20_000),))
        if form == "csvlog":
            yield Figure("peak memory", size, used.megabytes, "MB", flat=True)


if __name__ == "__main__":
    alone(__file__)
