"""The graph as OpenLineage events, with the column lineage and schemas that Headwater resolved."""

import re
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence

from headwater.catalog.exports.extract import Extract, Process, name_at
from headwater.catalog.inventory import Entry
from headwater.collectors.openlineage import Json, dataset_event, facets, job_event, run_event
from headwater.lineage.edges import Edge
from headwater.lineage.facts import RunDetails
from headwater.model.fields import Field
from headwater.model.names import Name

# DataHub refuses an event unless it knows the producer, or finds an engine's name here.
_ENGINE: Json = {"name": "headwater", "version": "1"}
_NOT_IN_MARQUEZ = re.compile(r"[^A-Za-z0-9_@+:;=/.-]")


def every_event(extract: Extract, at: str) -> Iterator[Json]:
    yield from (of_dataset(entry, at) for entry in extract.datasets)
    yield from (of_job(extract, process, at) for process in extract.processes.values())


def of_dataset(entry: Entry, at: str) -> Json:
    return dataset_event(at, entry.namespace, entry.name, _about(entry))


def of_job(extract: Extract, process: Process, at: str) -> Json:
    into: dict[Name, list[Edge]] = defaultdict(list)
    for edge in process.between_datasets:
        into[name_at(edge.target)].append(edge)

    def dataset(name: Name, edges: Sequence[Edge] = ()) -> Json:
        about = _about(extract.entries.get(name)) | {"columnLineage": _column_lineage(edges)}
        return {"namespace": name.namespace, "name": name.name, "facets": facets(about)}

    job, outputs = process.job, (dataset(name, into[name]) for name in process.outputs)
    about = _about(extract.entries.get(job))
    return job_event(at, job.namespace, job.name, about, map(dataset, process.inputs), outputs)


def as_run(event: Json, run_id: str, state: str, details: RunDetails) -> Json:
    about: dict[str, Json | None] = {"processing_engine": _ENGINE}
    if details.error:
        about["errorMessage"] = {"message": details.error, "programmingLanguage": "unknown"}
    if parent := details.parent:
        job = {"namespace": parent.namespace, "name": parent.name}
        about["parent"] = {"run": {"runId": _as_uuid(parent.run_id)}, "job": job}
    return run_event(event, _as_uuid(run_id), state, about)


def as_taken_by(receiver: str, event: Json) -> Json:
    if receiver == "marquez":
        return _with_plain_namespaces(event)
    return _as_datahubs_run(event) if receiver == "datahub" else event


def _with_plain_namespaces(holder: Json) -> Json:
    """Marquez refuses the event, or stores a namespace that it then fails to list."""

    def plain(key: str, value: object) -> object:
        if isinstance(value, list):
            return [plain("", item) for item in value]
        if key == "namespace" and isinstance(value, str):
            return _NOT_IN_MARQUEZ.sub("_", value)
        return _with_plain_namespaces(value) if isinstance(value, dict) else value

    return {key: plain(key, value) for key, value in holder.items()}


def _as_datahubs_run(event: Json) -> Json:
    """It takes only runs, and cannot store OTHER. A dataset becomes the output of a job that describes it."""
    if "run" in event:
        return event | {"eventType": "RUNNING"} if event["eventType"] == "OTHER" else event
    if dataset := event.get("dataset"):
        name = f"describe {dataset['namespace']}/{dataset['name']}"
        event = job_event(event["eventTime"], "headwater", name, {}, outputs=[dataset])
    job = event["job"]
    return as_run(event, f"{job['namespace']}/{job['name']}@{event['eventTime']}", "COMPLETE", RunDetails())


def _as_uuid(run_id: str) -> str:
    try:
        return str(uuid.UUID(run_id))
    except ValueError:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, run_id))


def _about(entry: Entry | None) -> dict[str, Json | None]:
    if entry is None:
        return {}
    stated = {"domain": entry.domain, "privacy": entry.privacy != "none" and entry.privacy}
    pairs = [(key, value) for key, value in stated.items() if value]
    pairs += [(key, value or "true") for key, _, value in (tag.partition(":") for tag in entry.tags)]
    return {
        "schema": {"fields": _nested(entry.fields)} if entry.fields else None,
        "documentation": {"description": entry.description} if entry.description else None,
        "ownership": {"owners": [{"name": owner} for owner in entry.owners]} if entry.owners else None,
        "tags": {"tags": [{"key": key, "value": value} for key, value in pairs]} if pairs else None,
    }


def _nested(columns: Sequence[Field]) -> list[Json]:
    top: list[Json] = []
    written: dict[str, Json] = {}
    for column in columns:
        parent, _, leaf = column.path.rpartition(".")
        one = written[column.path] = {"name": leaf if parent in written else column.path}
        one["type"] = column.type or "unknown"
        if column.description:
            one["description"] = column.description
        (written[parent].setdefault("fields", []) if parent in written else top).append(one)
    return top


def _column_lineage(edges: Sequence[Edge]) -> Json | None:
    by_column: dict[str | None, list[Json]] = defaultdict(list)
    for edge in edges:
        if edge.source.field is not None:
            how = {"type": edge.kind, "subtype": edge.subtype, "description": edge.expression}
            stated = {key: value for key, value in how.items() if value} | {"masking": edge.masking}
            source: Json = {"namespace": edge.source.namespace, "name": edge.source.name}
            source |= {"field": edge.source.field, "transformations": [stated] * (edge.kind != "UNKNOWN")}
            if source not in by_column[edge.target.field]:
                by_column[edge.target.field].append(source)
    if not by_column:
        return None
    on_rows = by_column.pop(None, [])
    return {
        "fields": {column: {"inputFields": given} for column, given in by_column.items()},
        "dataset": on_rows,
    }
