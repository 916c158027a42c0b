"""Samples from files, and from the stores that an administrator configured."""

from collections.abc import Mapping
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from headwater.access.audit import record_read
from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.collectors.sampling.fields import Sample, SampledField, sample_of
from headwater.collectors.sampling.mapping import Mapped, map_fields
from headwater.gate.files.reading import open_records
from headwater.lineage.finding import find
from headwater.lineage.graph import open_graph
from headwater.lineage.visibility import row_access
from headwater.model.errors import InvalidInput, NotFound
from headwater.model.findings import Finding
from headwater.model.text import counted
from headwater.privacy.erasers.connections import Connections
from headwater.registry.topics import KEY_FIELD

ROWS = 1000
MAX_ROWS = 10_000
INPUT_FACTOR = 10
"""More is read of an input, since its first records need not be the output's."""
Rows = Annotated[int, Meta(ge=1, le=MAX_ROWS)]


class InferredFields(Struct):
    dataset: str
    records: int
    fields: list[SampledField]
    withheld: int
    """Keys that are not shown, because they are rare or look like data."""

    @classmethod
    def of(cls, dataset: str, sample: Sample) -> "InferredFields":
        return cls(dataset, sample.count, sample.fields, sample.withheld)


def from_file(path: Path, rows: int, findings: list[Finding]) -> Sample:
    with closing(open_records(path)) as file:
        read = list(islice(file, rows))
    records = [row.record for row in read if isinstance(row.record, Mapping)]
    if not records:
        raise InvalidInput(
            f"{path} holds no readable record. Give JSON objects, Avro, Parquet, or CSV with its header "
            "and a row below it."
        )
    if bad := [row for row in read if not isinstance(row.record, Mapping)]:
        message = f"{counted(len(bad), 'record')} could not be read, this one first."
        fix = "The rest were sampled. Correct these if they hold fields of their own."
        findings.append(Finding("unreadable-record", "warning", message, str(path), bad[0].line, fix=fix))
    return sample_of(records)


def _from_store(call: Call, dataset: str, rows: int, purpose: str | None) -> tuple[str, Sample]:
    with open_graph(call) as graph:
        name = find(graph, dataset)
        access = row_access(call, graph.db, name, purpose)
    with Connections(call) as connections:
        if (place := connections.place_of(graph.identities, name)) is None:
            example = ", such as `topics: {kind: kafka}`" * name.namespace.startswith("kafka://")
            raise InvalidInput(
                f"No connection serves {name}. Add one under privacy.connections{example}, "
                "or give DATASET=FILE."
            )
        record_read(call, "sample", str(name), {"purpose": purpose})
        with connections.opened(place.connection) as store:
            if store.describe(place.location) is None:
                raise NotFound(
                    f"The connection {place.connection} does not have {name.name}. Check its name."
                )
            records = list(store.rows(place.location, None, None, rows))
    if not records:
        raise InvalidInput(f"{name} is empty. Sample it once it has records.")
    sample = sample_of(records)
    sample.fields = [one for one in sample.fields if one.present or one.path != KEY_FIELD]
    # A match would tell what a masked column holds.
    sample.values = {path: values for path, values in sample.values.items() if not access.masks(path)}
    sample.fields = [one for one in sample.fields if "." not in one.path or not access.masks(one.path)]
    return str(name), sample


@operation("POST", "/sampling/fields", "rows")
def sample_fields(call: Call, dataset: str, rows: Rows = ROWS, purpose: str | None = None) -> InferredFields:
    """The fields in a dataset's first records, those inside JSON included. No value is returned."""
    return InferredFields.of(*_from_store(call, dataset, rows, purpose))


@operation("POST", "/sampling/map", "rows")
def sample_map(
    call: Call,
    output: str,
    inputs: Annotated[list[str], Meta(min_length=1, max_length=20)],
    keys: tuple[str, ...] = (),
    rows: Rows = ROWS,
    purpose: str | None = None,
) -> Mapped:
    """Which input fields make which output fields, by their records. No value is returned."""
    given = [_from_store(call, dataset, rows * INPUT_FACTOR, purpose) for dataset in inputs]
    return map_fields(_from_store(call, output, rows, purpose), given, keys)
