"""`check` as a whole process: one contract beside `datacontract breaking`, and a folder of many."""

import compileall
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import headwater
from benchmarks.common import HEADWATER, require, sampled, scaled, scratch_folder, whole_process
from benchmarks.figures import Figure, Target
from benchmarks.runner import alone
from tests.support.contracts import write_contract
from tests.support.tools import python_tool

ISOLATED = True
PEER = "datacontract-cli==1.2.8"
CONTRACTS = 1000
ROUNDS = 5
KINDS = ("string", "number", "integer", "timestamp", "string?", "boolean")


def write(file: Path, number: int, *, broken: bool) -> None:
    """Twelve fields of its own and two consumers. The broken one drops a field that one of them reads."""
    fields = {f"field_{number}_{index}": KINDS[index % len(KINDS)] for index in range(12)}
    first, *_, last = fields
    consumers = [{"name": f"reader-{number}-{n}", "fields": [name]} for n, name in enumerate((first, last))]
    if broken:
        del fields[first], consumers[0]
    terms = {"consumers": consumers, "compatibility": "FULL", "sla": {"retention": "90d", "latency": "5s"}}
    write_contract(
        file, f"bench.entity_{number}.created", "1.1.0" if broken else "1.0.0", fields=fields, **terms
    )


def propose(folder: Path, count: int, *, applied: bool) -> None:
    """Commits the first versions, then breaks every one."""
    files = [folder / "contracts" / f"{number}.odcs.yaml" for number in range(count)]
    for number, file in enumerate(files):
        write(file, number, broken=False)
    git = ("git", "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")
    for arguments in ("init", "add contracts", "commit -m First"):
        whole_process(*git, *arguments.split(), folder=folder)
    if applied:
        whole_process(*HEADWATER, "apply", "contracts", "--yes", folder=folder)
    for number, file in enumerate(files):
        write(file, number, broken=True)


def check(folder: Path, count: int, *options: str) -> float:
    used = whole_process(
        *HEADWATER, "check", "contracts", "--format", "json", *options, folder=folder, code=1
    )
    require(len(json.loads(used.printed)["affected"]) == count, "check did not name each broken consumer")
    return used.seconds


def prepare(scale: float) -> None:
    python_tool(PEER)
    # pip compiles what it installs, the peer included. A checkout may have no bytecode yet.
    compileall.compile_dir(Path(headwater.__file__).parent, quiet=1)


def run(scale: float) -> Iterator[Figure]:
    ways = {"against git": ("--against", "HEAD"), "against a store": ()}
    if scale > 1:
        del ways["against a store"]
    with scratch_folder() as folder:
        propose(folder, 1, applied=True)
        write(folder / "old.odcs.yaml", 0, broken=False)
        peer = (python_tool(PEER) / "datacontract", "breaking", "--no-inline-references")

        def one_round() -> list[float]:
            theirs = whole_process(*peer, "old.odcs.yaml", "contracts/0.odcs.yaml", folder=folder, code=1)
            return [theirs.seconds, *(check(folder, 1, *options) for options in ways.values())]

        # The first round warms the caches.
        _, *rounds = (one_round() for _ in range(1 + (sampled(ROUNDS, scale) if scale <= 1 else 1)))
    theirs, *ours = map(statistics.median, zip(*rounds, strict=True))
    for way, seconds in zip(ways, ours, strict=True) if scale <= 1 else ():
        half = (Target("under", 0.5, of_ratio=True),)
        yield Figure(f"one, {way}", "1 contract", seconds, "s", ("datacontract", theirs), half)
    count = scaled(CONTRACTS, scale)
    baseline, targets = (
        ("datacontract, once for each", theirs * count),
        (Target("under", 10 * max(scale, 1)),),
    )
    with scratch_folder() as folder:
        propose(folder, count, applied=len(ways) > 1)
        for way, options in ways.items():
            seconds = check(folder, count, *options)
            yield Figure(f"all changed, {way}", f"{count:,} contracts", seconds, "s", baseline, targets)


if __name__ == "__main__":
    alone(__file__)
