"""Random values of a type, guided by what the contract's rules mention."""

import math
import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from rstr.xeger import Xeger

from headwater.contracts.formats.shapes.tree import Shape, sizes
from headwater.schemas.flatten import join

_NULL_SHARE = 0.1
_WHOLE = ("int", "long")
_FORMATS = {
    "email": "person{}@example.com",
    "uri": "https://example.com/{}",
    "hostname": "host{}.example.com",
    "ipv4": "192.0.2.{}",
    "ipv6": "2001:db8::{}",
}


@dataclass
class Hints:
    limits: dict[str, Any] = field(default_factory=dict)
    """Under JSON Schema's keywords."""
    mentioned: list[Any] = field(default_factory=list)
    """Values in the field's CEL rules and examples, which are likely to matter."""


class Values:
    def __init__(self, rng: random.Random, hints: Mapping[str, Hints], now: datetime) -> None:
        self.rng, self.hints, self.now = rng, hints, now
        self._patterns = Xeger(rng)

    def of(self, shape: Shape, path: str = "") -> Any:
        """None stands for an optional member that is left out."""
        hints = self.hints.get(path) or Hints()
        limits = shape.limits | hints.limits
        if shape.kind == "ref" or (path and shape.optional and self.rng.random() < _NULL_SHARE):
            return None
        if shape.kind == "record":
            chosen = {one.oneof: one for one in self.rng.sample(shape.members, len(shape.members))}
            members = (
                (member.name, self.of(member.shape, join(path, member.name)))
                for member in shape.members
                if member.oneof is None or chosen[member.oneof] is member
            )
            return {name: value for name, value in members if value is not None}
        if shape.kind == "union":
            return self.of(self.rng.choice(shape.inner), path)
        if shape.kind == "array":
            least = int(limits.get("minItems", 1))
            count = min(self.rng.randint(least, least + 2), int(limits.get("maxItems", least + 2)), 1000)
            return [item for _ in range(count) if (item := self.of(shape.inner[0], path)) is not None]
        if shape.kind == "map":
            value = self.of(shape.inner[0], join(path, "value"))
            return {} if value is None else {f"key{self.rng.randrange(10)}": value}
        if choices := limits.get("enum") or shape.symbols:
            return _as_kind(self.rng.choice(choices), shape.kind)
        return self._scalar(shape.kind, path, limits, hints.mentioned)

    def _scalar(self, kind: str, path: str, limits: dict[str, Any], mentioned: Sequence[Any]) -> Any:
        rng = self.rng
        if kind in (*_WHOLE, "float", "double") or kind.startswith("decimal"):
            return self._number(kind, limits, [each for each in mentioned if type(each) in (int, float)])
        if kind == "boolean":
            return rng.random() < 0.5
        if kind == "uuid":
            return str(UUID(int=rng.getrandbits(128), version=4))
        if kind.startswith("fixed") or kind == "bytes":
            return rng.randbytes(next(iter(sizes(kind)), 6))
        if kind == "date" or "time" in kind:
            moment = self.now - timedelta(milliseconds=rng.randrange(500))
            return moment if "timestamp" in kind else moment.date() if kind == "date" else moment.time()
        return self._text(path, limits, [each for each in mentioned if isinstance(each, str)])

    def _number(self, kind: str, limits: dict[str, Any], mentioned: Sequence[float]) -> int | float | Decimal:
        precision, scale = sizes(kind) or (18, 0 if kind in _WHOLE else 2)
        low, high = (_bound(limits, name) for name in ("inimum", "aximum"))
        if low is None and high is None and mentioned and self.rng.random() < 0.5:
            centre = self.rng.choice(mentioned)
            reach = self.rng.choice([0, 1, abs(centre)])
            low, high = centre - reach, centre + reach
        low = low if low is not None else 1 if high is None or high > 1 else high - 1000
        high = high if high is not None else min(low + 1000, max(10 ** min(precision - scale, 18) - 1, low))
        number = self.rng.uniform(low, high)
        if step := limits.get("multipleOf"):
            number = math.ceil(number / step) * step
        number = round(number, scale)
        return (
            Decimal(str(number)) if kind.startswith("decimal") else int(number) if kind in _WHOLE else number
        )

    def _text(self, path: str, limits: dict[str, Any], mentioned: Sequence[str]) -> str:
        number = self.rng.randrange(1, 10**9)
        if mentioned and self.rng.random() < 0.7:
            text = self.rng.choice(mentioned)
            return self._matching(text) if text.startswith("^") else text + self.rng.choice(["", str(number)])
        if pattern := limits.get("pattern"):
            return self._matching(pattern)
        if template := _FORMATS.get(limits.get("format") or path.rpartition(".")[2].lower()):
            return template.format(number % 255 if "ipv" in limits.get("format", "") else number)
        text = f"{path.rpartition('.')[2]}-{number}".ljust(min(int(limits.get("minLength", 0)), 100_000), "x")
        return text[len(text) - min(int(limits.get("maxLength", len(text))), len(text)) :]

    def _matching(self, pattern: str) -> str:
        try:
            return self._patterns.xeger(pattern)
        except (re.error, KeyError, ValueError, IndexError):
            return pattern


def _bound(limits: dict[str, Any], ending: str) -> float | None:
    stated = (limits.get(name) for name in (f"m{ending}", f"exclusiveM{ending}"))
    return next((bound for bound in stated if type(bound) in (int, float)), None)


def _as_kind(value: Any, kind: str) -> Any:
    """Reference data is held as text."""
    return (
        int(value) if kind in _WHOLE and isinstance(value, str) and value.lstrip("-").isdecimal() else value
    )
