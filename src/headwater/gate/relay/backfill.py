"""Records of one major version into the next one's topic, converted by the contract's field mappings."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

from headwater.contracts.conversion import Converter
from headwater.contracts.model import Contract
from headwater.gate.decoding.framing import SCHEMA_HEADER
from headwater.gate.relay.letters import Letter, Original, send_all, unfit_for
from headwater.gate.relay.loop import Outcome, Partitions, Step
from headwater.gate.relay.people import People
from headwater.gate.relay.tally import Tally
from headwater.gate.relay.topics import Topic, Topics
from headwater.gate.verdicts import InvalidRecord, refusal
from headwater.model.errors import InvalidInput


@dataclass
class Backfilling(Step):
    contract: Contract
    old: People
    new: People
    topics: Topics
    schema_id: int | None
    """What new values are framed with; None writes them plain."""

    def __post_init__(self) -> None:
        self._converter = Converter(self.old.engine.dataset, self.new.engine.dataset)

    def prepare(self, partitions: Partitions, *, careful: bool) -> Outcome:
        tally, parcels = Tally(), list[tuple[Original | Letter, Topic]]()
        originals = list(map(Original.of, chain.from_iterable(partitions.values())))
        erased = self.old.erased_among(originals)
        for original in (one for index, one in enumerate(originals) if index not in erased):
            try:
                converted = self._converted(original)
                if unfit := unfit_for(self.topics.target, converted):
                    raise InvalidRecord(*unfit)
                parcels.append((converted, self.topics.target))
            except InvalidRecord as error:
                letter = Letter.about(original, error.violations, self.contract.id, self.contract.version)
                parcels.append((self.old.screened(letter), self.topics.dead))
                tally.invalid += 1
                tally.by_rule[error.violations[0].rule] += 1
        # The new version may name an identifier that the old one did not.
        good = {index: one for index, (one, _) in enumerate(parcels) if isinstance(one, Original)}
        places = list(good)
        late = {places[index] for index in self.new.erased_among(list(good.values()))}
        parcels = [parcel for index, parcel in enumerate(parcels) if index not in late]
        tally.total, tally.erased = len(originals), len(erased) + len(late)
        return Outcome(partial(send_all, parcels), tally)

    def _converted(self, original: Original) -> Original:
        if original.value is None:
            return original
        old, new = self.old.engine, self.new.engine
        record = old.codec.to_json(old.decode(original.value, original.headers))
        try:
            record = self._converter.convert(record)
        except InvalidInput as error:
            raise refusal("unconvertible", f"The record cannot be converted: {error}.") from None
        if violations := new.judge_record(record, now=original.timestamp * 1000 or None):
            raise InvalidRecord(*violations)
        headers = [header for header in original.headers if header[0] != SCHEMA_HEADER]
        return original._replace(value=new.encode(record, self.schema_id), headers=headers)
