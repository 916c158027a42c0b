"""`dlq`."""

from contextlib import ExitStack, closing
from itertools import islice, takewhile
from typing import Annotated

import msgspec
import typer

from headwater.access.client import connect
from headwater.cli.gating import (
    Around,
    ContractArgument,
    DatasetOption,
    DeadOption,
    GovernedOption,
    people_in,
    print_tally,
    stopping_on_signal,
    tally_as_json,
)
from headwater.cli.kafka_options import BootstrapOption, ConfigOption, SettingOption, connection_for
from headwater.cli.options import ClusterOption, YesOption
from headwater.cli.output import FormatOption, print_json, print_table, remark, say
from headwater.gate.relay import dead_letters
from headwater.gate.relay.loop import Relay
from headwater.gate.relay.tally import Tally
from headwater.gate.relay.topics import find_topic, open_topics
from headwater.governance.gate_names import intake_of, replay_group

app = typer.Typer()
RuleOption = Annotated[str | None, typer.Option(help="Only the letters of this rule.")]
_NONE = "No dead letter is waiting."


@app.command()
def summary(
    contract: ContractArgument,
    governed: GovernedOption = None,
    dead: DeadOption = None,
    dataset: DatasetOption = None,
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    format: FormatOption = "text",
) -> None:
    """Count the waiting dead letters by cause."""
    around = Around.named(contract, dataset, governed, dead)
    connection = connection_for(bootstrap, cluster, config, setting)
    causes = dead_letters.summarise(dead_letters.waiting_letters(connection, around.dead))
    if format == "json":
        print_json(causes)
    elif causes:
        rows = ((one.count, one.rule, one.field, one.first[:19], one.last[:19], one.cause) for one in causes)
        print_table(("Count", "Rule", "Field", "First", "Last", "Cause"), rows)
    else:
        say(_NONE)


@app.command()
def show(
    contract: ContractArgument,
    rule: RuleOption = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many.")] = 10,
    governed: GovernedOption = None,
    dead: DeadOption = None,
    dataset: DatasetOption = None,
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    format: FormatOption = "text",
) -> None:
    """Print waiting dead letters, with personal fields masked."""
    around = Around.named(contract, dataset, governed, dead)
    connection = connection_for(bootstrap, cluster, config, setting)
    batches = dead_letters.waiting_letters(connection, around.dead)
    letters = (one for batch in batches for one in batch if rule in (None, one.notes.get("rule")))
    with closing(connect()) as client:
        engine = around.engine(client)
        shown = [dead_letters.shown(engine, letter) for letter in islice(letters, limit)]
    if format == "json":
        print_json(shown)
        return
    for one in shown:
        place = f"{one.get('source-topic')}/{one.get('source-partition')} at {one.get('source-offset')}"
        say((place, "bold"), f": {one.get('cause')} ", (f"[{one.get('rule')}]", "dim"))
        hidden = f"{one['bytes']:,} bytes, not shown: they do not fit the schema"
        hidden = f"Left out of the letter: {one['omitted']}" if "omitted" in one else hidden
        say(f"  {hidden if one['record'] is None else msgspec.json.encode(one['record']).decode()}")
    if not shown:
        say(_NONE)


@app.command()
def replay(
    contract: ContractArgument,
    yes: YesOption = False,
    rule: RuleOption = None,
    governed: GovernedOption = None,
    dead: DeadOption = None,
    dataset: DatasetOption = None,
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    format: FormatOption = "text",
) -> None:
    """Judge the waiting dead letters again, and send those that pass now to the governed topic."""
    terms, _, governed, dead = around = Around.named(contract, dataset, governed, dead)
    connection, tally = connection_for(bootstrap, cluster, config, setting), Tally()
    with closing(connect()) as client, stopping_on_signal() as stop, ExitStack() as stack:
        engine = around.engine(client)
        people = stack.enter_context(people_in(client, engine, governed, intake_of(governed)))
        if yes:
            topics = open_topics(connection, dead, governed, dead)
            step = dead_letters.Replaying(terms, engine, topics, rule, people)
            group = replay_group(dead)
            Relay(connection, topics, group, "only", step, tally.add, stop, True, remark).run()
        else:
            batches, target = dead_letters.waiting_letters(connection, dead), find_topic(connection, governed)
            for batch in takewhile(lambda _: not stop.is_set(), batches):
                letters = dead_letters.without_erased(people, batch, tally)
                for outcome in dead_letters.revalidate(engine, letters, rule, target):
                    dead_letters.count_outcome(tally, *outcome)
    if format == "json":
        print_json({**tally_as_json(tally), "dry_run": not yes})
    else:
        print_tally(tally, "replayed" if yes else "would be replayed with --yes", "stay")
