"""What a privacy officer does with erasures."""

import hmac
import secrets
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from headwater.access.audit import record_change
from headwater.access.background import periodic
from headwater.access.call import Call
from headwater.access.operations import operation
from headwater.contracts.records import lines_for_dataset
from headwater.lineage.graph import open_graph
from headwater.model.errors import Conflict, HeadwaterError, InvalidInput, NotFound, Unavailable, did_you_mean
from headwater.model.time import HOUR, SECOND, format_instant, parse_duration, parse_moment
from headwater.privacy.certificate.statement import Status, foreign_statements, is_task, status_of
from headwater.privacy.erasers.connections import Connections
from headwater.privacy.plan.model import Choices, Plan, Reason
from headwater.privacy.plan.people import Identifiers, Person, own_in, people_named
from headwater.privacy.plan.rules import fits
from headwater.privacy.regions.asking import ask_region, plan_everywhere
from headwater.privacy.regions.messages import Ask
from headwater.privacy.saga import alerts, records, running
from headwater.privacy.saga.closing import close
from headwater.privacy.saga.model import Attestation, RegionState, Request, State, Step
from headwater.privacy.saga.opening import open_request
from headwater.privacy.saga.steps import order_for

Reference = Annotated[str, Meta(min_length=1, max_length=200)]
_SHORTEST_TELLING = 5


class Started(Struct):
    plan: Plan
    request: str | None
    """None where the plan has doubts, and so nothing has begun."""


class Summary(Struct):
    id: str
    state: State
    status: Status
    reference: str | None
    people: int
    opened_at: str
    deadline: str
    overdue: bool
    tasks: int
    """That are left for owners."""


class Progress(Summary):
    round: int
    is_working: bool
    """Whether a round is under way, or about to be."""
    next_at: str | None
    lookback_until: str | None
    plan: Plan
    steps: list[Step]


@operation("POST", "/erasures/plan", "privacy")
def plan_erasure(call: Call, identifiers: Identifiers, choices: Choices = Choices()) -> Plan:  # noqa: B008
    """What erasing these people would do. It reads the stores, and changes nothing."""
    given = people_named(identifiers, call.settings.privacy.phone_region)
    plan = plan_everywhere(call, given, choices)[0]
    plan.digest = _digest_for(call, plan, given)
    with call.store.write() as write:
        record_change(write, call.principal, "erasure.previewed", plan.digest, {"people": plan.people})
    return plan


@operation("POST", "/erasures", "privacy")
def start_erasure(
    call: Call,
    identifiers: Identifiers,
    choices: Choices = Choices(),  # noqa: B008
    plan: str | None = None,
    reference: Reference | None = None,
    received: str | None = None,
) -> Started:
    """Approve the plan and begin. With `plan`, only if it still has that digest."""
    settings, now = call.settings.privacy, call.now()
    received_at = parse_moment(received, now) if received else now
    given = people_named(identifiers, settings.phone_region)
    made, people, choices, context = plan_everywhere(call, given, choices)
    made.digest = _digest_for(call, made, given)
    _refuse_identifiers_in((reference, *choices.hold.values()), people)
    if plan and plan != made.digest:
        raise Conflict(
            f"The plan is now {made.digest}, and no longer {plan[:20]}: the people or the datasets differ. "
            "Look at it again."
        )
    if made.doubts:
        return Started(made, None)
    id = f"er-{format_instant(now)[:10].replace('-', '')}-{secrets.token_hex(4)}"
    request = Request.approving(id, call.principal.name, now, made, made.targets, people)
    request.choices, request.reference, request.context = choices, reference, context
    request.deadline = received_at + parse_duration(settings.deadline)
    request.lookback = max(parse_duration(settings.lookback), _lateness(call, made))
    request.regions = {name: RegionState(approved) for name, approved in made.regions.items()}
    open_request(call, request, people)
    return Started(made, request.id)


def _digest_for(call: Call, plan: Plan, given: list[Person]) -> str:
    """Most people's plans have the same steps, so it covers who was named. Keyed, since it is audited."""
    named = sorted(known.identifier for person in given for known in person)
    digest = hmac.digest(call.home.key("plans"), msgspec.json.encode([plan.digest, named]), "sha256")
    return digest.hex()[: len(plan.digest)]


def _lateness(call: Call, plan: Plan) -> int:
    """The longest that a contract in the plan lets an event be late."""
    with open_graph(call) as graph:
        described = [one for target in plan.targets for _, one in lines_for_dataset(graph, target.physical)]
    return max((rule.within or 0 for one in described for rule in one.rules), default=0)


def _refuse_identifiers_in(texts: Iterable[str | None], people: list[Person]) -> None:
    written = " ".join(filter(None, texts)).lower()
    for known in (known for person in people for known in person if ":" not in known.kind):
        if any(
            len(text) >= _SHORTEST_TELLING and text.lower() in written for text in (known.value, *known.seen)
        ):
            raise InvalidInput(
                f"A reference, reason or note holds the person's {known.kind}, and is kept. Reword it."
            )


def _summary(request: Request, now: int) -> Summary:
    status = status_of(request)
    return Summary(
        *(request.id, request.state, status, request.reference, request.plan.people),
        opened_at=format_instant(request.opened_at),
        deadline=format_instant(request.deadline),
        overdue=alerts.deadline_severity(request, now) == "P1",
        tasks=sum(is_task(request, t) and t.label not in request.attestations for t in request.plan.targets),
    )


@operation("GET", "/erasures", "privacy")
def list_erasures(call: Call) -> list[Summary]:
    """Every request, newest first."""
    with call.store.read() as db:
        return [_summary(request, call.now()) for request in records.all_requests(db)]


@operation("GET", "/erasures/show", "privacy")
def show_erasure(call: Call, id: str) -> Progress:
    """A request with the plan and the steps of its latest round."""
    with call.store.read() as db:
        request = records.load_request(db, id)
        steps = records.load_steps(db, request)
    summary = _summary(request, call.now())
    return Progress(
        **asdict(summary),
        round=request.round,
        is_working=request.is_open
        and (request.due_at <= call.now() or any(s.state == "waiting" for s in steps.values())),
        next_at=format_instant(request.due_at) if request.is_open else None,
        lookback_until=format_instant(request.lookback_until) if request.lookback_until else None,
        plan=request.plan,
        steps=sorted(steps.values(), key=lambda step: (step.at, step.target)),
    )


@operation("POST", "/erasures/recheck", "privacy")
def recheck_erasure(call: Call, id: str, confirm: list[str] | None = None) -> Progress:
    """Make the next round due now. `confirm` settles doubts, or admits datasets that came up later."""
    with running.exclusively(call, id, patient=True) as request:
        if not request.is_open:
            raise Conflict(f"{id} is over, and its identifiers are destroyed. Make a new request.")
        open_ones = {doubt.id for doubt in request.plan.doubts}
        open_ones |= {id for t in request.plan.targets if t.action == "manual" for id in (t.name, *t.doubts)}
        open_ones |= {store.name for store in foreign_statements(request) if store.action == "manual"}
        if unknown := next((one for one in confirm or () if one not in open_ones), None):
            raise NotFound(
                f"Nothing of that name waits to be confirmed in {id}.{did_you_mean(unknown, open_ones)}"
            )
        request.choices = replace(request.choices, confirm=(*request.choices.confirm, *(confirm or ())))
        request.due_at = call.now()
        with call.store.write() as write:
            records.save_request(write, request)
            record_change(write, call.principal, "erasure.rechecked", id, {"confirmed": confirm or []})
    return show_erasure(call, id)


@operation("POST", "/erasures/attest", "privacy")
def attest_task(call: Call, id: str, dataset: str, note: Reason) -> Progress:
    """Record that a dataset's owner has erased the person there. The certificate says who stated it."""
    with running.exclusively(call, id, patient=True) as request:
        tasks = [target for target in request.plan.targets if is_task(request, target)]
        named = [target for target in tasks if fits(dataset, target.physical)]
        if len(named) != 1:
            names = ", ".join(target.label for target in named or tasks)
            raise NotFound(f"Name one task of {id}: {names}." if tasks else f"{id} has no tasks for owners.")
        if request.is_open:
            with call.store.read() as db:
                _refuse_identifiers_in([note], records.unseal(db, call.home, id))
            request.recompute_due, request.due_at = True, call.now()
        request.attestations[named[0].label] = Attestation(call.principal.name, call.now(), note)
        with call.store.write() as write:
            records.save_request(write, request)
            alerts.set_deadline(write, call, request)
            record_change(
                write, call.principal, "erasure.attested", id, {"dataset": named[0].label, "note": note}
            )
    return show_erasure(call, id)


@operation("POST", "/erasures/identifiers", "privacy")
def reveal_identifiers(call: Call, id: str) -> list[list[str]]:
    """Each person's identifiers, for an owner who erases by hand. Audited; only until lookback closes."""
    with call.store.write() as write:
        records.load_request(write.db, id)
        people = records.unseal(write.db, call.home, id)
        record_change(write, call.principal, "erasure.revealed", id)
    return [[f"{known.kind}={known.value}" for known in own_in([person])] for person in people]


@operation("POST", "/erasures/cancel", "privacy")
def cancel_erasure(call: Call, id: str) -> Progress:
    """Stop, put changed settings back, and destroy the request's key. What has been erased stays so."""
    with running.exclusively(call, id, patient=True) as request, Connections(call) as connections:
        if not request.is_open:
            raise Conflict(f"{id} is already {request.state}.")
        close(call, connections, request, [], "cancelled")
    for name in request.regions:
        try:
            ask_region(call, name, Ask(order=order_for(request, name)))
        except HeadwaterError as error:
            raise Unavailable(
                f"{id} is cancelled here, and goes on in {name}. Cancel it there. {error}"
            ) from None
    return show_erasure(call, id)


def _due(call: Call) -> list[str]:
    with call.store.read() as db:
        return records.due_requests(db, call.now())


@periodic("erasures", SECOND // 2, when=_due)
def run_erasures(call: Call) -> None:
    for id in _due(call):
        running.advance(call, id)


@periodic("erasure-deadlines", HOUR)
def watch_deadlines(call: Call) -> None:
    with call.store.read() as db:
        late = [one for one in records.all_requests(db) if alerts.deadline_severity(one, call.now())]
    for request in late:
        with call.store.write() as write:
            alerts.set_deadline(write, call, records.load_request(write.db, request.id))
