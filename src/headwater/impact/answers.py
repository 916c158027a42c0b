"""What an impact question is answered with. A check without a store uses these, so they import none."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from headwater.model.edges import Kind
from headwater.model.findings import Finding
from headwater.model.names import NodeType

Certainty = Literal["certain", "possible"]

_NAMED_IN_A_MESSAGE = 12


class Affected(Struct, gc=False):
    namespace: str
    name: str
    field: str | None
    type: NodeType
    certainty: Certainty
    distance: int
    kind: Kind
    subtype: str | None
    job: str
    """The job of the last step."""
    parent: int | None
    """The index of the step before, in the same list."""
    path: list[str]
    owners: list[str]

    def __str__(self) -> str:
        return self.path[-1]


class Prediction(Struct, gc=False):
    """A model's estimate, never a fact."""

    namespace: str
    name: str
    type: NodeType
    probability: float
    """That it breaks if the field at the start of the path goes."""
    job: str
    """Where on the path the break most likely begins."""
    path: list[str]


class Forecast(Struct):
    model: str
    predictions: list[Prediction]
    """The likeliest first. What exact lineage reaches is not among them."""
    skipped: str | None = None
    """Why nothing could be predicted."""


@dataclass
class Assessment:
    findings: list[Finding] = field(default_factory=list)
    affected: list[Affected] = field(default_factory=list)
    """One tree for each change; `path[0]` is the changed field."""
    complete: bool = True

    def add(self, other: "Assessment") -> None:
        offset = len(self.affected)
        self.findings += other.findings
        self.affected += (
            a if a.parent is None else replace(a, parent=a.parent + offset) for a in other.affected
        )
        self.complete &= other.complete


def some(items: Sequence[str], separator: str = ", ") -> str:
    rest = len(items) - _NAMED_IN_A_MESSAGE
    return separator.join(items[:_NAMED_IN_A_MESSAGE]) + (f" and {rest} more" if rest > 0 else "")
