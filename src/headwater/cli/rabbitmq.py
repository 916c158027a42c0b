"""`rabbitmq import`."""

from pathlib import Path
from typing import Annotated

import typer

from headwater.cli.findings import print_finding
from headwater.cli.options import BusOption
from headwater.cli.output import FormatOption, print_json, say
from headwater.cli.session import collecting
from headwater.collectors import rabbitmq
from headwater.lineage.intake import ingest
from headwater.model.errors import InvalidInput
from headwater.model.text import counted
from headwater.model.time import format_instant, now

app = typer.Typer()


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="DEFINITIONS", help="What /api/definitions answers.")],
    consumers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="What /api/consumers answers.")
    ] = None,
    namespace: Annotated[
        str | None, typer.Option(help="Such as rabbitmq://mq:5672. By default from the cluster's name.")
    ] = None,
    vhost: Annotated[str | None, typer.Option(help="For the export of a single virtual host.")] = None,
    bus: BusOption = False,
    format: FormatOption = "text",
) -> None:
    """Add exchanges, queues, bindings and consumers. Those bindings and consumers that are gone end."""
    definitions = rabbitmq.definitions_in(file, rabbitmq.read_json(file))
    listed = rabbitmq.read_consumers(consumers) if consumers else None
    namespace = namespace or rabbitmq.namespace_of(definitions)
    inventory = rabbitmq.Inventory(definitions, listed, namespace, format_instant(now()), vhost)
    with collecting(bus) as client:
        refused = client.ask(ingest, list(inventory.events())).refused
    if refused:
        raise InvalidInput(f"A virtual host of {file} was left out. {refused[0].reason}")
    counts = {
        "exchange": len(definitions.exchanges),
        "queue": len(definitions.queues),
        "binding": len(definitions.bindings),
        "consumer": len(listed or ()),
    }
    findings = rabbitmq.unfollowed(definitions, file)
    if format == "json":
        print_json({"namespace": namespace, **{f"{k}s": n for k, n in counts.items()}, "findings": findings})
        return
    for finding in findings:
        print_finding(finding)
    say(f"Added to {namespace}: {', '.join(counted(number, kind) for kind, number in counts.items())}.")
    if listed is None:
        say("The export names no consumers. Save /api/consumers and give it with --consumers.")
