"""Whom the records of a batch are about, and which of those people are erased."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from headwater.config.privacy import PrivacySettings
from headwater.contracts.model import Dataset
from headwater.gate.cells import Cells, scalars_at
from headwater.gate.decoding import salvage
from headwater.gate.decoding.any_schema import KEY
from headwater.gate.decoding.framing import Headers
from headwater.gate.decoding.json import JsonCodec
from headwater.gate.engine import Engine
from headwater.gate.relay.letters import Letter, Original
from headwater.gate.relay.sightings import Sightings
from headwater.gate.relay.suppression import Suppression
from headwater.gate.verdicts import SCHEMA, UNDECODABLE, UNKNOWN_SCHEMA, WRONG_SCHEMA
from headwater.signatures.identifiers import MAX_CHARACTERS
from headwater.signatures.screen import Screen

MAX_CACHED_VALUES = 100_000
_UNREAD = (UNDECODABLE, UNKNOWN_SCHEMA, WRONG_SCHEMA)
Parts = Sequence[bytes | None]


def identifying_fields(dataset: Dataset, settings: PrivacySettings, *topics: str) -> dict[str, str]:
    """Each field's kind of identifier. The contract outranks the configuration."""
    kinds = {}
    for kind, stated in settings.identifiers.items():
        for name, _, path in (column.rpartition(":") for column in stated.columns):
            if any(_names(name, topic) for topic in (dataset.physical_name, *topics)):
                kinds[path] = kind
    return kinds | {one.path: one.identifies for one in dataset.meanings if one.identifies}


def _names(text: str, topic: str) -> bool:
    """Without the graph, which may be out of reach, every address may be this cluster's."""
    if text.startswith(("kafka://", "registry://")):
        return text.rpartition("/")[2] == topic
    return f".{topic}".endswith(f".{text}")


class _Signatures(dict[Any, str | None]):
    """Of one kind's recent values."""

    def __init__(self, screen: Screen, kind: str) -> None:
        self._screen, self._kind = screen, kind

    def __missing__(self, value: Any) -> str | None:
        signature = self._screen.signature(self._kind, value)
        if len(self) >= MAX_CACHED_VALUES:
            self.clear()
        if not isinstance(value, str | bytes) or len(value) <= MAX_CHARACTERS:
            self[value] = signature
        return signature


class Signed(NamedTuple):
    erased: Collection[int] = ()
    screen: Screen | None = None
    fields: Mapping[str, tuple[list[int], list[str | None]]] = {}
    """The record that each signature is from, and the signatures."""


@dataclass
class People:
    engine: Engine
    kinds: Mapping[str, str] = field(default_factory=dict)
    suppression: Suppression | None = None
    sightings: Sightings | None = None

    def __post_init__(self) -> None:
        self._screen: Screen | None = None
        self._signatures: dict[str, _Signatures] = {}

    def _current(self) -> Screen | None:
        if not (self.kinds and self.suppression and (screen := self.suppression.current())):
            return None
        if self._screen is None or screen.signer != self._screen.signer:
            self._signatures = {kind: _Signatures(screen, kind) for kind in self.kinds.values()}
        self._screen = screen
        return screen

    def sign(self, keys: Parts, values: Parts, headers: Sequence[Headers | None]) -> Signed:
        if not (screen := self._current()):
            return Signed()
        fields = {
            path: (owners, list(map(self._signatures[self.kinds[path]].__getitem__, cells)))
            for path, (owners, cells) in self._cells(keys, values, headers).items()
        }
        suspects: set[int] = set()
        for owners, signatures in fields.values():
            if found := set(filter(screen.suppressed.__contains__, signatures)):
                suspects.update(at for at, one in zip(owners, signatures, strict=True) if one in found)
        signed = defaultdict(list)
        for path, (owners, signatures) in fields.items() if suspects else ():
            for at, signature in zip(owners, signatures, strict=True):
                if at in suspects:
                    signed[at].append((self.kinds[path], signature))
        return Signed({at for at, own in signed.items() if screen.is_erased(own)}, screen, fields)

    def _cells(self, keys: Parts, values: Parts, headers: Sequence[Headers | None]) -> dict[str, Cells]:
        in_key = {path: Cells([], []) for path in self.kinds if path.partition(".")[0] == KEY}
        for at, key in enumerate(keys) if in_key else ():
            # A tombstone passes, since it is how the person leaves a compacted topic.
            if key is not None and values[at] is not None:
                record = {KEY: self.engine.keys.key(key, headers[at])}
                for path, cells in in_key.items():
                    for cell in scalars_at(record, path.split(".")):
                        cells.owners.append(at)
                        cells.values.append(cell)
        in_value = tuple(path for path in self.kinds if path not in in_key)
        return in_key | (self.engine.cells(in_value, values, headers) if in_value else {})

    def erased_among(self, originals: Sequence[Original]) -> Collection[int]:
        keys, values = [one.key for one in originals], [one.value for one in originals]
        return self.sign(keys, values, [one.headers for one in originals]).erased

    def _is_suspect(self, original: Original, rule: str | None) -> bool:
        """Whether a record that could not be read, for the reason `rule`, seems to name an erased person."""
        is_unread = rule in _UNREAD or (rule == SCHEMA and not isinstance(self.engine.codec, JsonCodec))
        if not is_unread or not (screen := self._current()):
            return False
        guesses = self._guesses(original)
        return any(self._signatures[kind][value] in screen.suppressed for kind, value in guesses)

    def screened(self, letter: Letter) -> Letter:
        """A guess may be wrong, so the letter goes on without its content, and says where the record is."""
        is_suspect = self._is_suspect(letter.original, letter.notes.get("rule"))
        return letter.emptied("may name an erased person") if is_suspect else letter

    def _guesses(self, original: Original) -> Iterator[tuple[str, Any]]:
        records = self.engine.starts_of(original.value or b"", original.headers)
        if original.key is not None:
            key, parts = (
                self.engine.keys.key(original.key, original.headers),
                self.engine.dataset.partition_key,
            )
            records.append({parts[0]: key} if len(parts) == 1 and not isinstance(key, dict) else key)
        data = b"\n".join(filter(None, (original.key, original.value, *(v for _, v in original.headers))))
        for path, kind in self.kinds.items():
            steps = path.split(".")
            yield from ((kind, cell) for record in records for cell in scalars_at(record, steps))
            anywhere = salvage.emails_in(data) if kind == "email" else salvage.uuids_in(data)
            for text in (*anywhere, *salvage.members_in(data, steps[-1])):
                yield kind, text.decode(errors="replace")

    def index(self, signed: Signed, *, without: Collection[int]) -> None:
        if self.sightings and signed.screen:
            for path, (owners, signatures) in signed.fields.items():
                passed = (
                    one for at, one in zip(owners, signatures, strict=True) if one and at not in without
                )
                self.sightings.add(signed.screen, path, passed)
