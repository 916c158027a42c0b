"""The runs without which the fold gives the same graph, on both clocks."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from headwater.lineage.fold.claims import Claim, claims_of
from headwater.lineage.fold.timeline import LAPSE_AFTER
from headwater.lineage.pruning.heartbeats import KEPT_EVERY, Thinned


class Changes(NamedTuple):
    """When the stored graph changed around one subject."""

    valid: set[int]
    recorded: set[int]


@dataclass(eq=False)
class Run:
    events: Thinned

    def __post_init__(self) -> None:
        entries = self.events.entries
        stated = claims_of([entry.event for entry in entries])
        self.claims = [claim for claim in stated if isinstance(claim, Claim)]
        self.times = {entry.event.at for entry in entries}
        self.first_known_at = min(entry.recorded_at for entry in entries)
        self.is_needed = len(self.claims) < len(stated)


def repeated_runs(given: Sequence[Thinned], changes: Changes, horizon: int, last_seq: int) -> list[Run]:
    runs = [Run(one) for one in given]
    for needed in (_that_changed_a_slot(runs), _that_left_a_mark(runs, changes), _landmarks(runs, last_seq)):
        for run in needed:
            run.is_needed = True
    following, is_very_late = _following(runs), _Lateness(runs)
    kept_at: dict[object, int] = {}

    def is_bridged(run: Run, claim: Claim) -> bool:
        """Whether the same claim is kept shortly before, and made again shortly after."""
        if claim not in following or _kind(claim) not in kept_at:
            return False
        at, by = following[claim]
        # Or else the output would have lapsed until the next claim arrived.
        came_in_time = by.events.known_at <= run.first_known_at or not is_very_late(at, by.events.known_at)
        return came_in_time and at - kept_at[_kind(claim)] <= KEPT_EVERY

    repeated = []
    for run in runs:
        if not run.is_needed and max(run.times) < horizon and all(is_bridged(run, c) for c in run.claims):
            repeated.append(run)
        else:
            kept_at |= {_kind(claim): claim.at for claim in run.claims}
    return repeated


def _kind(claim: Claim) -> object:
    return claim.slot_id, claim.content.digest, claim.replaces


def _in_fold_order(runs: Sequence[Run]) -> list[tuple[Claim, Run]]:
    claims = ((claim, run) for run in runs for claim in run.claims)
    return sorted(claims, key=lambda pair: (pair[0].at, pair[0].replaces, pair[0].content.digest))


def _that_changed_a_slot(runs: Sequence[Run]) -> Iterator[Run]:
    """Also those that arrived before the run that they repeat, as they were the change for a while."""
    settled: dict[int, str] = {}
    standing: dict[int, dict[str, int]] = defaultdict(dict)
    for claim, run in _in_fold_order(runs):
        content, known = claim.content.digest, standing[claim.slot_id]
        if claim.replaces and (settled.get(claim.slot_id) != content or len(known) > 1):
            settled[claim.slot_id] = content
            known.clear()
        if content not in known or known[content] > run.first_known_at:
            known[content] = min(known.get(content, run.events.known_at), run.events.known_at)
            yield run


def _that_left_a_mark(runs: Sequence[Run], changes: Changes) -> Iterator[Run]:
    """A repeat can still change the graph: it brings back a dropped table, or lets another output lapse."""
    completions: dict[int, tuple[int, Run]] = {}
    for run in runs:
        if any(at in changes.valid or at + LAPSE_AFTER in changes.valid for at in run.times):
            yield run
        if completed := [claim.at for claim in run.claims if claim.replaces]:
            for batch in changes.recorded.intersection(entry.recorded_at for entry in run.events.entries):
                if batch not in completions or completions[batch][0] < max(completed):
                    completions[batch] = max(completed), run
    yield from (run for _, run in completions.values())


def _landmarks(runs: Sequence[Run], last_seq: int) -> Iterator[Run]:
    """Each deployment, the latest word on owners and tags, and the log's last row, which followers know."""
    code = None
    described: dict[object, tuple[int, Run]] = {}
    for run in runs:
        events = [entry.event for entry in run.events.entries]
        if code != (code := {(event.details.version, event.details.commit) for event in events}):
            yield run
        if last_seq in run.events.heartbeats or any(entry.seq == last_seq for entry in run.events.entries):
            yield run
        for event in events:
            if event.descriptions not in described or described[event.descriptions][0] <= event.at:
                described[event.descriptions] = event.at, run
    yield from (run for _, run in described.values())


def _following(runs: Sequence[Run]) -> dict[Claim, tuple[int, Run]]:
    """For each claim, when the same is next claimed, and by which run."""
    latest: dict[object, Claim] = {}
    following = {}
    for claim, run in _in_fold_order(runs):
        if earlier := latest.get(_kind(claim)):
            following[earlier] = claim.at, run
        latest[_kind(claim)] = claim
    return following


class _Lateness:
    def __init__(self, runs: Sequence[Run]) -> None:
        arrivals = sorted((entry.recorded_at, entry.event.at) for run in runs for entry in run.events.entries)
        self._recorded = [recorded_at for recorded_at, _ in arrivals]
        self._newest = list(accumulate((at for _, at in arrivals), max))

    def __call__(self, at: int, recorded_at: int) -> bool:
        earlier = bisect_left(self._recorded, recorded_at)
        return earlier > 0 and self._newest[earlier - 1] > at + LAPSE_AFTER - KEPT_EVERY
