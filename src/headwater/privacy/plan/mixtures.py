"""Customer 7 and supplier 7 in one column are not the same person."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from headwater.privacy.plan.holders import Holder, Holders
from headwater.privacy.plan.model import Doubt
from headwater.signatures.identifiers import CHECKED_KINDS


def doubt_mixtures(holders: Holders) -> None:
    mixed = deque(
        one for own in holders.of.values() for holder in own.values() for one in _mixed(holders, holder)
    )
    while mixed:
        holder = mixed.popleft()
        own = holders.of[holder.dataset]
        there = own.get(holder.field.lower())
        if there and not there.is_declared and not holder.doubts <= there.doubts:
            own[holder.field.lower()] = replace(there, doubts=there.doubts | holder.doubts)
            mixed.extend((*holders.copies(holder), *holders.originals(holder)))
    for dataset, own in holders.of.items():
        for path, holder in list(own.items()):
            for doubt in (doubt for doubt in holder.doubts if doubt.id in holders.rejected):
                holders.refused[dataset] = doubt.id
                holders.met.add(doubt.id)
                own.pop(path, None)


def _mixed(holders: Holders, holder: Holder) -> Iterator[Holder]:
    arriving = {
        (f.source, path) for f in holders.flows.into(holder.dataset) if (path := f.fetched(holder.field))
    }
    if holder.kind in CHECKED_KINDS or holder.is_declared or len(arriving) < 2:
        return
    for source, path in sorted(arriving):
        other = holders.of.get(source, {}).get(path.lower())
        # A source that is known only by being this column's source vouches for nothing.
        if other is None or other.kind != holder.kind or (holder.is_anchor and other.is_traced_back):
            question = f"{holder.label} is also fed by {source.name}:{path}. Is that the same key?"
            yield replace(holder, doubts=holder.doubts | {Doubt(holder.label, question)})
