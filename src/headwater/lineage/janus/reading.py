"""Traversing JanusGraph, where it holds all that the caller's snapshot of the store does."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import msgspec
from sqlalchemy import select

from headwater.access.call import Call
from headwater.lineage.fold.slots import root_key
from headwater.lineage.graph import EdgeRecord, Graph, Side
from headwater.lineage.janus.copying import configured, copy_some
from headwater.lineage.janus.gremlin import Gremlin
from headwater.lineage.janus.progress import Head, cursor_in, has_edges, has_signatures, head_of
from headwater.lineage.tables import edges
from headwater.model.errors import HeadwaterError
from headwater.model.time import SECOND, parse_duration
from headwater.store.bulk import chunks

MAX_EDGES = 200_000
"""In one step. A larger one is taken from the store."""
_KEYS = 1000


@dataclass
class Traversal:
    """Once anything fails it stands aside, and the store answers."""

    gremlin: Gremlin
    head: Head
    latest: int
    """The last moment at which the snapshot's edges changed. The graph may already hold later ones."""
    has_signatures: bool = False
    notes: list[str] = field(default_factory=list)

    def edges(
        self, side: Side, keys: Collection[tuple[int, int]], by_column: bool, as_of: int | None, known_at: int
    ) -> list[EdgeRecord] | None:
        wanted = [f"{name_id}:{root}" if by_column else name_id for name_id, root in keys]
        clocks = {"as_of": as_of, "known_at": min(known_at, self.latest), "last": self.head.edge}
        found: list[EdgeRecord] = []
        for chunk in chunks(wanted, _KEYS):
            rows = self._run(
                "edges",
                side=side,
                by="root" if by_column else "name_id",
                keys=chunk,
                limit=MAX_EDGES,
                **clocks,
            )
            if rows is None or len(rows) == MAX_EDGES:
                return None
            found += map(EdgeRecord._make, map(msgspec.json.decode, rows))
        turn = {key: number for number, key in enumerate(keys)}

        def as_the_store_orders(edge: EdgeRecord) -> tuple[int, int, int]:
            name_id, path = (
                (edge.source_id, edge.source_field)
                if side == "source"
                else (edge.target_id, edge.target_field)
            )
            return turn[name_id, root_key(path) if by_column else 0], root_key(path), edge.seq

        return sorted(found, key=as_the_store_orders)

    def sightings(self, signatures: Collection[str]) -> list[tuple[str, int, str]] | None:
        if not self.has_signatures:
            return None
        found = [self._run("sightings", signatures=some) for some in chunks(signatures, _KEYS // 2)]
        return None if None in found else [tuple(row) for rows in found for row in rows]

    def _run(self, script: str, **arguments: Any) -> Any:
        if not self.notes:
            try:
                return self.gremlin.run(script, **arguments)
            except HeadwaterError as error:
                self.notes.append(f"This was answered from the store. {error}")
        return None


def traverse_janusgraph(call: Call, graph: Graph) -> list[str]:
    """Has `graph` use JanusGraph, if one is configured. The list gains a note if the store answers."""
    if call.settings.graph is None:
        return []
    head = head_of(graph.db)
    newest = graph.db.scalar(select(edges.c.recorded_from).where(edges.c.seq == head.edge)) or 0
    traversal = graph.traversal = Traversal(configured(call), head, max(newest, head.closed_at))
    deadline = time.monotonic() + parse_duration(call.settings.graph.wait) / SECOND
    try:
        while not has_edges(cursor := cursor_in(traversal.gremlin), head):
            if time.monotonic() > deadline:
                behind = max(head.edge - (cursor.edge if cursor and cursor.origin == head.origin else 0), 0)
                traversal.notes.append(
                    f"This was answered from the store, as JanusGraph lags by {behind:,} edges."
                )
                break
            # With no worker, the one who asks does the copying.
            if not copy_some(call, 1):
                time.sleep(0.02)
        traversal.has_signatures = cursor is not None and has_signatures(graph.db, cursor)
    except HeadwaterError as error:
        traversal.notes.append(f"This was answered from the store. {error}")
    return traversal.notes
