"""Damaged settings and change events, into a real store."""

import json

import msgspec
import pytest

from headwater.collectors.connect import rest
from headwater.collectors.connect.change_events import shape_of
from headwater.collectors.connect.discovery import Connected
from headwater.collectors.kafka.recording import record_scan
from headwater.kafka.snapshot import ClusterSnapshot, Topic
from headwater.model.names import Name
from tests.collectors.connect.test_mapping import CASES, DEBEZIUM, KAFKA, register
from tests.support.fuzzing import fuzz

TOPICS = sorted({topic for case in CASES.values() for topic in case["topics"]})


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
def test_settings(call):
    register(call, Name("postgres://db.example.com:5432", "bank.public.customers"), ["id", "email", "card"])

    def scan(config):
        if isinstance(config, dict):
            found = rest._found("http://worker", "one", rest._Entry(rest._Info(config)), TOPICS)
            topics = {name: Topic(name) for name in TOPICS}
            snapshot = ClusterSnapshot("one", KAFKA, 0, topics=topics, connectors=(found.connector,))
            record_scan(call, snapshot, Connected(("http://worker",), (found.pipeline,)))

    fuzz(scan, [DEBEZIUM | case.get("config", {}) for case in CASES.values()], cases=40)


def test_change_events():
    row = {"type": "struct", "field": "after", "optional": True, "fields": [{"type": "int32", "field": "id"}]}
    tags = {"type": "array", "field": "tags", "items": row, "name": "io.debezium.data.Json"}
    payload = {"op": "c", "before": None, "after": {"id": 1}, "source": {"db": "bank", "table": "t"}}

    def read(value):
        data = json.dumps(value).encode()
        msgspec.json.encode(shape_of("topic", data, data, names_are_columns=True))

    fuzz(read, [{"schema": {"type": "struct", "fields": [row, tags]}, "payload": payload}, payload])
