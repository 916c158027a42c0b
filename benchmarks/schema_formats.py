"""What a registration costs before it reaches the store: parse, print, list fields, and check."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import fastavro

from benchmarks.common import sampled, scaled
from benchmarks.figures import Figure
from benchmarks.runner import alone
from headwater.schemas.base import Format
from headwater.schemas.compatibility import Level, check
from headwater.schemas.formats import parse

SCHEMAS = 200
FIELDS = 8


def avro(number: int) -> str:
    fields = [{"name": f"f{n}", "type": ["null", "string"], "default": None} for n in range(FIELDS)]
    return json.dumps({"type": "record", "name": "Payment", "doc": str(number), "fields": fields})


def proto(number: int, imports: str = "", option: str = "") -> str:
    fields = "".join(f"string f{n} = {n + 1}{option};" for n in range(FIELDS))
    return f'syntax = "proto3"; {imports} message Payment {{ reserved "r{number}"; {fields} }}'


def tagged_proto(number: int) -> str:
    return proto(number, 'import "confluent/meta.proto";', ' [(confluent.field_meta).tags = "PII"]')


def rate(work: Callable[[int], object], times: int) -> float:
    work(times + 1)
    started = time.perf_counter()
    for number in range(1, times + 1):
        work(number)
    return times / (time.perf_counter() - started)


def registering(format: Format, text: Callable[[int], str], count: int) -> float:
    latest = parse(format, text(0))

    def register(number: int) -> object:
        schema = parse(format, text(number))
        return schema.equivalence_key(), schema.fields(), check(schema, [latest], Level.BACKWARD)

    return rate(register, count)


def fresh_protoc(number: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "a.proto").write_text(proto(number))
        subprocess.run(
            [sys.executable, "-m", "grpc_tools.protoc", "-I.", "-oa.pb", "a.proto"], cwd=folder, check=True
        )


def run(scale: float) -> Iterator[Figure]:
    count = scaled(SCHEMAS, scale)
    parsing = ("fastavro's parsing", rate(lambda n: fastavro.parse_schema(json.loads(avro(n))), count))
    compiling = ("a protoc process each", rate(fresh_protoc, sampled(10, scale)))
    for what, format, text, baseline in (
        ("Avro", "AVRO", avro, parsing),
        ("Protobuf", "PROTOBUF", proto, compiling),
        ("Protobuf with custom options", "PROTOBUF", tagged_proto, compiling),
    ):
        yield Figure(what, f"{count:,} schemas", registering(format, text, count), "/s", baseline)


if __name__ == "__main__":
    alone(__file__)
