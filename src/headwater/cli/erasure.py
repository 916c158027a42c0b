"""`erasure`."""

from contextlib import closing
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from headwater.access.client import LocalClient, connect
from headwater.cli.erasure_views import followed, print_certificate, print_doubts
from headwater.cli.notifications import announcing
from headwater.cli.options import ForceOption
from headwater.cli.output import FormatOption, print_json, print_table, remark, say
from headwater.cli.saving import save
from headwater.cli.session import ask
from headwater.config.files import read_text
from headwater.model.time import format_instant
from headwater.privacy.certificate.operations import certificate_key, issue_certificate
from headwater.privacy.certificate.signing import check
from headwater.privacy.saga import operations
from headwater.privacy.saga.operations import Progress

app = typer.Typer()
IdArgument = Annotated[str, typer.Argument(metavar="ID", help="The request's id.")]


@app.command("list")
def list_(style: FormatOption = "text") -> None:
    """List requests, newest first."""
    found = ask(operations.list_erasures)
    if style == "json":
        print_json(found)
    elif found:
        rows = [
            (
                one.id,
                one.reference,
                one.people,
                one.state,
                one.status,
                one.tasks or "",
                one.deadline[:10] + " (overdue)" * one.overdue,
            )
            for one in found
        ]
        print_table(["Id", "Reference", "People", "State", "Status", "Tasks", "Deadline"], rows)
    else:
        say("No erasures. Start one with `headwater erase email=ADDRESS`.")


@app.command()
def show(id: IdArgument, style: FormatOption = "text") -> None:
    """Show how far a request is, and what is left."""
    _print(ask(operations.show_erasure, id), style)


def _print(progress: Progress, style: str) -> None:
    if style == "json":
        print_json(progress)
        return
    say(
        (f"{progress.id} is {progress.state}", "bold"),
        f", in round {progress.round}. Due by {progress.deadline[:10]}.",
    )
    if progress.is_working:
        rows = [(s.target, s.phase, s.state, format_instant(s.at)[11:19], s.problem) for s in progress.steps]
        print_table(["Dataset", "Step", "State", "At", ""], rows)
    else:
        print_certificate(ask(issue_certificate, progress.id).json)
    print_doubts(progress.plan)


@app.command()
def run(
    id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Check this one again now, due or not.")
    ] = None,
    style: FormatOption = "text",
) -> None:
    """Do what is due: unfinished steps and lookbacks. A server or worker does this by itself."""
    if id:
        _recheck(id, [], style)
        return
    with announcing(operations.watch_deadlines) as client:
        if isinstance(client, LocalClient):
            operations.run_erasures.function(client.call)
    list_(style)


@app.command()
def confirm(
    id: IdArgument,
    doubts: Annotated[list[str], typer.Argument(metavar="DOUBT...", help="Or a dataset that came up later.")],
    style: FormatOption = "text",
) -> None:
    """Answer yes to what came up after the plan was approved, and go on."""
    _recheck(id, doubts, style)


def _recheck(id: str, confirmed: list[str], style: str) -> None:
    with announcing() as client:
        client.ask(operations.recheck_erasure, id, confirmed)
        progress = followed(client, id)
    _print(progress, style)
    raise typer.Exit(int(progress.status == "incomplete"))


@app.command()
def attest(
    id: IdArgument,
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="The dataset of a manual task.")],
    note: Annotated[str, typer.Option(help="Who erased what, and how. It goes into the certificate.")],
    style: FormatOption = "text",
) -> None:
    """Record that a dataset's owner has erased the person by hand."""
    with announcing() as client:
        client.ask(operations.attest_task, id, dataset, note)
        progress = followed(client, id)
    _print(progress, style)


@app.command()
def identifiers(id: IdArgument, style: FormatOption = "text") -> None:
    """Print a request's identifiers, for an owner who erases by hand. This is audited."""
    people = ask(operations.reveal_identifiers, id)
    if style == "json":
        print_json(people)
    else:
        for person in people:
            say("  ".join(person))


@app.command()
def cancel(id: IdArgument, style: FormatOption = "text") -> None:
    """Stop a request and destroy its key. What has been erased stays so."""
    progress = ask(operations.cancel_erasure, id)
    if style == "json":
        print_json(progress)
    else:
        say(f"Cancelled {id}. Its key is destroyed, and gates let the person's records through again.")


@app.command()
def certificate(
    id: IdArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="A page if it ends in .html; otherwise JSON."),
    ] = None,
    force: ForceOption = False,
    style: FormatOption = "json",
) -> None:
    """Issue the signed certificate, as things stand now."""
    issued = ask(issue_certificate, id)
    if output:
        is_page = output.suffix.lower() in (".html", ".htm")
        save(
            output,
            issued.html if is_page else msgspec.json.format(msgspec.json.encode(issued.json)).decode(),
            force=force,
        )
        remark(f"Wrote {output}. The request is {issued.json.certificate['status']}.")
    elif style == "json":
        print_json(issued.json)
    else:
        print_certificate(issued.json)


@app.command()
def dag() -> None:
    """Print the DAG file with which Airflow runs erasures."""
    print(
        files("headwater.engines.airflow").joinpath("headwater_erasure.py").read_text(encoding="utf-8"),
        end="",
    )


@app.command()
def key() -> None:
    """Print the public key that certificates are checked with."""
    with closing(connect()) as client:
        say(client.ask(certificate_key))


@app.command()
def verify(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A certificate, as JSON or HTML.")],
    key: Annotated[str | None, typer.Option(help="The issuer's public key, from `erasure key`.")] = None,
    style: FormatOption = "text",
) -> None:
    """Check a certificate's signature, with no store or network. Exits with 1 if it does not hold."""
    checked = check(read_text(file), str(file))
    is_trusted = key is not None and key.strip().lower() == checked.public_key
    if style == "json":
        print_json({**msgspec.structs.asdict(checked), "is_trusted": is_trusted and checked.is_intact})
    elif not checked.is_intact:
        say((f"{file} was changed after it was signed.", "red"))
    elif key and not is_trusted:
        say((f"{file} was signed with another key: {checked.public_key}.", "red"))
    else:
        say((f"The signature holds. {checked.request} was {checked.status} when it was issued.", "green"))
        if not key:
            say(
                (
                    f"Check that this is the issuer's key: {checked.public_key}",
                    "yellow",
                )
            )
    raise typer.Exit(int(not checked.is_intact or (key is not None and not is_trusted)))
