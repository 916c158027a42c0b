"""`sample fields` and `sample map`."""

import os
from pathlib import Path
from typing import Annotated, NamedTuple

import typer
from msgspec.structs import asdict

from headwater.access.client import Client
from headwater.cli.findings import print_finding
from headwater.cli.options import BusOption
from headwater.cli.output import FormatOption, print_json, print_table, say, show_progress
from headwater.cli.session import collecting
from headwater.collectors.openlineage import Json
from headwater.collectors.sampling import events, reading
from headwater.collectors.sampling.mapping import Mapped, map_fields
from headwater.impact.answers import some
from headwater.impact.reach import trace
from headwater.lineage.edges import list_edges
from headwater.lineage.finding import qualified_name
from headwater.lineage.intake import ingest
from headwater.model.errors import InvalidInput, NotFound
from headwater.model.findings import Finding
from headwater.model.names import Name
from headwater.model.text import counted
from headwater.model.time import format_instant, now

app = typer.Typer()

_SOURCE = "A file, a dataset that a connection serves, or DATASET=FILE."
RowsOption = Annotated[int, typer.Option(min=1, max=reading.MAX_ROWS, help="How many records to read.")]
RecordOption = Annotated[bool, typer.Option("--record", help="Add what was found to the graph.")]
PurposeOption = Annotated[str | None, typer.Option(help="Why the rows are read, for access rules.")]


class _Source(NamedTuple):
    label: str
    dataset: str | None
    file: Path | None

    @classmethod
    def of(cls, text: str) -> "_Source":
        dataset, _, file = text.partition("=")
        if text == "-" or os.path.isfile(text):  # noqa: PTH113 (a long name is no error here)
            return cls(text, None, Path(text))
        return cls(dataset, dataset, Path(file) if file else None)

    def name(self, client: Client) -> Name:
        if self.dataset is None:
            raise InvalidInput(f"To record it, say which dataset {self.file} is from: DATASET={self.file}")
        try:
            start = client.ask(trace, self.dataset, None, 1).start
        except NotFound:
            if name := qualified_name(self.dataset):
                return name
            raise
        return Name(start.namespace, start.name)


@app.command()
def fields(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)],
    rows: RowsOption = reading.ROWS,
    record: RecordOption = False,
    bus: BusOption = False,
    purpose: PurposeOption = None,
    format: FormatOption = "text",
) -> None:
    """Infer fields from records, those inside JSON text included. No value is shown or kept."""
    given = _Source.of(source)
    findings: list[Finding] = []
    if given.file:
        found = reading.InferredFields.of(given.label, reading.from_file(given.file, rows, findings))
    if record or not given.file:
        with collecting(bus) as client:
            if not given.file:
                found = client.ask(reading.sample_fields, given.label, rows, purpose)
            if record:
                _send(client, events.schema_event(format_instant(now()), given.name(client), found.fields))
    if format == "json":
        print_json(asdict(found) | {"findings": findings})
        return
    print_table(["FIELD", "TYPE", "PRESENT"], [(f.path, f.type, f"{f.present:.0%}") for f in found.fields])
    say(
        f"\n{counted(len(found.fields), 'field')} in {counted(found.records, 'record')}.",
        " Recorded." * record,
    )
    if found.withheld:
        say(f"{counted(found.withheld, 'key')} withheld: too rare, or too like data, to be shown as a name.")
    for finding in findings:
        print_finding(finding)


@app.command("map")
def map_(
    output: Annotated[str, typer.Argument(metavar="OUTPUT", help=_SOURCE)],
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="[INPUT]...", help="Likewise. By default, as in the graph.")
    ] = None,
    key: Annotated[
        list[str] | None, typer.Option(metavar="IN=OUT", help="Pair records by these fields; repeatable.")
    ] = None,
    job: Annotated[str | None, typer.Option(help="The job to record for, if the graph has not one.")] = None,
    rows: RowsOption = reading.ROWS,
    record: RecordOption = False,
    bus: BusOption = False,
    purpose: PurposeOption = None,
    format: FormatOption = "text",
) -> None:
    """Infer which input fields make which output fields, from records of both."""
    made, given = _Source.of(output), [_Source.of(one) for one in dict.fromkeys(inputs or ())]
    findings: list[Finding] = []
    keys, files = tuple(key or ()), {one.label: one.file for one in (made, *given) if one.file}
    if files and (not given or len(files) <= len(given)):
        raise InvalidInput(
            "Give the output and each input as a file of its own, or all as datasets. Do the files exist?"
        )
    if files:
        samples = [
            (
                label,
                reading.from_file(
                    file, rows * (1 if label == made.label else reading.INPUT_FACTOR), findings
                ),
            )
            for label, file in files.items()
        ]
        mapped = map_fields(samples[0], samples[1:], keys, lambda field: show_progress(f"Matching {field}"))
    if record or not files:
        with collecting(bus) as client:
            if not files:
                named = [one.label for one in given] or _inputs_of(client, made.label)
                mapped = client.ask(reading.sample_map, made.label, named, keys, rows, purpose)
                made, *given = (
                    _Source(n, n, None) for n in (mapped.output, *(p.input for p in mapped.inputs))
                )
            if record and mapped.edges:
                names = {one.label: one.name(client) for one in (made, *given)}
                maker = _maker(client, names[made.label], job)
                _send(client, events.lineage_event(format_instant(now()), maker, mapped, names))
    if format == "json":
        print_json(asdict(mapped) | {"findings": findings})
        return
    _print_mapped(mapped, recorded=record)
    for finding in findings:
        print_finding(finding)


def _inputs_of(client: Client, output: str) -> list[str]:
    sources = client.ask(trace, output, None, 1).sources
    if not sources:
        raise InvalidInput(f"Nothing known feeds {output}. Name its inputs after it.")
    return sorted({f"{one.namespace}/{one.name}" for one in sources if one.type == "dataset"})


def _maker(client: Client, output: Name, job: str | None) -> Name:
    try:
        edges = client.ask(list_edges, str(output))
    except NotFound:
        edges = []
    into = (edge for edge in edges if Name(edge.target.namespace, edge.target.name) == output)
    makers = sorted({Name(edge.job_namespace, edge.job, "job") for edge in into})
    if job:
        return next((one for one in makers if job in (one.name, str(one))), Name("sampling", job, "job"))
    if len(makers) != 1:
        known = f"It could be {some([one.name for one in makers])}" if makers else "None is known"
        raise InvalidInput(f"Which job makes {output.name}? {known}. Name it with --job.")
    return makers[0]


def _send(client: Client, event: Json) -> None:
    if refused := client.ask(ingest, [event]).refused:
        raise InvalidInput(f"Nothing was recorded. {refused[0].reason}")


def _print_mapped(mapped: Mapped, *, recorded: bool) -> None:
    if mapped.edges:
        rows = [(e.target, e.source, e.input, e.how, f"{e.confidence:.2f}") for e in mapped.edges]
        print_table(["OUTPUT FIELD", "FROM", "IN", "HOW", "CONFIDENCE"], rows)
        say()
    for one in mapped.inputs:
        if one.by:
            say(f"{one.input}: {one.records:,} of {counted(mapped.records, 'record')} paired by {one.by}.")
        else:
            say((f"{one.input}: too few records could be paired.", "yellow"), " Give --key, or more --rows.")
    if mapped.unexplained:
        say(f"No input found for {some(mapped.unexplained)}.")
    if recorded:
        count = sum(edge.confidence >= events.RECORDED_FROM for edge in mapped.edges)
        say(f"Recorded {counted(count, 'edge')} scored {events.RECORDED_FROM} or more.")
