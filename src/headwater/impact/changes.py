"""The differences between two schemas that can break a reader."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct

from headwater.model.fields import Field
from headwater.model.types import same_type

ChangeKind = Literal["removed", "renamed", "retyped", "made-nullable", "added"]
_Mark = tuple[str, str | int | None]
"""A parent, with an alias or a field number."""


class FieldChange(Struct, frozen=True):
    kind: ChangeKind
    field: str
    old: str | None = None
    new: str | None = None

    def __str__(self) -> str:
        return {
            "removed": f"{self.field} is removed",
            "renamed": f"{self.field} is renamed to {self.new}",
            "retyped": f"{self.field} changes from {self.old} to {self.new}",
            "made-nullable": f"{self.field} becomes nullable",
            "added": f"{self.field} is added",
        }[self.kind]


def changes_between(old: Sequence[Field], new: Sequence[Field], *, exact: bool = False) -> list[FieldChange]:
    """`exact` is for two versions in one format. Otherwise letter case and spellings of types may differ."""
    before, after = ({f.path if exact else f.path.lower(): f for f in fields} for fields in (old, new))
    added = {key: field for key, field in after.items() if key not in before}
    changes: list[FieldChange] = []
    reported: set[str] = set()
    marked, is_alone = _by_mark(added), len(before.keys() - after.keys()) == 1
    for key, field in before.items():
        if _parent(key) in reported:
            # Whoever reads a member is already listed under its parent.
            reported.add(key)
        elif key in after:
            changes += _changes_in_place(field, after[key], exact)
        else:
            reported.add(key)
            successor = _marked_successor(key, field, marked, added)
            if successor is None and is_alone:
                successor = _only_successor(key, before, after, added)
            if successor is None:
                changes.append(FieldChange("removed", field.path, field.type or None))
            else:
                changes.append(FieldChange("renamed", field.path, field.path, added.pop(successor).path))
    return changes + [
        FieldChange("added", field.path, new=field.type or None)
        for key, field in added.items()
        if not _parent(key) or _parent(key) in before
    ]


def _parent(path: str) -> str:
    return path.rpartition(".")[0]


def _changes_in_place(old: Field, new: Field, exact: bool) -> Iterator[FieldChange]:
    if not same_type(old.type, new.type, same_system=exact):
        yield FieldChange("retyped", old.path, old.type, new.type)
    if old.nullable is False and new.nullable:
        yield FieldChange("made-nullable", old.path, "not null", "nullable")


def _by_mark(added: dict[str, Field]) -> dict[_Mark, list[str]]:
    marked: dict[_Mark, list[str]] = defaultdict(list)
    for key, field in added.items():
        for mark in (*field.aliases, field.number):
            if mark is not None:
                marked[_parent(key), mark].append(key)
    return marked


def _marked_successor(
    key: str, old: Field, marked: dict[_Mark, list[str]], added: dict[str, Field]
) -> str | None:
    """By alias, or by field number."""
    found = (name for mark in (old.path, old.number) for name in marked.get((_parent(key), mark), ()))
    return next((name for name in found if name in added), None)


def _only_successor(
    key: str, before: dict[str, Field], after: dict[str, Field], added: dict[str, Field]
) -> str | None:
    """Of the one field that went: the one new field, if it has the same type and place."""
    old, siblings = before[key], [name for name in added if _parent(name) == _parent(key)]
    if len(siblings) == 1 and old.number is None:
        (name,) = siblings
        if list(before).index(key) == list(after).index(name) and same_type(old.type, added[name].type):
            return name
    return None
