"""`analyze`: each function of a project, with the fields that it reads and writes."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import Struct

from headwater.collectors.code import classes
from headwater.collectors.code.access import as_table, is_whole
from headwater.collectors.code.interpreter import Interpreter
from headwater.collectors.code.ledger import Reading
from headwater.collectors.code.project import SUFFIXES, Project
from headwater.collectors.code.run import GIVING_UP
from headwater.collectors.code.values import (
    UNKNOWN,
    Arguments,
    Computed,
    Consumer,
    Data,
    External,
    Function,
    Items,
    Module,
    Slots,
    Source,
    Table,
    Value,
    either,
    flattened,
    origins,
    text_of,
)
from headwater.model.errors import InvalidInput
from headwater.model.findings import Finding

TOP_LEVEL = "<module>"
_ALL_USED = "all of it is used"
_TOO_LONG = "it has too many paths to follow, or a call that cannot work"
_NOT_A_RECORD = re.compile(
    r"(\w*_)?(context|ctx|config|conf|cfg|settings|options|opts|conn|connection|cursor|db|session|spark|client"
    r"|producer|logger|log|cache|channel|ch|method|properties|redis|deserializer|builder|mapper|collector)",
    re.IGNORECASE,
)
_PLAIN_TYPE = re.compile(r"(int|float|bool|long|double|Int|Long|Double|Boolean)")


class Access(Struct):
    field: str
    file: str
    line: int


class Unresolved(Struct):
    within: str | None
    """The field inside which it happened; None where any field of the record may be read."""
    reason: str
    file: str
    line: int


class Input(Struct):
    """A parameter, or a topic or table that the function opens."""

    name: str
    datasets: list[str]
    group: str | None
    reads: list[Access]
    unresolved: list[Unresolved]
    passed_on: bool
    """The whole record is returned, so the caller may read more of it."""
    writes: dict[str, list[str]]
    """Each key of what is returned or sent, with the fields of this input that its value comes from."""


class FunctionReport(Struct):
    name: str
    reads: list[str]
    dynamic: bool
    file: str
    line: int
    inputs: list[Input]
    is_helper: bool = False
    """Another function calls it, and counts its reads."""


class Report(Struct):
    functions: list[FunctionReport]
    files: int
    findings: list[Finding]


@dataclass
class Followed:
    run: Interpreter
    parameters: list[Source] = field(default_factory=list)
    result: Value = UNKNOWN
    cut_short: bool = False

    def readings(self) -> dict[Source, Reading]:
        self.run.use([self.result])
        self.run.escape([one for one in _leaves(self.result) if isinstance(one, Computed)], _ALL_USED)
        return self.run.ledger.readings(self.parameters)

    def of_parameters(self) -> list[Input]:
        readings = self.readings()
        return [_input(readings[source], self) for source in self.parameters]


def analyze(paths: Iterable[Path], progress: Callable[[int, int], None] = lambda *_: None) -> Report:
    """`progress` is told how many files are done, and of how many."""
    project = Project()
    project.read(paths)
    if not project.modules and not project.findings:
        raise InvalidInput(f"There is nothing to analyze: no {', '.join(SUFFIXES)} file. Check the path.")
    reports: dict[object, FunctionReport] = {}
    called: set[object] = set()
    for done, module in enumerate(project.modules):
        progress(done, len(project.modules))
        for node, name, followed in _everything_in(project, module):
            report = _report(name, module, getattr(node, "lineno", 1), followed)
            if name != TOP_LEVEL or report.reads or report.dynamic:
                reports[node] = report
            if report.inputs:
                called |= followed.run.entered - {node}
    for node in called & reports.keys():
        reports[node].is_helper = True
    ordered = sorted(reports.values(), key=lambda report: (report.file, report.line))
    return Report(ordered, len(project.modules), project.findings)


def _everything_in(project: Project, module: Module) -> Iterator[tuple[object, str, Followed]]:
    scope, top = project.scope_of(module), project.top_level[module]
    yield module, TOP_LEVEL, Followed(top, cut_short=module in project.cut_short)
    lambdas = [
        Function(one.node, one.scope, name)
        for name, one in scope.names.items()
        if isinstance(one, Function) and one.name == "<lambda>"
    ]
    pending, seen = [*top.defined, *lambdas], set()
    for function in pending:
        if function.node not in seen and function.scope.module is module and "<" not in function.name:
            seen.add(function.node)
            followed = follow(project, function)
            pending += followed.run.defined
            yield function.node, function.name, followed


def follow(project: Project, function: Function, *, all_are_records: bool = False) -> Followed:
    """Calls the function with unknown records. What it changes in its module is taken back."""
    run = Interpreter(project, function.scope)
    followed = Followed(run)

    def call() -> None:
        names = _parameters(followed, function, all_are_records)
        if wrapper := function.scope.module.wrappers.get(function.node):
            run.apply(wrapper, *names.values())
        followed.result = run.enter(function, names)
        # Its result may name the values that are about to be taken back.
        followed.result = _frozen(run, followed.result)
        run.sent[:] = [_frozen(run, one) for one in run.sent]
        run.line = function.node.lineno
        _note_what_is_kept(run, names.get("self"))

    try:
        run.journal.undone(call)
    except GIVING_UP:
        followed.cut_short = True
    run.line = function.node.lineno
    return followed


def _frozen(run: Interpreter, value: Value) -> Value:
    def is_mapping(one: Value) -> bool:
        return isinstance(one, Table) or (isinstance(one, Data) and bool(run.assigned.get(one)))

    return either(as_table(run, one) if is_mapping(one) else one for one in flattened([value]))


def _note_what_is_kept(run: Interpreter, receiver: Value | None) -> None:
    """A record that is left in an object or a global may be read by anything later."""
    module = run.scope.module
    names = run.modules.scope_of(module).names
    kept = [names.get(name, UNKNOWN) for name in (*module.containers, *run.journal.stored_in(names))]
    kept += receiver.own.values() if isinstance(receiver, Table) else []
    kept += (Items([one for one in own.values() if is_whole(one)]) for own in run.assigned.values())
    held = origins(one for one in kept if isinstance(one, Items | Table))
    parameters = [data for data in held if data.source.kind == "parameter"]
    run.escape(parameters, "it is stored for later")


def _parameters(followed: Followed, function: Function, all_are_records: bool) -> Slots:
    run, spec, owner = followed.run, function.node.args, function.scope.owner
    parameters = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]
    names: Slots = {}
    member = owner.member(function.name.rpartition(".")[2]) if owner else None
    role = member.role if isinstance(member, Function) else ""
    if owner and parameters and role != "staticmethod":
        made: Value = owner if role == "classmethod" else Table(of_class=owner)
        if made is not owner and not function.name.endswith("__init__") and owner.member("__init__"):
            made = classes.instance(run, owner, Arguments([]))
        names[parameters.pop(0).arg] = made
    defaults = run.defaults(function)
    # A lone `session` or `log` is more likely a record than a client.
    is_alone = len(parameters) == 1 and not re.search("spark|builder", parameters[0].arg, re.IGNORECASE)
    for parameter in parameters:
        name, annotation = parameter.arg, ast.unparse(parameter.annotation) if parameter.annotation else ""
        default = defaults.get(name) if parameter is not parameters[0] else None
        if not all_are_records:
            if "consumer" in name.lower() or re.match(r"\W*(Kafka)?Consumer\b", annotation):
                names[name] = Consumer(Source(name, "consumer"))
            elif default and getattr(default, "value", True) is not None:
                names[name] = default
            elif _PLAIN_TYPE.fullmatch(annotation):
                names[name] = Computed(selects_rows=True)
            elif _NOT_A_RECORD.fullmatch(name) and not is_alone:
                names[name] = External(name)
        if name not in names:
            source = Source(
                name, "parameter", model=classes.class_named(function.scope, parameter.annotation)
            )
            source.type_name = annotation
            followed.parameters.append(source)
            names[name] = Data(source)
    for rest in filter(None, (spec.vararg, spec.kwarg)):
        followed.parameters.append(source := Source(rest.arg, "parameter"))
        names[rest.arg] = Data(source)
    settings = function.scope.module.listeners.get(function.node, {})
    for source in followed.parameters[:1]:
        topics = flattened([settings.get("topics"), settings.get("topic")])
        source.datasets = list(filter(None, map(text_of, topics)))
        source.group = text_of(settings.get("groupId") or settings.get("group_id"))
    return names


def _leaves(value: Value) -> list[Value]:
    found = list(flattened([value]))
    return [*found, *flattened(v for one in found if isinstance(one, Table) for v in one.own.values())]


def _report(name: str, module: Module, line: int, followed: Followed) -> FunctionReport:
    readings = [reading for reading in followed.readings().values() if reading.is_record]
    inputs = [_input(reading, followed) for reading in readings]
    if followed.cut_short:
        inputs = inputs or [Input(name, [], None, [], [], False, {})]
        for one in inputs:
            one.unresolved.append(Unresolved(None, _TOO_LONG, module.file, line))
    inputs = [one for one in inputs if one.reads or one.unresolved or one.passed_on]
    reads = sorted({access.field for one in inputs for access in one.reads})
    return FunctionReport(name, reads, any(one.unresolved for one in inputs), module.file, line, inputs)


def _input(reading: Reading, followed: Followed) -> Input:
    source, ledger = reading.source, followed.run.ledger
    writes: dict[str, set[str]] = {}
    for table in flattened([followed.result, *followed.run.sent]):
        for key, value in table.own.items() if isinstance(table, Table) else ():
            if isinstance(key, str):
                paths = (ledger.path_of(data) for data in origins([value]) if data.source is source)
                writes.setdefault(key, set()).update(filter(None, paths))
    returned = (data for data in origins([followed.result]) if data.source is source and is_whole(data))
    # That follows from any other doubt about the record, so it is told only when there is none.
    specific = [one for one in reading.unresolved if one[1] != _ALL_USED]
    doubts = specific if any(not within for within, *_ in specific) else reading.unresolved
    return Input(
        source.name,
        source.datasets,
        source.group,
        [Access(path, *place) for path, place in reading.fields.items()],
        [Unresolved(within or None, reason, *place) for within, reason, place in doubts],
        any(ledger.path_of(data) == "" for data in returned),
        {key: sorted(paths) for key, paths in writes.items()},
    )
