"""Writing the registry's tables. Writers take turns, so what was read in the transaction still holds."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from sqlalchemy import bindparam, delete, null, select, update

from headwater.access.audit import Change, record_changes
from headwater.access.call import Call
from headwater.registry import batch, queries, tables
from headwater.registry.candidates import Candidate
from headwater.registry.errors import Code, RegistryError, not_permitted
from headwater.registry.metadata import guid_of
from headwater.registry.queries import Entry
from headwater.registry.records import Content, Version
from headwater.registry.subjects import MAX_NUMBER, Subject
from headwater.store.bulk import insert_missing, insert_rows, insert_together, replacing, upsert
from headwater.store.database import Write
from headwater.store.direct import Prepared

_s = tables.schemas.c
_LAST_ID = select(tables.contexts.c.last_id).where(tables.contexts.c.name == bindparam("context"))
# The context is compared afterwards, or a planner without statistics would read all of it.
_SAME_CONTENT_AND_LAST_ID = Prepared(
    select(_s.context, _s.id)
    .where(_s.digest == bindparam("digest"), _s.content.is_not(None))
    .union_all(_LAST_ID.with_only_columns(null(), tables.contexts.c.last_id))
)
_KEEP_HIGHER_ID = (
    "ON CONFLICT (name) DO UPDATE SET listed = true, last_id = CASE"
    " WHEN excluded.last_id > registry_contexts.last_id THEN excluded.last_id"
    " ELSE registry_contexts.last_id END"
)


def announce(
    write: Write, call: Call, action: str, subject: object, detail: Mapping[str, Any] | None = None
) -> None:
    """Every change ends with this: it is audited, and every server's cached replies lapse."""
    batch.defer(write, _announce_all, [Change(call.principal, action, str(subject), detail or {})])


def _announce_all(write: Write, changes: list[Change]) -> None:
    upsert(write.db, tables.registry_state, [(1, write.version)])
    record_changes(write, changes)


def add_version(write: Write, subject: Subject, number: int, candidate: Candidate) -> Version:
    """Content that the context already knows keeps its id."""
    rows = _SAME_CONTENT_AND_LAST_ID.rows(write.db, digest=candidate.digest, context=subject.context)
    known = min((id for context, id in rows if context == subject.context), default=None)
    stored = None if known is None else queries.schema_with_id(write.db, subject.context, known)
    if stored and stored.content:
        return _link(write, subject, number, stored.id, stored.guid, stored.content)
    id = next((last for context, last in rows if context is None), 0) + 1
    if id > MAX_NUMBER:
        raise not_permitted(f"The context {subject.context} has used its last id. Use another context.")
    return _store(write, subject, number, id, guid_of(candidate.content), candidate, candidate.content)


def add_imported(
    write: Write, subject: Subject, number: int, candidate: Candidate, id: int, guid: str, content: Content
) -> Version:
    """Stores a version under an id and a GUID issued elsewhere, unless either means something else here."""
    stored = queries.schema_with_id(write.db, subject.context, id)
    if stored and stored.digest != candidate.digest:
        raise not_permitted(
            f"Overwrite new schema with id {id} in context {subject.context} is not permitted. "
            "That id has stood for another schema; import into an empty context."
        )
    if any(other.digest != candidate.digest for other in queries.schemas_with_guid(write.db, guid)):
        raise not_permitted(f"The GUID {guid} has stood for another schema, and cannot be given to this one.")
    if stored and stored.content:
        return _link(write, subject, number, id, stored.guid, stored.content)
    return _store(write, subject, number, id, guid, candidate, content)


def reserve_ids(write: Write, context: str, last_id: int) -> None:
    """No id up to this one will be issued."""
    insert_rows(write.db, tables.contexts, [(context, last_id, True)], _KEEP_HIGHER_ID)


def mark(write: Write, entry: Entry | Version, *, deleted: bool) -> None:
    v = tables.versions.c
    query = update(tables.versions).where(v.subject == entry.subject, v.version == entry.version)
    write.db.execute(query.values(deleted=deleted))


def require_unreferenced(write: Write, entries: Sequence[Entry | Version], *, deleted: bool) -> None:
    """References among `entries` do not count. With `deleted`, those from soft-deleted versions do."""
    leaving = {(entry.subject, entry.version) for entry in entries}
    for subject, version in sorted(leaving):
        for referrer in queries.referrers_of(write.db, subject, version, deleted=deleted):
            if (referrer.subject, referrer.version) not in leaving:
                raise RegistryError(
                    Code.REFERENCED,
                    f"One or more references exist to the schema {{subject={subject},version={version}}}. "
                    f"Delete version {referrer.version} of {referrer.subject} first.",
                )


def purge(write: Write, entry: Entry | Version) -> None:
    """Removes a version for good, and its text once no other version has that id."""
    v, r = tables.versions.c, tables.references.c
    context = Subject.parse(entry.subject).context
    write.db.execute(delete(tables.versions).where(v.subject == entry.subject, v.version == entry.version))
    if not queries.uses_of(write.db, context, entry.id):
        schema = update(tables.schemas).where(_s.context == context, _s.id == entry.id)
        write.db.execute(schema.values(content=None))
        write.db.execute(delete(tables.references).where(r.context == context, r.id == entry.id))


def _store(
    write: Write, subject: Subject, number: int, id: int, guid: str, candidate: Candidate, content: Content
) -> Version:
    context, document = subject.context, msgspec.json.encode(content).decode()
    schema = (context, id, guid, candidate.digest, candidate.shape, document)
    insert_together(
        write.db,
        (tables.schemas, schema, replacing(tables.schemas)),
        (tables.contexts, (context, id, True), _KEEP_HIGHER_ID),
        (tables.versions, _version_row(write, subject, number, id), ""),
    )
    targets = [(context, id, str(Subject.parse(r.subject, context)), r.version) for r in content.references]
    insert_missing(write.db, tables.references, targets)
    return _version(write, subject, number, id, guid, content)


def _link(write: Write, subject: Subject, number: int, id: int, guid: str, content: Content) -> Version:
    insert_rows(write.db, tables.versions, [_version_row(write, subject, number, id)])
    return _version(write, subject, number, id, guid, content)


def _version_row(write: Write, subject: Subject, number: int, id: int) -> tuple[object, ...]:
    return str(subject), number, subject.context, id, write.now, False


def _version(write: Write, subject: Subject, number: int, id: int, guid: str, content: Content) -> Version:
    fields = msgspec.structs.astuple(content)
    return Version(*fields, subject=str(subject), version=number, id=id, guid=guid, ts=write.now // 1000)
