"""Searching a database's own files."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

PIECE = 16_000_000
_OVERLAP = 4096


def holds(read: Callable[[int, int], bytes], patterns: list[str]) -> bool:
    """`read` takes an offset and a length. Pieces overlap, so that a value across two is found."""
    wanted, offset = [re.compile(pattern.encode()) for pattern in patterns], 0
    while wanted and (piece := read(offset, PIECE + _OVERLAP).lower()):
        if any(one.search(piece) for one in wanted):
            return True
        offset += PIECE
    return False


def files_hold(paths: Iterable[Path], patterns: list[str]) -> bool:
    """In another process: closing a file drops every lock that SQLite holds on it for this one."""
    asked = json.dumps([list(map(str, paths)), patterns])
    answer = subprocess.run(
        [sys.executable, "-I", "-S", __file__], input=asked, capture_output=True, text=True
    )
    answer.check_returncode()
    return bool(json.loads(answer.stdout))


def _file_holds(path: str, patterns: list[str]) -> bool:
    try:
        with Path(path).open("rb") as file:
            return holds(lambda offset, length: os.pread(file.fileno(), length, offset), patterns)
    except FileNotFoundError:
        return False


if __name__ == "__main__":
    files, words = json.load(sys.stdin)
    print(json.dumps(any(_file_holds(file, words) for file in files)))
