"""What the commands around the gate share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

from headwater.access.client import Client
from headwater.cli.output import remark, say
from headwater.config.home import Home
from headwater.contracts.loading import load_contract
from headwater.contracts.model import Contract, Dataset
from headwater.gate.engine import Engine, dataset_of
from headwater.gate.relay.people import People, identifying_fields
from headwater.gate.relay.sightings import Sightings
from headwater.gate.relay.suppression import Suppression
from headwater.gate.relay.tally import Tally
from headwater.governance.gate_names import dead_letters_of
from headwater.model.errors import InvalidInput
from headwater.model.names import Name

ContractArgument = Annotated[
    str, typer.Argument(metavar="CONTRACT", help="A file, or an applied contract's id.")
]
DatasetOption = Annotated[str | None, typer.Option(help="Which of its datasets, if it has several.")]
GovernedOption = Annotated[str | None, typer.Option(metavar="TOPIC", help="If not the contract's topic.")]
DeadOption = Annotated[str | None, typer.Option("--dead-letters", metavar="TOPIC", help="If not TOPIC.dlq.")]


def contract_named(text: str) -> Contract:
    if Path(text).is_file() or "/" in text or text.lower().endswith((".yaml", ".yml", ".json")):
        return load_contract(Path(text))
    from headwater.cli.session import ask
    from headwater.contracts.queries import get_contract

    return ask(get_contract, text).contract


class Around(NamedTuple):
    """What a gate guards, and the topics that it writes."""

    contract: Contract
    dataset: Dataset
    governed: str
    dead: str

    @classmethod
    def named(cls, contract: str, dataset: str | None, governed: str | None, dead: str | None) -> "Around":
        terms = contract_named(contract)
        described = dataset_of(terms, dataset)
        governed = governed or described.physical_name
        return cls(terms, described, governed, dead or dead_letters_of(governed))

    def engine(self, client: Client) -> Engine:
        return Engine.configured(self.dataset, Home.from_environment().settings(), client)


@contextmanager
def stopping_on_signal() -> Iterator[threading.Event]:
    """Ctrl-C and SIGTERM end the work after its current transaction."""
    stop = threading.Event()
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def people_in(client: Client, engine: Engine, *topics: str, index: Name | None = None) -> Iterator[People]:
    """Where no field identifies a person, nothing is asked of the server."""
    home = Home.from_environment()
    privacy = home.settings().privacy
    people = People(engine, identifying_fields(engine.dataset, privacy, *topics))
    if index and not people.kinds:
        raise InvalidInput(
            f"No field of {index.name} identifies a person, so there is nothing to index. "
            "Give one `identifies` in the contract, or name it under privacy.identifiers."
        )
    with ExitStack() as stack:
        if index:
            people.sightings = stack.enter_context(closing(Sightings(client, index, remark)))
        if people.kinds:
            suppression = Suppression(client, home, privacy, remark, always_signs=bool(index))
            people.suppression = stack.enter_context(closing(suppression))
        yield people


def tally_as_json(tally: Tally) -> dict[str, object]:
    counts = {"total": tally.total, "valid": tally.valid, "invalid": tally.invalid}
    return {**counts, "erased": tally.erased, "by_rule": dict(tally.by_rule.most_common())}


def print_tally(tally: Tally, passed: str, refused: str) -> None:
    erased = f", {tally.erased:,} dropped as erased people's" if tally.erased else ""
    say(f"Of {tally.total:,}: {tally.valid:,} {passed}, {tally.invalid:,} {refused}{erased}.")
    for rule, count in tally.by_rule.most_common():
        say(f"  {rule}: {count:,}")
