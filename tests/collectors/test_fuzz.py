"""Damaged files, through the real readers and into a real store."""

import gzip
import json
import marshal
from importlib.util import MAGIC_NUMBER
from pathlib import Path

import msgspec
import pytest

from headwater.access.client import LocalClient
from headwater.collectors.code.analysis import analyze
from headwater.collectors.ingestion import Ingestion
from headwater.collectors.key_samples import keys_in_file
from headwater.collectors.querylogs.recording import list_queries
from headwater.collectors.sampling.fields import sample_of
from headwater.collectors.sampling.mapping import map_fields
from headwater.collectors.spark.naming import datasets_at
from headwater.kafka.properties import for_librdkafka, read_properties
from tests.collectors.samples import BESIDE, DOCUMENTS, TEXTS
from tests.kafka.test_properties import JAVA
from tests.support.fuzzing import fuzz

CASES = Path(__file__).with_name("code") / "cases"
on_sqlite = pytest.mark.parametrize("backend", ["sqlite"], indirect=True)


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


@pytest.fixture
def ingest(call):
    def run(*paths):
        report = Ingestion(LocalClient(call), namespace="postgres://db:5432").run(paths)
        msgspec.json.encode((report, list_queries(call) if report.logs else None))
        return report

    return run


@on_sqlite
@pytest.mark.parametrize("name", TEXTS)
def test_text_files(ingest, name):
    assert not ingest(saved(name, TEXTS[name])).refused
    fuzz(lambda text: ingest(saved(name, text)), [TEXTS[name]], cases=20)


@on_sqlite
@pytest.mark.parametrize("name", DOCUMENTS)
def test_documents(ingest, name):
    beside = [saved(BESIDE[name], json.dumps(DOCUMENTS[BESIDE[name]]))] if name in BESIDE else []
    assert not ingest(*beside, saved(name, json.dumps(DOCUMENTS[name]))).refused
    fuzz(lambda value: ingest(*beside, saved(name, json.dumps(value))), [DOCUMENTS[name]], cases=20)


@on_sqlite
@pytest.mark.parametrize("name", ["events.jsonl", "events.json", "postgres.csv"])
def test_packed_and_wide_bytes(ingest, name):
    fuzz(lambda data: ingest(saved(name + ".gz", data)), [gzip.compress(TEXTS[name].encode(), mtime=0)], 10)
    fuzz(lambda data: ingest(saved(name, data)), [TEXTS[name].encode("utf-16")], 10)


@pytest.mark.parametrize("name", ["libraries.py", "Consumers.java", "Jobs.scala"])
def test_source_code(name):
    fuzz(lambda text: msgspec.json.encode(analyze([saved(name, text)])), [(CASES / name).read_text()], 25)


def test_bytecode_of_damaged_source():
    """The bytes themselves are not damaged, since `marshal` trusts them."""

    def read(text):
        code = compile(text, "job.py", "exec")
        msgspec.json.encode(analyze([saved("job.pyc", MAGIC_NUMBER + bytes(12) + marshal.dumps(code))]))

    def compiles(text):
        try:
            return compile(text, "job.py", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    fuzz(lambda text: compiles(text) and read(text), [(CASES / "libraries.py").read_text()], 40)


def test_client_properties():
    fuzz(lambda text: str.encode("".join(for_librdkafka(read_properties(saved("c", text))).values())), [JAVA])


@pytest.mark.parametrize("name", ["keys.csv", "keys.jsonl"])
def test_key_samples(name):
    seed = {"keys.csv": 'id,note\n1,"a, b"\n2,\n', "keys.jsonl": '{"id": 1.5}\n{"id": {"a": ["b"]}}\n'}[name]
    fuzz(lambda text: keys_in_file(saved(name, text), ["id"], 100), [seed])


def test_sampled_records():
    def mapped(pair):
        given, made = ([row for row in rows if isinstance(row, dict)] for rows in pair)
        if given and made:
            msgspec.json.encode(map_fields(("out", sample_of(made)), [("in", sample_of(given))], ()))

    given = [
        {"id": n, "name": f"Name {n * n}", "at": f"2026-03-0{n}T09:00:00Z", "doc": f'{{"cents": {n**3}.5}}'}
        for n in range(1, 9)
    ]
    made = [
        {
            "id": row["id"],
            "key": f"{row['name'].upper()}-{row['id']}",
            "euros": [(row["id"] ** 3 + 0.5) / 100],
        }
        for row in given
    ]

    def is_pair(value):
        return isinstance(value, list) and len(value) == 2 and all(isinstance(one, list) for one in value)

    fuzz(lambda value: is_pair(value) and mapped(value), [[given, made]], 60)


@pytest.mark.parametrize("option", ["url", "query", "path"])
def test_the_options_of_a_spark_source(option):
    place = {"url": "jdbc:sqlserver://u:p@db;databaseName=shop", "query": "WITH a AS (FROM b.c) FROM a, d"}
    place = {"path": "s3a://lake/my%20orders/day=1"} if option == "path" else place
    fuzz(lambda text: datasets_at(place | {option: text}, {"folder": "/jobs"}), [place[option]], 60)
