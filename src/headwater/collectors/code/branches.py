"""Assignments that can be taken back, so that both sides of a branch start from the same state."""

from collections.abc import Callable, Iterable

from headwater.collectors.code.values import ABSENT, Slots, Value, either

Changes = dict[tuple[int, object], tuple[Slots, Value]]
Branch = Callable[[], object]
"""It answers true if it leaves the function."""


class Journal:
    def __init__(self) -> None:
        self._open: list[Changes] = []

    def store(self, slots: Slots, key: object, value: Value) -> None:
        if self._open:
            self._open[-1].setdefault((id(slots), key), (slots, slots.get(key, ABSENT)))
        slots[key] = value

    def stored_in(self, slots: Slots) -> list[object]:
        """The keys that the open branches have assigned to."""
        return [key for changes in self._open for owner, key in changes if owner == id(slots)]

    def undone(self, branch: Branch) -> tuple[Changes, bool]:
        """Runs it, takes its assignments back, and gives them, with whether it left the function."""
        before: Changes = {}
        self._open.append(before)
        try:
            left = branch() is True
        finally:
            self._open.pop()
            after = {place: (slots, slots[place[1]]) for place, (slots, _) in before.items()}
            for (_, key), (slots, old) in before.items():
                if old is ABSENT:
                    del slots[key]
                else:
                    slots[key] = old
        return after, left

    def one_of(self, branches: Iterable[Branch], local: Slots) -> bool:
        """Afterwards a name holds what any branch left in it. True if every branch leaves the function."""
        outcomes = [self.undone(branch) for branch in branches]
        changed = {place: slots for changes, _ in outcomes for place, (slots, _) in changes.items()}
        for place, slots in changed.items():
            old = slots.get(place[1], ABSENT)
            reaching = [changes for changes, left in outcomes if not (left and slots is local)]
            values = [changes[place][1] if place in changes else old for changes in reaching]
            if any(value is not ABSENT for value in values):
                self.store(slots, place[1], either(values))
        return all(left for _, left in outcomes)

    def maybe(self, branch: Branch, local: Slots) -> None:
        self.one_of([branch, lambda: False], local)
