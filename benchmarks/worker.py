"""One benchmark at one scale, in a process of its own: `python -m benchmarks.worker NAME SCALE STEP`.

A benchmark is a module with `run(scale)`, which yields figures. It may have `prepare(scale)`, which fetches
tools and builds fixtures, and then `ISOLATED`, to be measured with no network but loopback.
"""

import importlib
import signal
import subprocess
import sys
import traceback

import pytest

from benchmarks.common import machine
from benchmarks.figures import Result

_MAX_PROBLEM = 200


def work(result: Result, step: str) -> int:
    module = importlib.import_module(f"benchmarks.{result.name}")
    if step != "measure" and hasattr(module, "prepare"):
        module.prepare(result.scale)
        if step == "all":
            return _measure_afresh(result, is_isolated=getattr(module, "ISOLATED", False))
    if step != "prepare":
        result.machine, result.problem = machine(), "stopped before its end"
        for figure in module.run(result.scale):
            result.figures.append(figure)
            result.save()
        result.problem = None
        result.save()
    return 0


def _measure_afresh(result: Result, *, is_isolated: bool) -> int:
    """So that what building left in memory is not counted."""
    # A stop reaches the whole process group, and the child needs time to end its servers.
    signal.signal(signal.SIGTERM, lambda *_: None)
    arguments = ("-m", "benchmarks.worker", result.name, str(result.scale), "measure")
    if not is_isolated:
        return subprocess.call([sys.executable, *arguments])
    from tests.support.flink import run_isolated

    return int(run_isolated(*arguments))


def main(name: str, scale: str, step: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(2))
    result = Result(name, float(scale))
    try:
        return work(result, step)
    # The helpers that start services report a missing tool in pytest's way.
    except (Exception, pytest.skip.Exception, pytest.fail.Exception) as error:
        traceback.print_exc()
        result.problem = (str(error) or type(error).__name__)[:_MAX_PROBLEM]
        result.save()
        return 2


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
