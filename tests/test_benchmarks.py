"""The benchmarks' runner, at a tiny scale."""

import importlib
import os
import subprocess
import sys

import pytest

from benchmarks import runner
from benchmarks.copying import multiply
from benchmarks.figures import Figure, Result, Target
from benchmarks.fixtures import load, opened
from benchmarks.impact import event
from benchmarks.table import rows_of
from headwater.impact.reach import impact
from tests.support.needs import ROOT


def benchmarks(cache, *arguments, **env):
    env = os.environ | {"HEADWATER_BENCHMARK_CACHE": str(cache)} | env
    return subprocess.run(
        [sys.executable, "-m", *arguments], cwd=ROOT, env=env, capture_output=True, text=True
    )


def test_one_that_cannot_run_is_a_row_and_only_it_runs_again(tmp_path):
    command = ("benchmarks", "storage", "sql_lineage", "--scale", "0.01")
    first, again = (benchmarks(tmp_path, *command, HEADWATER_CORPORA=str(tmp_path)) for _ in range(2))
    for ran in (first, again):
        assert ran.returncode == 2
        assert "| `storage`: a repeated run | 40 runs |" in ran.stdout
        assert "is not there; set HEADWATER_CORPORA |  |  |  | **failed** |" in ran.stdout
    assert [ran.stderr.count("Kept from the unfinished run") for ran in (first, again)] == [0, 1]


def test_one_runs_alone(tmp_path):
    ran = benchmarks(tmp_path, "benchmarks.gate_screening", "--scale", "0.01")
    assert ran.returncode == 0, ran.stderr
    assert "| `gate_screening`: every customer new | 100 erased |" in ran.stdout


def test_one_is_a_row_when_time_runs_out(tmp_path):
    ran = benchmarks(tmp_path, "benchmarks.storage", "--minutes", "0")
    assert ran.returncode == 2
    assert "| `storage` | scale 1 | out of time |" in ran.stdout


def test_every_module_that_yields_figures_is_in_the_list():
    yielding = {file.stem for file in (ROOT / "benchmarks").glob("*.py") if "\ndef run(" in file.read_text()}
    assert yielding == set(runner.BENCHMARKS)
    assert all(callable(importlib.import_module(f"benchmarks.{name}").run) for name in yielding)


@pytest.mark.parametrize(
    ("target", "met"),
    [
        (Target("at least", 30), "yes"),
        (Target("under", 30), "**no**"),
        (Target("at least", 4, of_ratio=True), "**no**"),
        (Target("under", 4, of_ratio=True), "yes"),
    ],
)
def test_a_target_is_held_against_the_figure_or_its_ratio(target, met):
    (row,) = rows_of([Result("a", 1, [Figure("rate", "9 rows", 30, "/s", ("bare", 10), (target,))], None)])
    assert (row.headwater, row.baseline, row.ratio, row.met) == ("30/s", "bare: 10/s", "3", met)


def test_a_flat_figure_is_held_against_the_smallest_size():
    sizes = {1: 100, 10: 110, 100: 200}
    results = [Result("a", n, [Figure("peak", str(n), mb, "MB", flat=True)], None) for n, mb in sizes.items()]
    assert [(row.ratio, row.met) for row in rows_of(results)] == [("", ""), ("1.1", "yes"), ("2", "**no**")]


def test_the_table_replaces_only_itself(tmp_path):
    (page := tmp_path / "page.md").write_text(f"before\n{runner.BEGIN}\nold\n{runner.END}\nafter\n")
    runner.write_page(page, "new")
    assert page.read_text().split() == f"before {runner.BEGIN} new {runner.END} after".split()


def test_a_copy_of_a_graph_answers_as_the_original_does(tmp_path):
    with opened(tmp_path / "one") as call:
        load(call, (event("a", table) for table in range(1, 6)))
    multiply(tmp_path / "one", tmp_path / "three", 3, lambda name, copy: f"{copy}{name}")
    with opened(tmp_path / "three") as call:
        original, copy = (impact(call, name, "c1").affected for name in ("da.t0", "2da.t0"))
    assert len(original) == 5
    assert [f"2{one}" for one in original] == list(map(str, copy))
