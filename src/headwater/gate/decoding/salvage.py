"""Identifiers in bytes that no schema reads. Each is a guess."""

import re
from collections.abc import Iterator
from itertools import islice

_MOST = 50
_LONGEST_LOCAL_PART = 64
_DOMAIN = re.compile(rb"@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}")
_LOCAL_PART = re.compile(rb"[\w.+%'-]+\Z")
_UUID = re.compile(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")


def emails_in(data: bytes) -> Iterator[bytes]:
    for domain in islice(_DOMAIN.finditer(data), _MOST):
        at = domain.start()
        if not (local := _LOCAL_PART.search(data, max(at - _LONGEST_LOCAL_PART, 0), at)):
            continue
        yield local[0] + domain[0]
        # Bytes beside it may look like letters. Protobuf puts its length before it, and Avro twice that.
        for start in range(max(local.start(), 1), at):
            for size in (data[start - 1], data[start - 1] // 2):
                if at < start + size <= domain.end():
                    yield data[start : start + size]


def uuids_in(data: bytes) -> Iterator[bytes]:
    return (found[0] for found in islice(_UUID.finditer(data), _MOST))


def members_in(data: bytes, name: str) -> Iterator[bytes]:
    """Of JSON that is cut short, or shaped otherwise."""
    member = re.compile(rb'"%s"\s{0,9}:\s{0,9}(?:"([^"]{1,320})"|(-?\d{1,40}))' % re.escape(name.encode()))
    return (found[1] or found[2] for found in islice(member.finditer(data), _MOST))
