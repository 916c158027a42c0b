"""Durations, rates and percentages as contracts spell them."""

import re

from headwater.model.errors import InvalidInput
from headwater.model.time import DAY, FOREVER, HOUR, MINUTE, SECOND

_SPELLINGS = {
    1000: "ms milli millis millisecond milliseconds",
    SECOND: "s sec secs second seconds",
    MINUTE: "m min mins minute minutes",
    HOUR: "h hr hrs hour hours",
    DAY: "d day days",
    7 * DAY: "w wk week weeks",
    30 * DAY: "mo month months",
    365 * DAY: "y yr yrs year years",
}
_UNITS = {word: length for length, words in _SPELLINGS.items() for word in words.split()}
_NUMBER = r"([0-9]{1,15}(?:\.[0-9]{1,9})?)"
_PLAIN = re.compile(rf"{_NUMBER}\s*([a-z]+)")
_ISO = re.compile("p(?=.)(?:#y)?(?:#m)?(?:#w)?(?:#d)?(?:t(?=.)(?:#h)?(?:#m)?(?:#s)?)?".replace("#", _NUMBER))
_ISO_UNITS = [_UNITS[unit] for unit in ("y", "mo", "w", "d", "h", "m", "s")]
_RATE = re.compile(rf"{_NUMBER}\s*+[a-z]*\s*+(?:/|\bper\b)\s*([a-z]+)")
_BYTES = re.compile(r"[\d\s]([kmgt]i?)?b(ytes?|its?)?\b")
_PERCENT = re.compile(rf"{_NUMBER}\s*(%|percent|pct)?")


def duration(text: str) -> int:
    """Like `90 d`, `15 minutes` or `PT5M`. A month is 30 days and a year 365."""
    spelled = text.strip().lower()
    if (match := _PLAIN.fullmatch(spelled)) and match[2] in _UNITS:
        length = float(match[1]) * _UNITS[match[2]]
    elif match := _ISO.fullmatch(spelled):
        length = sum(float(part) * unit for part, unit in zip(match.groups("0"), _ISO_UNITS, strict=True))
    else:
        raise InvalidInput(f"{text[:40]!r} is not a duration. Write it like 500ms, 15min, 90d, 7y or PT5M.")
    if length >= FOREVER // 2:
        raise InvalidInput(f"{text[:40]!r} is too long a time. Check its unit.")
    return round(length)


def retention(text: str) -> int | None:
    """None for no limit."""
    spelled = text.strip().lower()
    if spelled in ("unlimited", "forever", "infinite", "indefinite"):
        return None
    if re.fullmatch(r"[\d.]+\s*m", spelled):
        raise InvalidInput(f"{text[:40]!r} could be minutes or months. Write min or mo.")
    return duration(text)


def rate(text: str, per: int = SECOND) -> float:
    """Like `5000 events/min`, as a number of events in `per`."""
    spelled = text.strip().lower()
    match = _RATE.fullmatch(spelled)
    if not match or match[2] not in _UNITS or _BYTES.search(spelled):
        raise InvalidInput(f"{text[:40]!r} is not a rate of events. Write it like 5000 events/min.")
    return float(match[1]) * per / _UNITS[match[2]]


def percentage(text: str) -> float:
    match = _PERCENT.fullmatch(text.strip().lower())
    if not match or float(match[1]) > 100:
        raise InvalidInput(f"{text[:40]!r} is not a percentage. Write it like 99.9%.")
    if not match[2] and 0 < float(match[1]) <= 1:
        raise InvalidInput(f"{text[:40]!r} could be a fraction or a percentage. Write it like 99.9%.")
    return float(match[1])
