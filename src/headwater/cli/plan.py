"""`plan` and `apply`."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from msgspec import structs

from headwater.cli.examples import example_findings
from headwater.cli.findings import (
    ReportFormat,
    ReportOption,
    StrictOption,
    exit_for,
    markdown_list,
    print_report,
)
from headwater.cli.notifications import announcing
from headwater.cli.output import FormatOption, print_table, say
from headwater.cli.session import ask
from headwater.contracts.evolution import remind
from headwater.contracts.loading import Loaded
from headwater.contracts.model import Bundle
from headwater.contracts.reading import located, read_with_policy
from headwater.contracts.results import Plan
from headwater.governance.rollout import apply_contracts, plan_contracts
from headwater.model.errors import InvalidInput
from headwater.model.findings import has_errors
from headwater.model.text import counted

PathsArgument = Annotated[
    list[Path],
    typer.Argument(metavar="PATH...", help="Contracts, policy and organisation files, or folders."),
]
AllowOption = Annotated[
    list[str] | None,
    typer.Option(metavar="STEP:TOPIC", help="A destructive Kafka step that is wanted, as the plan names it."),
]


def plan(
    paths: PathsArgument,
    allow: AllowOption = None,
    strict: StrictOption = False,
    format: ReportOption = "text",
) -> None:
    """Show what `apply` would do, and what stands in its way. Nothing is changed."""
    loaded = _read(paths, format)
    planned = ask(plan_contracts, loaded.bundle, tuple(allow or ()))
    _print(loaded, planned, format)
    raise exit_for([*loaded.findings, *planned.findings], strict=strict)


def apply(
    paths: PathsArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    allow: AllowOption = None,
    format: FormatOption = "text",
) -> None:
    """Publish contracts, schemas and consumers, all or nothing; then make their Kafka topics and ACLs."""
    loaded, allowed = _read(paths, format), tuple(allow or ())
    with announcing(remind) as client:
        digest = (
            None if yes else _confirmed(loaded, client.ask(plan_contracts, loaded.bundle, allowed), format)
        )
        done = client.ask(apply_contracts, loaded.bundle, digest, allowed)
        _print(loaded, done, format, again=not yes)
    raise exit_for(done.findings)


def _read(paths: list[Path], format: ReportFormat) -> Loaded:
    loaded = read_with_policy(paths)
    loaded.findings += example_findings(loaded)
    if has_errors(loaded.findings):
        _print(loaded, Plan([], [], False, [], []), format)
        raise typer.Exit(1)
    if loaded.bundle == Bundle() or any(Path(bare.source.file) in paths for bare in loaded.schemas):
        raise InvalidInput(
            "This needs a contract, policy or organisation file. For a schema, run `headwater init`."
        )
    return loaded


def _confirmed(loaded: Loaded, planned: Plan, format: ReportFormat) -> str:
    _print(loaded, planned, format)
    if has_errors(planned.findings) or not planned.steps:
        raise exit_for(planned.findings)
    if format != "text" or not sys.stdin.isatty():
        raise InvalidInput("Nothing was applied, as there is nobody to ask. Add --yes.")
    typer.confirm("Apply these steps?", abort=True)
    return planned.digest


def _print(loaded: Loaded, plan: Plan, format: ReportFormat, *, again: bool = False) -> None:
    plan = structs.replace(plan, findings=located(loaded, plan.findings))
    if format == "markdown" and plan.steps:
        say(markdown_list(f"{step.action} {step.name}: {step.summary}" for step in plan.steps))
    print_report(format, [f for f in plan.findings if not again or f.severity == "error"], plan)
    if format != "text":
        return
    if plan.steps and not again:
        print_table(["Step", "On", "What"], [(step.action, step.name, step.summary) for step in plan.steps])
    if has_errors(plan.findings):
        outcome = (
            "The store is up to date, but steps remain: apply again."
            if plan.applied
            else "Nothing is changed."
        )
        say(("Stopped. ", "red"), outcome)
    elif not plan.steps:
        say(("Nothing to do.", "green"))
    else:
        steps = counted(len(plan.steps), "step")
        say((f"Applied {steps}.", "green") if plan.applied else f"{steps} to apply.")
