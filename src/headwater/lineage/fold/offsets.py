"""An index of the offsets that runs wrote, so that a record's producer is found without reading the log."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Connection, bindparam, delete, select

from headwater.lineage import log
from headwater.lineage.events.naming import dataset_name
from headwater.lineage.facts import Observation, Offsets
from headwater.lineage.tables import observations, written_offsets
from headwater.model.names import Name
from headwater.store.bulk import insert_missing, rows_where_in

MAX_PARTITION = 2**31 - 1
MAX_OFFSET = 2**63 - 1
_BITS_PER_SCALE = 4
_SCALES = range(1, 17)


def index_offsets(db: Connection, given: Sequence[Observation]) -> None:
    insert_missing(db, written_offsets, _rows(given))


def forget_offsets(db: Connection, given: Sequence[Observation]) -> None:
    key = written_offsets.primary_key.columns
    if rows := [dict(zip(key.keys(), row, strict=False)) for row in _rows(given)]:
        db.execute(delete(written_offsets).where(*(column == bindparam(column.name) for column in key)), rows)


def _rows(given: Sequence[Observation]) -> list[tuple[object, ...]]:
    return [
        (topic.id, stated.partition, _scale(end - start), start, observation.digest, position, end)
        for observation in given
        for position, stated in enumerate(observation.details.offsets or ())
        if stated.direction == "write" and 0 <= stated.partition <= MAX_PARTITION
        if (start := stated.start) is not None and (end := stated.end) and 0 <= start < end <= MAX_OFFSET
        for topic in _topics(observation, stated)
    ]


def writers_of(
    db: Connection, name_ids: set[int], partition: int, offset: int
) -> list[tuple[Observation, Offsets]]:
    """Each range that holds the offset. One of a given scale must start near it, which bounds each search."""
    w = written_offsets.c
    holding = select(w.observation, w.position).where(
        w.name_id.in_(name_ids), w.partition == partition, w.start <= offset, w.end > offset
    )
    found = [
        row
        for scale in _SCALES
        for row in db.execute(
            holding.where(w.scale == scale, w.start >= max(0, offset - 2 ** (scale * _BITS_PER_SCALE)))
        )
    ]
    rows = rows_where_in(db, select(observations), observations.c.digest, {row.observation for row in found})
    events = {event.digest: event for event in log.read(db, list(rows))}
    return [(events[digest], (events[digest].details.offsets or ())[position]) for digest, position in found]


def _scale(length: int) -> int:
    return -(-length.bit_length() // _BITS_PER_SCALE)


def _topics(observation: Observation, stated: Offsets) -> Iterator[Name]:
    if stated.namespace:
        yield dataset_name(stated.namespace, stated.topic)
    else:
        outputs = observation.lineage.value.outputs
        yield from (output.name for output in outputs if output.name.name == stated.topic)
