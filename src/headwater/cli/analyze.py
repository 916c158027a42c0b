"""`analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from headwater.cli.findings import ReportOption, StrictOption, exit_for, print_report
from headwater.cli.options import BusOption
from headwater.cli.output import remark, say, show_progress
from headwater.collectors.code import analysis
from headwater.collectors.code.analysis import FunctionReport, Report
from headwater.model.errors import InvalidInput, NotFound, did_you_mean
from headwater.model.findings import Finding
from headwater.model.text import counted
from headwater.model.time import format_instant, now


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Files or folders.")],
    function: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this function. May be repeated.")
    ] = None,
    record: Annotated[bool, typer.Option("--record", help="Add the reads to the graph.")] = False,
    reads: Annotated[
        str | None, typer.Option(metavar="DATASET", help="What is read, where the code does not name it.")
    ] = None,
    writes: Annotated[
        str | None, typer.Option(metavar="DATASET", help="Where the returned or sent records go.")
    ] = None,
    job: Annotated[
        str | None, typer.Option(metavar="NAME", help="The consumer group or job, if the code names none.")
    ] = None,
    bus: BusOption = False,
    strict: StrictOption = False,
    format: ReportOption = "text",
) -> None:
    """Find the fields that Python, Java or Scala code reads, without running it."""
    if (reads or writes or job) and not record:
        raise InvalidInput("--reads, --writes and --job say how to add edges to the graph. Add --record.")
    report = analysis.analyze(paths, lambda done, total: show_progress(f"{done:,} of {total:,} files"))
    if function:
        report.functions = [one for name in function for one in _called(name, report)]
    entry_points = [one for one in report.functions if function or not one.is_helper]
    is_whole = not report.findings
    report.findings += dict.fromkeys(finding for one in entry_points for finding in _doubts(one))
    if format == "text":
        _print(report)
    if record and is_whole:
        _record(report, entry_points, reads, writes, job, bus)
    elif record:
        remark(
            "Nothing was recorded: a file that cannot be read may hold reads that would seem to have ended."
        )
    print_report(format, report.findings, report)
    raise exit_for(report.findings, strict=strict)


def _called(name: str, report: Report) -> list[FunctionReport]:
    if found := [one for one in report.functions if f".{one.name}".endswith(f".{name}")]:
        return found
    nearest = did_you_mean(name, (one.name for one in report.functions))
    raise NotFound(f"No function is called {name}.{nearest or ' Leave --function out to list them.'}")


def _doubts(function: FunctionReport) -> list[Finding]:
    return [
        Finding(
            "read-unresolved",
            "info" if doubt.within else "warning",
            f"Any field of {doubt.within or one.name} may be read: {doubt.reason}.",
            doubt.file,
            doubt.line,
        )
        for one in function.inputs
        for doubt in one.unresolved
    ]


def _print(report: Report) -> None:
    shown = [one for one in report.functions if one.reads or one.dynamic]
    for one in shown:
        say((one.name, "bold"), (f"  {one.file}:{one.line}", "dim"), ("  dynamic" * one.dynamic, "yellow"))
        if one.reads:
            say(f"  {', '.join(one.reads)}")
    functions, dynamic = counted(len(report.functions), "function"), sum(one.dynamic for one in shown)
    say(f"{functions} in {counted(report.files, 'file')}: {len(shown)} reading fields, {dynamic} dynamic.")


def _record(
    report: Report,
    functions: list[FunctionReport],
    reads: str | None,
    writes: str | None,
    job: str | None,
    bus: bool,
) -> None:
    from headwater.cli.session import collecting
    from headwater.collectors.code.statements import Binding, Dataset
    from headwater.lineage import datasets, intake
    from headwater.lineage.finding import qualified_name
    from headwater.model.names import Name

    with collecting(bus) as client:

        def look_up(text: str) -> Dataset:
            try:
                view = client.ask(datasets.show_dataset, text)
            except NotFound:
                if "://" in text and (name := qualified_name(text)):
                    return Dataset(name, None)
                raise
            return Dataset(Name(view.namespace, view.name), [f.path for f in view.fields or ()] or None)

        binding = Binding(
            look_up, look_up(reads) if reads else None, look_up(writes) if writes else None, job
        )
        events = binding.events(functions, format_instant(now()))
        report.findings += binding.findings
        refused = [one.reason for one in client.ask(intake.ingest, events).refused] if events else []
    if not events:
        refused.append(
            "Nothing was recorded: no read is tied to a dataset and a job. Give --reads and --job."
        )
    report.findings += [Finding("not-recorded", "error", reason) for reason in refused]
    if not refused:
        remark(f"Recorded the reads of {', '.join(event['job']['name'] for event in events)}.")
