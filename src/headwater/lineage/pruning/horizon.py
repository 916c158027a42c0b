"""How far back the runs are whole."""

import msgspec
from sqlalchemy import Connection, select

from headwater.model.time import parse_instant
from headwater.store.tables import outbox

PRUNED = "lineage.pruned"
_LAST = select(outbox.c.detail).where(outbox.c.kind == PRUNED).order_by(outbox.c.id.desc()).limit(1)


def horizon_of(db: Connection) -> int | None:
    """Before this event time, only some runs are kept. It never goes back."""
    detail = db.scalar(_LAST)
    return parse_instant(msgspec.json.decode(detail)["horizon"]) if detail else None
