"""`headwater validate` on each kind of file, as a whole process and in processor time.

The baseline is a process that only checks the JSON Lines file against the JSON Schema with `jsonschema`.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.common import HEADWATER, Usage, require, scaled, scratch_folder, whole_process
from benchmarks.figures import Figure
from benchmarks.gate_workload import BAD_SHARE, BATCH, payments, write_contract
from benchmarks.runner import alone
from tests.support.quality import SCHEMAS, saved

RECORDS = 2 * BATCH
CASES = (
    ("jsonl", "JSON"),
    ("json", "JSON"),
    ("csv", "JSON"),
    ("jsonl", "AVRO"),
    ("avro", "AVRO"),
    ("parquet", "AVRO"),
)
BASELINE = """
import json, sys, jsonschema
valid = jsonschema.Draft202012Validator(json.loads(sys.argv[1])).is_valid
print(json.dumps({"valid": sum(valid(json.loads(line)) for line in open(sys.argv[2]))}))
"""


def measured(valid: int, *command: object, folder: Path, code: int = 1) -> Usage:
    used = whole_process(*command, folder=folder, code=code)
    require(
        json.loads(used.printed)["valid"] == valid, f"the count of valid records is wrong for {command[-1]}"
    )
    return used


def run(scale: float) -> Iterator[Figure]:
    (records, _), batches, peaks = payments(), scaled(RECORDS // BATCH, scale), []
    count, sample = batches * BATCH, min(batches * BATCH, RECORDS)
    size = f"{count:,} records"
    with scratch_folder() as folder:
        (file := folder / "baseline.jsonl").write_bytes(saved("jsonl", records * (sample // BATCH)))
        peer = measured(sample, sys.executable, "-c", BASELINE, SCHEMAS["JSON"], file, folder=folder, code=0)
        for kind, format in CASES:
            (file := folder / f"e.{kind}").write_bytes(saved(kind, records * batches))
            command = (*HEADWATER, "validate", "--format", "json", write_contract(folder, format), file)
            used = measured(round(count * (1 - BAD_SHARE)), *command, folder=folder)
            peaks.append(used.megabytes)
            what = f".{kind} against {'Avro' if format == 'AVRO' else 'JSON Schema'}"
            yield Figure(what, size, count / used.cpu, "/s", ("jsonschema", sample / peer.cpu))
    yield Figure("peak memory", size, max(peaks), "MB", flat=True)


if __name__ == "__main__":
    alone(__file__)
