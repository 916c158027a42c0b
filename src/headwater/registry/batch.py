"""Many changes in one transaction. The audit record and the graph take a hundred nearly as fast as one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from headwater.model.errors import HeadwaterError
from headwater.store.database import Write
from headwater.store.direct import run

T = TypeVar("T")
_PENDING = "registry.pending"
_MANY = 5


def defer(write: Write, flush: Callable[[Write, list[T]], None], items: list[T]) -> None:
    """Hands `items` to `flush`: now, or within `batched` at its end, together with the others."""
    if _PENDING in write.db.info:
        write.db.info[_PENDING].append((flush, items))
    else:
        flush(write, items)


@contextmanager
def batched(write: Write) -> Iterator[None]:
    pending: list[tuple[Any, list[Any]]] = []
    notes = write.db.info
    notes[_PENDING] = pending
    try:
        yield
    finally:
        notes.pop(_PENDING, None)
    by_flush: dict[Any, list[Any]] = defaultdict(list)
    for flush, items in pending:
        by_flush[flush] += items
    for flush, items in by_flush.items():
        flush(write, items)


def each(write: Write, steps: Sequence[Callable[[], T]]) -> list[T | HeadwaterError]:
    """A step that is refused leaves nothing behind, and does not disturb the others."""
    with batched(write):
        if len(steps) >= _MANY:
            # Refusals are rare, and a savepoint for each step is a sixth of its statements.
            with suppress(HeadwaterError), attempt(write):
                return [step() for step in steps]
        return [_outcome(write, step) for step in steps]


def _outcome(write: Write, step: Callable[[], T]) -> T | HeadwaterError:
    try:
        with attempt(write):
            return step()
    except HeadwaterError as error:
        return error


@contextmanager
def attempt(write: Write, *, keep: bool = True) -> Iterator[None]:
    """A step within `batched`. If it is refused, nothing of it is kept and the transaction goes on."""
    pending = write.db.info[_PENDING]
    before = len(pending)

    def end(*, keep: bool) -> None:
        if not keep:
            del pending[before:]
            run(write.db, "ROLLBACK TO attempt")
        run(write.db, "RELEASE attempt")

    run(write.db, "SAVEPOINT attempt")
    try:
        yield
    except HeadwaterError:
        end(keep=False)
        raise
    end(keep=keep)
