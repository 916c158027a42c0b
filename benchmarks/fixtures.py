"""Stores and files that take long to make, kept between runs."""

import fcntl
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from headwater.access.call import Call
from headwater.config.home import Home
from headwater.lineage.intake import ingest
from headwater.store.bulk import chunks
from tests.support.needs import ROOT


def cache_folder() -> Path:
    folder = Path(os.environ.get("HEADWATER_BENCHMARK_CACHE") or ROOT / "build" / "benchmarks").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def kept(name: str, build: Callable[[Path], object]) -> Path:
    """A folder that `build` has filled, now or in an earlier run. Its name must hold its size."""
    folder = cache_folder() / name
    with (cache_folder() / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "ready").exists():
            print(f"Building {folder}", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            (folder / "ready").touch()
    return folder


@contextmanager
def copy_of(folder: Path) -> Iterator[Path]:
    """For a benchmark that writes. The copy is flushed first, so that the disk is quiet while it measures."""
    with tempfile.TemporaryDirectory(prefix="headwater-benchmark-") as name:
        shutil.copytree(folder, name, dirs_exist_ok=True)
        os.sync()
        yield Path(name)


@contextmanager
def opened(home: Path) -> Iterator[Call]:
    call = Call.local(Home(home))
    try:
        yield call
    finally:
        call.store.close()


def load(call: Call, events: Iterable[dict[str, Any]]) -> None:
    for batch in chunks(events, 1000):
        if refused := ingest(call, batch).refused:
            raise RuntimeError(f"an event was refused: {refused[0]}")
