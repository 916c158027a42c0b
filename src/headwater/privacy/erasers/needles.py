"""Looking for many texts at once, in time that grows with the haystack and not with their number."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from os.path import commonprefix

FEW = 32
"""Up to so many are quicker one by one."""


@lru_cache(8)
def alternation(needles: frozenset[str]) -> str:
    """A pattern for `re` and RE2 alike, in which needles that start alike share that start."""
    return _branches(sorted(needles))


def _branches(texts: Sequence[str]) -> str:
    start = commonprefix(texts)  # noqa: RUF071
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", start)
    if len(texts) < 2:
        return escaped
    rests = groupby((text[len(start) :] for text in texts), lambda rest: rest[:1])
    return f"{escaped}(?:{'|'.join(_branches(list(alike)) for _, alike in rests)})"


def has_any(text: str, needles: frozenset[str]) -> bool:
    if len(needles) <= FEW:
        return any(needle in text for needle in needles)
    return bool(re.search(alternation(needles), text))


def patterns_for(needles: frozenset[str]) -> list[str]:
    return list(map(re.escape, needles)) if len(needles) <= FEW else [alternation(needles)]
