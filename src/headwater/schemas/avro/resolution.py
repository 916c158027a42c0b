"""Schema resolution: whether a reader's type can read a writer's."""

from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass, field

from msgspec.structs import replace

from headwater.model.findings import Finding
from headwater.schemas.avro.nodes import NAMED_KINDS, NO_DEFAULT, PRIMITIVES, Type
from headwater.schemas.avro.wording import PROMOTIONS, Wording
from headwater.schemas.flatten import MAX_PATH_LENGTH, join

MAX_STEPS = 1_000_000
"""Only many types with one short name get near this, since each must be tried against each."""


@dataclass(eq=False, slots=True)
class _Outcome:
    """Of one pair of types. It holds no path, so that it serves each place where the pair meets."""

    readable: bool = True
    findings: list[Finding] = field(default_factory=list)
    parts: list[tuple[str, "_Outcome"]] = field(default_factory=list)

    def note(self, finding: Finding | None, step: str = "") -> None:
        if finding:
            self.findings.append(replace(finding, field=step))
            self.readable &= finding.severity != "error"

    def include(self, part: "_Outcome", step: str = "") -> None:
        self.parts.append((step, part))
        self.readable &= part.readable


# A comparison yields each pair that it depends on and is sent the outcome, so cycles of
# named types cannot exhaust Python's stack.
_Comparison = Generator[tuple[Type, Type], _Outcome, None]


def problems_reading(reader: Type, writer: Type, *, reader_is_new: bool) -> list[Finding]:
    """A fault in a type that is used in several places is reported at the first of them."""
    findings = []
    pending = [("", _Resolver(Wording(reader_is_new)).resolve(reader, writer))]
    seen = set()
    while pending:
        path, outcome = pending.pop()
        if outcome not in seen:
            seen.add(outcome)
            findings += [_placed(found, join(path, found.field or "")) for found in outcome.findings]
            pending += [(join(path, step)[:MAX_PATH_LENGTH], part) for step, part in reversed(outcome.parts)]
    return findings


def _placed(finding: Finding, path: str) -> Finding:
    subject = f"Field {path}" if path else "The schema"
    return replace(finding, field=path or None, message=f"{subject} {finding.message}")


class _Resolver:
    def __init__(self, wording: Wording) -> None:
        self._say = wording
        self._steps = 0
        self._branches_by_name: dict[Type, defaultdict[str, list[Type]]] = {}

    def resolve(self, reader: Type, writer: Type) -> _Outcome:
        root = _Outcome()
        finished: dict[tuple[Type, Type], _Outcome] = {}
        started = {(reader, writer)}
        stack = [((reader, writer), root, self._compare(reader, writer, root))]
        answer: _Outcome | None = None
        while stack:
            if self._steps > MAX_STEPS:
                return _Outcome(False, [self._say.too_intricate()])
            pair, outcome, comparison = stack[-1]
            try:
                needed = next(comparison) if answer is None else comparison.send(answer)
            except StopIteration:
                answer = finished[pair] = outcome
                stack.pop()
                continue
            if needed in started:
                # A pair met inside itself is readable unless something else in it is not.
                answer = finished.get(needed) or _Outcome()
            else:
                started.add(needed)
                answer, inner = None, _Outcome()
                stack.append((needed, inner, self._compare(*needed, inner)))
        return root

    def _compare(self, reader: Type, writer: Type, outcome: _Outcome) -> _Comparison:
        if "union" in (reader.kind, writer.kind):
            yield from self._compare_branches(reader, writer, outcome)
        elif reader.kind != writer.kind and reader.kind not in PROMOTIONS.get(writer.kind, ()):
            outcome.note(self._say.type_changed(reader, writer, [writer]))
        elif reader.kind in PRIMITIVES:
            outcome.note(self._say.meaning_changed(reader, writer))
        elif reader.kind in NAMED_KINDS:
            yield from self._compare_named(reader, writer, outcome)
        else:
            step = "value" if reader.kind == "map" else ""
            outcome.include((yield reader.children[0], writer.children[0]), step)

    def _compare_branches(self, reader: Type, writer: Type, outcome: _Outcome) -> _Comparison:
        unread = []
        for written in writer.branches:
            if self._steps > MAX_STEPS:
                break
            attempts = []
            for candidate in self._candidates(reader, written):
                self._steps += 4  # an attempt costs several times what a field does
                attempts.append((yield candidate, written))
                if attempts[-1].readable:
                    break
            if attempts:
                outcome.include(attempts[-1] if attempts[-1].readable else attempts[0])
            else:
                unread.append(written)
        if unread:
            outcome.note(self._say.type_changed(reader, writer, unread))

    def _candidates(self, reader: Type, written: Type) -> list[Type]:
        """The reader's branches that might read this one, the closest first."""
        if reader not in self._branches_by_name:
            index = self._branches_by_name[reader] = defaultdict(list)
            for branch in reader.branches:
                for name in (branch.name, *branch.aliases):
                    index[f"{branch.kind} {name}"].append(branch)
        index = self._branches_by_name[reader]
        kinds = (written.kind, *PROMOTIONS.get(written.kind, ()))
        names = dict.fromkeys((written.name, written.full_name))
        found = [branch for kind in kinds for name in names for branch in index[f"{kind} {name}"]]
        self._steps += len(found)
        return sorted(found, key=lambda branch: branch.full_name != written.full_name)

    def _compare_named(self, reader: Type, writer: Type, outcome: _Outcome) -> _Comparison:
        self._steps += len(reader.fields) + len(writer.fields) + len(reader.symbols) + len(writer.symbols)
        if reader.name != writer.name and writer.full_name not in reader.aliases:
            outcome.note(self._say.name_changed(reader, writer))
        if reader.kind == "record":
            yield from self._compare_fields(reader, writer, outcome)
        elif reader.kind == "enum":
            known = set(reader.symbols)
            if unknown := [symbol for symbol in writer.symbols if symbol not in known]:
                outcome.note(self._say.symbols_unknown(reader, writer, unknown))
        elif reader.size != writer.size:
            outcome.note(self._say.size_changed(reader, writer))
        else:
            outcome.note(self._say.meaning_changed(reader, writer))

    def _compare_fields(self, reader: Type, writer: Type, outcome: _Outcome) -> _Comparison:
        written = {each.name: each for each in writer.fields}
        for wanted in reader.fields:
            matches = [written[name] for name in (wanted.name, *wanted.aliases) if name in written]
            if len(matches) > 1:
                outcome.note(self._say.ambiguous_alias(wanted, matches), wanted.name)
            elif matches and not _is_unchanged(wanted.type, matches[0].type):
                outcome.include((yield wanted.type, matches[0].type), wanted.name)
            elif not matches and wanted.default is NO_DEFAULT:
                outcome.note(self._say.default_missing(wanted), wanted.name)


def _is_unchanged(reader: Type, writer: Type) -> bool:
    """A short cut for most fields of most versions. Named types always take the long way."""
    return (
        reader.kind == writer.kind
        and not reader.full_name
        and reader.properties == writer.properties
        and len(reader.children) == len(writer.children)
        and all(map(_is_unchanged, reader.children, writer.children))
    )
