"""Seeded mutation fuzzing. A parser may accept a case or raise a HeadwaterError, and must do either soon.

HEADWATER_FUZZ=N runs N cases of each parser instead of a few, and HEADWATER_FUZZ_SEED picks other cases.
"""

import copy
import os
import random
import re
import signal
import traceback
from contextlib import contextmanager

from headwater.model.errors import HeadwaterError

HANG_CPU_SECONDS = 20
# Read on import, since each test starts with no HEADWATER_ variable.
_CASES, _SEED = os.environ.get("HEADWATER_FUZZ"), os.environ.get("HEADWATER_FUZZ_SEED", "1")
_WORD = re.compile(r"\w+|\s+|.", re.DOTALL)
_ODD_TEXT = (
    *"\0\r\n\t\"'`\\()[]{}<>,;:.*$%&#@-=|?/",
    *("", "\ufeff", "\u2028", "é", "İ", "²", "٣", "😀", "/*", "--", "-1", "0", "1e999", "nan", "null"),
    *("9" * 5000, "(" * 1200, "[" * 1200, "a." * 1200, " " * 5000, "0000-00-00", "9999-12-31T23:59:60-23:59"),
)
_ODD_VALUES = (None, True, 0, -1, 2**63, 10**40, 1.5, 1e308, [], {}, [None], [[]], {"": None}, *_ODD_TEXT)


def mutated_text(chance, seeds):
    words = _WORD.findall(chance.choice(seeds))
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(words) + 1)
        end = start + chance.choice((0, 1, 1, 1, 3, 20))
        donor = _WORD.findall(chance.choice(seeds)) or [""]
        taken = chance.randrange(len(donor))
        words[start:end] = chance.choice(
            (
                [],
                [chance.choice(_ODD_TEXT)],
                [chance.choice(_ODD_TEXT)],
                words[start:end] * chance.choice((2, 50)),
                donor[taken : taken + chance.choice((1, 5, 30))],
            )
        )
    return "".join(words[: chance.randrange(len(words) + 1)] if chance.random() < 0.1 else words)


def mutated_bytes(chance, seeds):
    data = bytearray(chance.choice(seeds))
    for _ in range(chance.choice((1, 1, 2, 4))):
        start = chance.randrange(len(data) + 1)
        odd = (b"", chance.randbytes(1), chance.randbytes(4), b"\0", b"\xff" * 9, b"\xfe\xff\xff\xff\x0f")
        data[start : start + chance.choice((0, 1, 1, 4, 40))] = chance.choice(odd)
    return bytes(data[: chance.randrange(len(data) + 1)] if chance.random() < 0.1 else data)


def mutated_value(chance, seeds):
    """Still JSON, so that the fault is met behind the JSON reader."""
    root = [copy.deepcopy(chance.choice(seeds))]
    for _ in range(chance.choice((1, 1, 2, 4))):
        places = list(_places(root))
        holder, key = chance.choice(places)
        kind = chance.random()
        if kind < 0.2 and holder is not root:
            del holder[key]
        elif kind < 0.4:
            other, other_key = chance.choice(places)
            holder[key] = copy.deepcopy(other[other_key])
        elif kind < 0.6 and isinstance(holder[key], str):
            holder[key] = mutated_text(chance, [holder[key]])
        elif kind < 0.65 and isinstance(holder, dict):
            holder[chance.choice(_ODD_TEXT)] = holder.pop(key)
        else:
            holder[key] = copy.deepcopy(chance.choice(_ODD_VALUES))
    return root[0]


def _places(holder):
    for key, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        yield holder, key
        if isinstance(value, dict | list):
            yield from _places(value)


def fuzz(parse, seeds, cases=150, refusals=(HeadwaterError,)):
    """Seeds are all text, all bytes or all JSON values, and each must be accepted as it is."""
    seeds = list(seeds)
    for seed in seeds:
        parse(copy.deepcopy(seed))
    mutated = {str: mutated_text, bytes: mutated_bytes}.get(type(seeds[0]), mutated_value)
    chance, faults = random.Random(_SEED), {}
    for _ in range(int(_CASES or cases)):
        case = mutated(chance, seeds)
        try:
            with _ended_if_it_hangs():
                parse(copy.deepcopy(case))
        except refusals:
            pass
        except (Exception, _Hung) as error:
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "/headwater/" in frame.filename] or frames
            place = f"{type(error).__name__} at {ours[-1].filename}:{ours[-1].lineno}"
            faults.setdefault(place, f"{place}: {error!s:.200}\n  {case!r:.1500}")
    assert not faults, "\n".join(faults.values())


class _Hung(BaseException):
    """Not an Exception, so that the parser cannot swallow it."""


@contextmanager
def _ended_if_it_hangs():
    def hung(*_):
        raise _Hung

    before = signal.signal(signal.SIGVTALRM, hung)
    signal.setitimer(signal.ITIMER_VIRTUAL, HANG_CPU_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
