"""Arguments and flags that mean the same in every command."""

from typing import Annotated

import typer

DatasetArgument = Annotated[
    str,
    typer.Argument(metavar="DATASET", help="A name, any unambiguous dotted tail of one, or namespace/name."),
]
AsOfOption = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="What was true then: 2026-03-02T09:00Z, or 7d for a week ago."),
]
KnownAtOption = Annotated[str | None, typer.Option(metavar="TIME", help="Use only what had arrived by then.")]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Which cluster, where there is more than one.")
]
DialectOption = Annotated[str | None, typer.Option(help="The SQL dialect, such as postgres or snowflake.")]
NamespaceOption = Annotated[
    str | None, typer.Option(help="Where the tables are, such as postgres://db:5432.")
]
SearchPathOption = Annotated[str, typer.Option(metavar="A,B", help="Schemas for unqualified table names.")]
DatabaseOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The database, for a query log that does not say.")
]
ApplicationOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who ran all the statements in a query log.")
]
BusOption = Annotated[
    bool, typer.Option("--bus", envvar="HEADWATER_BUS", help="Publish the events to the bus.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Carry it out. Without this, only show it.")]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]


def comma_separated(text: str) -> tuple[str, ...]:
    return tuple(filter(None, (part.strip() for part in text.split(","))))
