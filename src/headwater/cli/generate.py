"""`generate`."""

import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from headwater.cli.gating import ContractArgument, DatasetOption, contract_named
from headwater.cli.kafka_options import BootstrapOption, ConfigOption, SettingOption, connection_for
from headwater.cli.options import ClusterOption
from headwater.cli.output import remark
from headwater.config.home import Home
from headwater.gate.engine import Engine, dataset_of
from headwater.gate.generation.events import Generator
from headwater.gate.generation.outlets import paced, produce, write_lines
from headwater.gate.rules.references import References
from headwater.model.errors import InvalidInput
from headwater.model.text import counted


def generate(
    contract: ContractArgument,
    count: Annotated[int, typer.Option(min=1, help="How many events.")] = 10,
    invalid: Annotated[
        float, typer.Option(min=0, max=1, help="The share that breaks a rule, such as 0.01.")
    ] = 0,
    rate: Annotated[float | None, typer.Option(min=0.001, help="Events a second, at most.")] = None,
    seed: Annotated[int | None, typer.Option(help="Gives the same values again, apart from times.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="JSON Lines; else standard output.")
    ] = None,
    topic: Annotated[
        str | None, typer.Option(help="Produce to this topic, in the contract's format.")
    ] = None,
    schema_id: Annotated[
        int | None, typer.Option(min=1, max=2**31 - 1, help="Frame each value with this id.")
    ] = None,
    dataset: DatasetOption = None,
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
) -> None:
    """Make up valid and deliberately invalid events from a contract."""
    if output and topic:
        raise InvalidInput("Events go to one place. Give --output or --topic, not both.")
    if output and output.suffix.lower() in (".csv", ".tsv", ".avro", ".parquet", ".gz"):
        raise InvalidInput(f"Events are written as JSON Lines. Name the file {output.stem}.jsonl.")
    if output and not output.parent.is_dir():
        raise InvalidInput(f"There is no folder {output.parent}. Make it first.")
    references = References(Home.from_environment().settings().gate.references)
    engine = Engine(dataset_of(contract_named(contract), dataset), references=references)
    events = paced(Generator(engine, references, seed).events(count, invalid), rate)
    if topic:
        produce(engine, events, connection_for(bootstrap, cluster, config, setting), topic, schema_id)
    elif output:
        with tempfile.TemporaryDirectory(dir=output.parent) as folder:
            with (draft := Path(folder, "events")).open("wb") as file:
                write_lines(engine, events, file, flush=False)
            draft.replace(output)
    else:
        write_lines(engine, events, sys.stdout.buffer, flush=bool(rate))
        return
    remark(f"Wrote {counted(count, 'event')} to {topic or output}.")
