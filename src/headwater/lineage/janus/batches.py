"""What JanusGraph is to be sent next, in the shape that write.groovy takes."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Connection, select, tuple_

from headwater.lineage.documents import load_names
from headwater.lineage.fold.slots import root_key
from headwater.lineage.graph import EdgeRecord, Graph
from headwater.lineage.janus.gremlin import Gremlin
from headwater.lineage.janus.progress import (
    RESIGNED,
    Cursor,
    head_of,
    unseen_events,
    unseen_sightings,
)
from headwater.lineage.tables import CLOSED, edges, identity_entries
from headwater.model.time import FOREVER
from headwater.signatures.tables import suppressions
from headwater.store.bulk import chunks

Part = dict[str, Any]
_TEXTS = ("kind", "subtype", "origin", "expression", "end_reason", "masking")
_NUMBERS = ("seq", "job_id", "valid_from", "valid_to", "recorded_from", "recorded_to")

EMPTY: Part = {
    "names": {},
    "refs": [],
    "regrouped": [],
    "edges": [],
    "closed": [],
    "sightings": [],
    "forgotten": [],
}


def next_batch(gremlin: Gremlin, graph: Graph, cursor: Cursor, size: int) -> tuple[list[Part], Cursor]:
    """The cursor moves with the last part. The others can be written twice."""
    db, batch, earlier = graph.db, dict(EMPTY), list[Part]()
    added = db.execute(select(edges).where(edges.c.seq > cursor.edge).order_by(edges.c.seq).limit(size)).all()
    batch["edges"] = [dict(row._mapping) for row in added]
    cursor = replace(cursor, edge=added[-1].seq) if added else cursor
    # An edge is closed only once it is there.
    if len(added) < size:
        order = (edges.c.recorded_to, edges.c.seq)
        closed = db.execute(
            select(edges).where(CLOSED, tuple_(*order) > tuple_(*cursor.closed)).order_by(*order).limit(size)
        ).all()
        batch["closed"] = [dict(row._mapping) for row in closed]
        if last := closed[-1].recorded_to if closed else cursor.closed[0]:
            cursor = replace(cursor, closed=(last, closed[-1].seq if len(closed) == size else FOREVER))
        forgotten, batch["sightings"], cursor = _signatures(gremlin, db, cursor, size)
        earlier += (EMPTY | {"forgotten": some} for some in chunks(forgotten, size))
    if (identity := head_of(db).identity) != cursor.identity:
        stated = load_names(db, db.scalars(select(identity_entries.c.name_id).distinct())).values()
        spellings = {spelling.id for name in stated for spelling in graph.identities.all_names(name)}
        earlier += (EMPTY | {"regrouped": some} for some in chunks(sorted(load_names(db, spellings)), size))
        cursor = replace(cursor, identity=identity)
    return [_completed(graph, part) for part in (*earlier, batch)], cursor


def _completed(graph: Graph, batch: Part) -> Part:
    ends = [
        e[end] for e in (*batch["edges"], *batch["closed"]) for end in ("source_id", "target_id", "job_id")
    ]
    batch["names"] = _described(
        graph, [*ends, *batch["regrouped"], *(one["name_id"] for one in batch["sightings"])]
    )
    batch["sightings"] = [one for one in batch["sightings"] if one["name_id"] in batch["names"]]
    batch["refs"] = sorted(set(_refs(batch)))
    batch["edges"] = [_for_groovy(edge, batch["names"]) for edge in batch["edges"]]
    return batch


def _refs(batch: Part) -> Iterator[str]:
    """Of each vertex that the batch may touch, as write.groovy names them."""
    for key, about in batch["names"].items():
        yield from (f"i:{key}", f"d:{about['uuid']}")
    ends = [
        (e[f"{end}_id"], e[f"{end}_field"])
        for e in (*batch["edges"], *batch["closed"])
        for end in ("source", "target")
    ]
    for key, path in (*ends, *((one["name_id"], one["field"]) for one in batch["sightings"])):
        yield f"c:{key}" if path is None else f"c:{key}:{path}"
    yield from (
        f"s:{one}" for one in (*batch["forgotten"], *(one["signature"] for one in batch["sightings"]))
    )


def _for_groovy(edge: dict[str, Any], names: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """`record` repeats what a walk needs, so that it reads one property and no vertex."""
    record = msgspec.json.encode([edge[name] for name in EdgeRecord._fields]).decode()
    texts = {name: edge[name] for name in _TEXTS} | {"job": names[edge["job_id"]]["name"], "record": record}
    return {
        "texts": [part for pair in texts.items() if pair[1] is not None for part in pair],
        "numbers": [part for name in _NUMBERS for part in (name, edge[name])],
        "confidence": edge["confidence"],
        **{end: [edge[f"{end}_{part}"] for part in ("id", "root", "field")] for end in ("source", "target")},
    }


def _signatures(
    gremlin: Gremlin, db: Connection, cursor: Cursor, size: int
) -> tuple[list[str], list[dict[str, Any]], Cursor]:
    """Those to drop, those to add, and the cursor after them."""
    if event := db.execute(unseen_events(cursor).limit(1)).first():
        while event.kind == RESIGNED and gremlin.run("clear", labels=["signature"], limit=size):
            pass
        erased = list(
            db.scalars(select(suppressions.c.signature).where(suppressions.c.request == event.subject))
        )
        return (
            erased,
            [],
            replace(
                cursor,
                event=event.id,
                sighting=Cursor().sighting if event.kind == RESIGNED else cursor.sighting,
            ),
        )
    rows = db.execute(unseen_sightings(cursor).limit(size)).all()
    found = [dict(row._mapping) | {"root": root_key(row.field)} for row in rows]
    return [], found, replace(cursor, sighting=tuple(rows[-1])) if rows else cursor


def _described(graph: Graph, ids: Iterable[int]) -> dict[int, dict[str, Any]]:
    described: dict[int, dict[str, Any]] = {}
    for key, name in load_names(graph.db, ids).items():
        dataset = graph.identities.dataset(name)
        incarnation = dataset.incarnations[graph.identities.canonical(name)]
        described[key] = {
            "namespace": name.namespace,
            "name": name.name,
            "type": name.type,
            "uuid": dataset.id,
        }
        described[key] |= {
            "shown": (dataset.name.namespace, dataset.name.name),
            "active": incarnation.active,
            "region": incarnation.region,
        }
    return described
