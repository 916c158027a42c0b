"""What benchmarks share: sizes, clocks, scratch stores, and the cost of a whole process."""

import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from headwater.store.database import Store
from tests.support.postgres import running_postgres

STORES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}
HEADWATER = (sys.executable, "-m", "headwater")
# A child starts with the peak memory of the process that forked it, so a small one in between measures.
_PROBE = """
import resource, subprocess, sys, time
started = time.perf_counter()
code = subprocess.call(sys.argv[2:])
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024, file=open(sys.argv[1], "w"))
sys.exit(code)
"""


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {processor}, {memory:.0f} GB, Python {platform.python_version()}"


def scaled(usual: int, scale: float, least: int = 1) -> int:
    return max(round(usual * scale), least)


def sampled(usual: int, scale: float, least: int = 1) -> int:
    """For how often something is tried, which does not grow with the data."""
    return scaled(usual, min(scale, 1), least)


def percentile(values: Sequence[float], share: float) -> float:
    return sorted(values)[min(int(len(values) * share), len(values) - 1)]


def timed(
    work: Callable[..., object], *given: object, clock: Callable[[], float] = time.perf_counter
) -> float:
    started = clock()
    work(*given)
    return clock() - started


def cpu_timed(work: Callable[..., object], *given: object) -> float:
    return timed(work, *given, clock=time.process_time)


def peak_megabytes(pid: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def require(is_right: object, otherwise: str) -> None:
    """A wrong answer has no speed."""
    if not is_right:
        raise RuntimeError(otherwise)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="headwater-benchmark-") as name:
        yield Path(name)


@contextmanager
def scratch_store(kind: str = "sqlite") -> Iterator[dict[str, str]]:
    """The environment of an empty store that syncs its commits."""
    with ExitStack() as stack:
        home = stack.enter_context(scratch_folder())
        address = stack.enter_context(running_postgres(durable=True)).url() if kind == "postgres" else ""
        yield {"HEADWATER_HOME": str(home), "HEADWATER_STORE": address, "HEADWATER_URL": ""}


def open_store(env: dict[str, str]) -> Store:
    return Store(env["HEADWATER_STORE"] or f"sqlite:///{env['HEADWATER_HOME']}/store.db")


class Usage(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float
    printed: str


def whole_process(
    *command: object, folder: Path | None = None, env: Mapping[str, str] | None = None, code: int = 0
) -> Usage:
    """Start-up included. It must exit with `code`."""
    with tempfile.NamedTemporaryFile("r") as report:
        probed = [sys.executable, "-c", _PROBE, report.name, *map(str, command)]
        ran = subprocess.run(
            probed, cwd=folder, env={**os.environ, **(env or {})}, capture_output=True, text=True
        )
        require(ran.returncode == code, f"exit {ran.returncode}: {ran.stderr[-2000:] or ran.stdout[-500:]}")
        seconds, cpu, megabytes = map(float, report.read().split())
    return Usage(seconds, cpu, megabytes, ran.stdout)
