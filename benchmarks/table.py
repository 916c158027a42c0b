"""Results as one Markdown table."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.figures import FLAT, Figure, Result, Target

MISSED, FAILED = "**no**", "**failed**"


class Row(NamedTuple):
    benchmark: str
    size: str
    headwater: str
    baseline: str = ""
    ratio: str = ""
    target: str = ""
    met: str = ""


def rows_of(results: Sequence[Result]) -> Iterator[Row]:
    """A benchmark's results follow one another, the smallest first. Each figure's sizes end up together."""
    for name, group in groupby(results, attrgetter("name")):
        own = list(group)
        sizes: dict[str, list[Figure]] = {}
        for figure in (figure for result in own for figure in result.figures):
            sizes.setdefault(figure.what, []).append(figure)
        for smallest, *larger in sizes.values():
            yield _row(name, smallest)
            for figure in larger:
                flat = {"baseline": ("smallest size", smallest.value), "targets": (*figure.targets, FLAT)}
                yield _row(name, replace(figure, **flat) if figure.flat else figure)
        for result in own:
            if result.problem:
                yield Row(f"`{name}`", f"scale {result.scale:g}", result.problem, met=FAILED)


def markdown(results: Sequence[Result]) -> str:
    lines = [[name.capitalize() for name in Row._fields], ["---"] * len(Row._fields), *rows_of(results)]
    cells = ((" ".join(cell.split()).replace("|", r"\|") for cell in line) for line in lines)
    table = "\n".join(f"| {' | '.join(line)} |" for line in cells)
    machines = "; ".join(sorted({result.machine for result in results if result.machine}))
    minutes = sum(result.seconds for result in results) / 60
    return f"{table}\n\n{machines}. It took {minutes:.0f} min." if machines else table


def _row(name: str, figure: Figure) -> Row:
    label, theirs = figure.baseline or ("", 0)
    ratio = figure.value / theirs if theirs else float("nan")
    met = all(target.is_met_by(ratio if target.of_ratio else figure.value) for target in figure.targets)
    return Row(
        f"`{name}`: {figure.what}",
        figure.size,
        _amount(figure.value, figure.unit),
        f"{label}: {_amount(theirs, figure.unit)}" if label else "",
        _number(ratio) if theirs else "",
        ", ".join(_stated(target, figure.unit) for target in figure.targets),
        ("yes" if met else MISSED) if figure.targets else "",
    )


def _stated(target: Target, unit: str) -> str:
    return (
        f"{'ratio ' * target.of_ratio}{target.side} {target.limit:,g}{_suffix(unit) * (not target.of_ratio)}"
    )


def _amount(value: float, unit: str) -> str:
    return _number(value) + _suffix(unit)


def _suffix(unit: str) -> str:
    return unit if unit[0] in "/%" else f" {unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
