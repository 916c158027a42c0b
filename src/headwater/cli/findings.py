"""Findings as text, GitHub annotations, JUnit or Markdown."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Annotated, Literal, get_args
from xml.etree import ElementTree

import typer

from headwater.cli.output import Style, print_json, printable, say
from headwater.model.findings import Finding, Severity, has_errors
from headwater.model.text import shortened

ReportFormat = Literal["text", "json", "github", "junit", "markdown"]
ReportOption = Annotated[
    ReportFormat, typer.Option("--format", case_sensitive=False, help="How to print the findings.")
]
StrictOption = Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")]

_COLOURS: dict[str, Style] = {"error": "red", "warning": "yellow", "info": "dim"}
# GitHub refuses a comment of over 65,536 characters. A report has a table and up to two lists.
_TABLE_BYTES, _LIST_BYTES, _CELL_CHARACTERS = 32_000, 10_000, 1000


def print_report(style: ReportFormat, findings: Sequence[Finding], whole: object) -> None:
    """`whole` is the JSON form, which holds the findings among other things."""
    if style == "json":
        print_json(whole)
    elif style == "junit":
        print(as_junit(findings))
    elif style == "markdown":
        say(as_markdown(findings))
    elif style == "github":
        for finding in findings:
            say(as_annotation(finding))
    else:
        for finding in findings:
            print_finding(finding)


def exit_for(findings: Sequence[Finding], *, strict: bool = False) -> typer.Exit:
    return typer.Exit(1 if has_errors(findings, strict=strict) else 0)


def print_finding(finding: Finding) -> None:
    place = f"{finding.place}: " if finding.place else ""
    severity = (finding.severity, _COLOURS[finding.severity])
    say(place, severity, f": {finding.message} ", (f"[{finding.rule}]", "dim"))
    if finding.fix:
        say(f"  {finding.fix}")


def _sentence(finding: Finding) -> str:
    return f"{finding.message} {finding.fix or ''}".strip()


def as_annotation(finding: Finding) -> str:
    def escaped(text: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", str(text))

    given = {"file": finding.file, "line": finding.line, "col": finding.column, "title": finding.rule}
    properties = ",".join(f"{key}={escaped(value, ':,')}" for key, value in given.items() if value)
    level = "notice" if finding.severity == "info" else finding.severity
    return f"::{level} {properties}::{escaped(_sentence(finding), '')}"


def as_junit(findings: Sequence[Finding]) -> str:
    failures = sum(finding.severity == "error" for finding in findings)
    suite = ElementTree.Element(
        "testsuite", name="headwater", tests=str(len(findings) or 1), failures=str(failures)
    )
    for finding in findings:
        name = printable(f"{finding.rule} {finding.field or ''}".strip())
        case = ElementTree.SubElement(suite, "testcase", name=name, classname=printable(finding.place))
        text = printable(_sentence(finding))
        if finding.severity == "error":
            ElementTree.SubElement(case, "failure", message=text, type=finding.rule).text = text
        else:
            ElementTree.SubElement(case, "system-out").text = text
    if not findings:
        ElementTree.SubElement(suite, "testcase", name="no findings", classname="headwater")
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode")


def markdown_text(text: str) -> str:
    """Entities also keep an @name from notifying anybody."""
    plain = re.sub(
        r"[&<>@]", lambda match: f"&#{ord(match[0])};", shortened(" ".join(text.split()), _CELL_CHARACTERS)
    )
    return re.sub(r"[\\`*_\[\]|~!$]", r"\\\g<0>", plain)


def as_markdown(findings: Sequence[Finding]) -> str:
    if not findings:
        return "No findings."
    gravest_first = sorted(findings, key=lambda finding: get_args(Severity).index(finding.severity))
    cells = ((f.severity, f.place, f.rule, f.message, f.fix or "") for f in gravest_first)
    rows = [f"| {' | '.join(map(markdown_text, row))} |" for row in cells]
    heading = "| Severity | Place | Rule | Finding | Next move |\n|---|---|---|---|---|\n"
    return heading + _as_many_as_fit(rows, _TABLE_BYTES)


def markdown_list(texts: Iterable[str]) -> str:
    return _as_many_as_fit([f"- {markdown_text(text)}" for text in texts], _LIST_BYTES) + "\n"


def _as_many_as_fit(lines: Sequence[str], room: int) -> str:
    ends = accumulate(len(line.encode(errors="replace")) + 1 for line in lines)
    fitting = sum(end <= room for end in ends)
    rest = [f"\nAnd {len(lines) - fitting:,} more, in `--format json`."] if fitting < len(lines) else []
    return "\n".join([*lines[:fitting], *rest])
