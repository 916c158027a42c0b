"""Keeping JanusGraph in step. Its cursor is in the graph, and moves in one transaction with the data."""

from msgspec import Struct

from headwater.access.audit import record_change
from headwater.access.background import leased, periodic
from headwater.access.call import Call
from headwater.access.faults import log_fault
from headwater.access.operations import operation
from headwater.lineage.graph import Graph
from headwater.lineage.janus.batches import EMPTY, Part, next_batch
from headwater.lineage.janus.gremlin import Gremlin, gremlin_for
from headwater.lineage.janus.progress import (
    Cursor,
    cursor_in,
    has_edges,
    has_signatures,
    head_of,
    written,
)
from headwater.model.errors import Conflict, InvalidInput, TooLarge, Unavailable
from headwater.model.time import SECOND

BATCH = 1000
LEASE = "janusgraph-writer"
PREPARING_SECONDS = 3600
_LABELS = ("headwater", "signature", "column", "incarnation", "dataset")


class GraphStatus(Struct):
    url: str
    edges_copied: int
    edges_behind: int


def configured(call: Call) -> Gremlin:
    if call.settings.graph is None:
        raise InvalidInput("No JanusGraph is configured. Add graph.url to headwater.yaml.")
    return gremlin_for(call.settings.graph)


def copy_some(call: Call, batches: int) -> bool:
    """Returns whether the copy has caught up. One process writes at a time, since several deadlock."""
    gremlin = configured(call)
    with leased(call.store, LEASE) as is_mine:
        if not is_mine:
            return False
        if (cursor := cursor_in(gremlin)) is None:
            gremlin.run("prepare", PREPARING_SECONDS, mixed_index=gremlin.settings.mixed_index)
            cursor = cursor_in(gremlin) or Cursor()
        size = BATCH
        while batches:
            with call.store.read() as db:
                if cursor.origin != (origin := head_of(db).origin) and cursor != Cursor(origin):
                    cursor = _cleared(gremlin, origin)
                parts, after = next_batch(gremlin, Graph(db, call.settings), cursor, size)
            if after == cursor:
                return True
            try:
                for part in parts:
                    _write(gremlin, part, cursor, after if part is parts[-1] else cursor)
            except TooLarge:
                if not (size := size // 2):
                    raise
            else:
                cursor, batches = after, batches - 1
    return False


def _write(gremlin: Gremlin, part: Part, before: Cursor, after: Cursor) -> None:
    if not gremlin.run("write", before=written(before), after=written(after), **part):
        raise Conflict("Something else is writing to JanusGraph. Give each store a graph of its own.")


def _cleared(gremlin: Gremlin, origin: str) -> Cursor:
    """The cursor goes first, so that no answer is taken from a graph that is half gone."""
    for labels in (_LABELS[:1], _LABELS[1:]):
        while gremlin.run("clear", labels=labels, limit=BATCH):
            pass
    gremlin.run("write", before="", after=written(Cursor(origin)), **EMPTY)
    return Cursor(origin)


def _is_behind(call: Call) -> bool:
    if call.settings.graph is None:
        return False
    gremlin = configured(call)
    try:
        cursor, gremlin.is_down = cursor_in(gremlin), False
    except Unavailable as error:
        # Once for each outage, rather than several times a second.
        if not gremlin.is_down:
            log_fault("Keeping JanusGraph in step", error)
        gremlin.is_down = True
        return False
    with call.store.read() as db:
        head = head_of(db)
        return not (
            cursor
            and has_edges(cursor, head)
            and cursor.identity == head.identity
            and has_signatures(db, cursor)
        )


@periodic("janusgraph", SECOND // 4, when=_is_behind)
def keep_in_step(call: Call) -> None:
    copy_some(call, 50)


@operation("GET", "/graph", "admin")
def graph_status(call: Call) -> GraphStatus:
    """How far JanusGraph is behind the store."""
    gremlin = configured(call)
    cursor = cursor_in(gremlin) or Cursor()
    with call.store.read() as db:
        head = head_of(db)
    copied = cursor.edge if cursor.origin == head.origin else 0
    return GraphStatus(gremlin.settings.url, copied, max(head.edge - copied, 0))


@operation("POST", "/graph/sync", "admin")
def sync_graph(call: Call, rebuild: bool = False) -> GraphStatus:
    """Copy up to 100,000 more edges. With `rebuild`, first remove all that Headwater has put there."""
    if rebuild:
        with leased(call.store, LEASE) as is_mine:
            if not is_mine:
                raise Conflict("JanusGraph is being written to. Try again in a moment.")
            gremlin = configured(call)
            gremlin.run("prepare", PREPARING_SECONDS, mixed_index=gremlin.settings.mixed_index)
            gremlin.run("clear", labels=_LABELS[:1], limit=1)
        with call.store.write() as write:
            record_change(write, call.principal, "graph.rebuilt", gremlin.settings.url)
    copy_some(call, 100)
    return graph_status(call)
