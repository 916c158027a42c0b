"""Where a person is in a topic."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from headwater.gate.decoding.any_schema import KEY, KEY_SCHEMA_HEADER
from headwater.privacy.erasers.kafka.records import Record
from headwater.privacy.erasers.matching import Among, Erasure, cells_of, matches, row_of

Slot = tuple[int, bytes | None]
"""A partition, and a key's exact bytes: one person's key may have several of each."""


@dataclass
class Keyed:
    is_theirs: bool = False
    """Whether its newest record is the person's own."""
    is_about_them: bool = False
    """Whether its newest record names the person at all."""
    is_shared: bool = False
    is_buried: bool = False
    """Whether its newest record is a tombstone."""
    headers: Any = None
    records: int = 0
    superseded_at: int = 0


@dataclass
class Presence:
    slots: dict[Slot, Keyed] = field(default_factory=dict)
    last_offsets: dict[int, int] = field(default_factory=dict)
    newest: int = 0
    """The time of the last record that names the person."""
    newest_tombstone: int = 0
    """Of the last one whose key names the person."""
    ending_in_one: set[int] = field(default_factory=set)
    """Partitions whose last record is such a tombstone, which no compaction reaches while they are idle."""
    undecoded: int = 0

    @property
    def records(self) -> int:
        return sum(keyed.records for keyed in self.slots.values())

    @classmethod
    def among(cls, records: Iterable[Record], erasure: Erasure) -> "Presence":
        found, is_own = cls(), ownership(erasure)
        for record in records:
            message = record.message
            slot, at = (message.partition() or 0, message.key()), message.timestamp()[1] * 1000
            is_theirs = is_own(record)
            is_named = is_theirs or erasure.is_due(row_of(record.fields, erasure.fields))
            is_named = is_named or (bool(erasure.needles) and erasure.is_named_in(record.text))
            found.undecoded += not record.is_decoded and not is_named
            found.ending_in_one.discard(slot[0])
            if record.is_tombstone and (is_named or _is_their_key(record, erasure)):
                found.newest_tombstone = max(found.newest_tombstone, at)
                found.ending_in_one.add(slot[0])
            if is_named and not record.is_tombstone:
                keyed = found.slots.setdefault(slot, Keyed())
                keyed.is_theirs, keyed.is_about_them, keyed.records = is_theirs, True, keyed.records + 1
                keyed.headers = [pair for pair in message.headers() or () if pair[0] == KEY_SCHEMA_HEADER]
                found.last_offsets[slot[0]], found.newest = message.offset() or 0, max(found.newest, at)
            elif (known := found.slots.get(slot)) and known.is_about_them:
                known.is_theirs, known.is_about_them, known.superseded_at = False, False, at
            if slot in found.slots:
                found.slots[slot].is_buried = record.is_tombstone
        return found

    def mark_shared(self, records: Iterable[Record], erasure: Erasure) -> None:
        """Keys under which somebody else has written too. A tombstone there would be theirs as well."""
        is_own = ownership(erasure)
        for record in records:
            keyed = self.slots.get((record.message.partition() or 0, record.message.key()))
            if (
                keyed
                and not is_own(record)
                and any(map(cells_of, row_of(record.fields, erasure.fields).values()))
            ):
                keyed.is_shared |= not record.is_tombstone


def ownership(erasure: Erasure) -> Callable[[Record], bool]:
    """Whether a record is the person's own, rather than somebody else's that mentions them."""
    own = tuple(condition for change in erasure.changes if change.blank is None for condition in change.match)

    def is_own(record: Record) -> bool:
        if not record.is_decoded:
            key = record.fields[KEY]
            # A bare number may be the key of anything.
            return _is_their_key(record, erasure) if isinstance(key, dict) else erasure.is_named_in(str(key))
        return matches(own, row_of(record.fields, erasure.fields))

    return is_own


def _is_their_key(record: Record, erasure: Erasure) -> bool:
    key = record.fields[KEY]
    members = key if isinstance(key, dict) else {}
    return any(
        condition.holds(members.get(condition.field.rpartition(".")[2]) if members else key)
        for condition in erasure.match
        if isinstance(condition, Among)
    )
