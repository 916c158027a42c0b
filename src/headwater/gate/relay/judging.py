"""The gate's step: good records to the governed topic, bad ones to the dead letters."""

import base64
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec
from confluent_kafka import Producer

from headwater.contracts.model import Contract
from headwater.gate.anomalies import Monitor
from headwater.gate.engine import Engine
from headwater.gate.relay.letters import Letter, Original
from headwater.gate.relay.loop import Outcome, Partitions, Step
from headwater.gate.relay.people import People, Signed
from headwater.gate.relay.records import Records
from headwater.gate.relay.tally import Tally
from headwater.gate.relay.topics import Topics
from headwater.gate.verdicts import Verdicts, Violation
from headwater.model.errors import InvalidInput

MAX_STATE_CHARACTERS = 4096
"""Kafka's default for what is saved beside an offset."""

Refused = Mapping[int, list[Violation]]


@dataclass
class Judging(Step):
    contract: Contract
    engine: Engine
    topics: Topics
    observe: bool = False
    """Count, and let everything through that fits."""
    people: People | None = None
    _monitors: dict[int, Monitor] = field(default_factory=dict)

    def restore(self, states: Mapping[int, str | None]) -> None:
        rules = [rule for rule in self.engine.dataset.rules if rule.kind == "anomaly"]
        self._monitors = {number: _monitor(rules, state) for number, state in states.items()} if rules else {}

    def prepare(self, partitions: Partitions, *, careful: bool) -> Outcome:
        target, tally = self.topics.target, Tally()
        # Otherwise only a record that came compressed can be too large, which is too rare to measure for.
        measure = careful or target.max_bytes < self.topics.source.max_bytes
        routes = []
        for number, messages in partitions.items():
            records = Records(number, messages)
            signed = (
                self.people.sign(records.keys, records.values, records.headers) if self.people else Signed()
            )
            read, dropped = (messages[0].offset(), messages[-1].offset() + 1), len(signed.erased)
            tally.add(Tally(dropped, offsets={number: read}, erased=dropped))
            if dropped == len(messages):
                continue
            kept: Sequence[int] = range(len(messages))
            if dropped:
                kept = [index for index in kept if index not in signed.erased]
                records = Records(number, [messages[index] for index in kept])
            verdicts = self.engine.judge(records.values, records.headers, records.timestamps)
            unfit = records.unfit_for(target, measure=measure)
            refused = unfit | verdicts.violations
            diverted = self._letters(records, refused, unfit)
            routes.append((records, diverted))
            if self.people and signed.fields:
                self.people.index(signed, without={*signed.erased, *(kept[index] for index in diverted)})
            tally.add(self._count(records, refused, verdicts))
        states = {number: _saved(self._monitors[number]) for number in partitions if number in self._monitors}
        return Outcome(partial(self._send, routes), tally, states)

    def _letters(self, records: Records, refused: Refused, unfit: Refused) -> dict[int, Letter]:
        letters = {}
        for index in sorted(refused):
            original = Original.of(records.messages[index])
            letter = Letter.about(original, refused[index], self.contract.id, self.contract.version)
            letter = self.people.screened(letter) if self.people else letter
            if not self.observe or index in unfit or not letter.is_whole:
                letters[index] = letter
        return letters

    def _send(self, routes: Sequence[tuple[Records, Mapping[int, Letter]]], producer: Producer) -> None:
        for records, letters in routes:
            for letter in letters.values():
                letter.send(producer, self.topics.dead)
            records.send(producer, self.topics.target, without=letters)

    def _count(self, records: Records, refused: Refused, verdicts: Verdicts) -> Tally:
        tally = Tally(len(records.messages), len(refused))
        tally.by_rule.update(violations[0].rule for violations in refused.values())
        tally.matched.update(verdicts.counts)
        if monitor := self._monitors.get(records.partition):
            tally.alerts = {alert.rule: alert for alert in monitor.observe(verdicts.times, verdicts.columns)}
        return tally


def _saved(monitor: Monitor) -> str:
    state = base64.b85encode(zlib.compress(monitor.state())).decode()
    if len(state) > MAX_STATE_CHARACTERS:
        raise InvalidInput(
            "The anomaly rules' state does not fit beside an offset. Use fewer rules, or a shorter lateness."
        )
    return state


def _monitor(rules: Sequence[Any], state: str | None) -> Monitor:
    try:
        return Monitor(rules, zlib.decompress(base64.b85decode(state)) if state else None)
    except (ValueError, zlib.error, msgspec.DecodeError):
        # Another tool moved the group's offsets, and left its own note there.
        return Monitor(rules)
