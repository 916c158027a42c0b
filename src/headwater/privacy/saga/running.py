"""A request from round to round, until its lookback closes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from headwater.access.background import leased
from headwater.access.call import Call
from headwater.config.privacy import AirflowSettings
from headwater.model.errors import Conflict, HeadwaterError
from headwater.model.time import HOUR
from headwater.privacy.erasers.connections import Connections
from headwater.privacy.plan.people import Person
from headwater.privacy.plan.planning import make_plan
from headwater.privacy.saga import alerts, records
from headwater.privacy.saga.approval import confine
from headwater.privacy.saga.closing import close, destroy_key, remember
from headwater.privacy.saga.ending import end_round, set_back
from headwater.privacy.saga.model import Request
from headwater.privacy.saga.steps import POLL, Round, Selection, Stage

PATIENCE_SECONDS = 30


class Busy(Conflict):
    pass


@contextmanager
def exclusively(call: Call, id: str, *, patient: bool = False) -> Iterator[Request]:
    """A person is patient: a worker that has just recorded its last step still holds the lease."""
    deadline = time.monotonic() + PATIENCE_SECONDS * patient
    while True:
        with leased(call.store, f"erasure:{id}") as is_mine:
            if is_mine:
                with call.store.read() as db:
                    request = records.load_request(db, id)
                yield request
                return
        if time.monotonic() >= deadline:
            raise Busy(f"{id} is being worked on. Try again in a moment.")
        time.sleep(0.1)


def advance(call: Call, id: str, show: Callable[[str], None] = lambda text: None) -> None:
    """Does what is due, unless another worker is at it. `show` is told of each step as it begins."""

    def every_step(stage: Stage, target: str) -> bool:
        show(f"{stage}: {target}")
        return True

    with suppress(Busy), exclusively(call, id) as request:
        while request.due_at <= call.now():
            if not request.is_open:
                destroy_key(call, request)
            elif airflow := call.settings.privacy.airflow:
                _hand_over(call, request, airflow)
                return
            else:
                # Afresh for each round, so that nothing that an eraser remembers is stale.
                with Connections(call) as connections:
                    work(call, connections, request, every_step)


def _hand_over(call: Call, request: Request, airflow: AirflowSettings) -> None:
    """Once for each round, and again each hour in case its run has failed for good."""
    from headwater.privacy.saga.airflow import trigger

    due = request.round + (request.round_began is None)
    run_id = f"{request.id}.{due}.{request.setbacks}.{(call.now() - request.opened_at) // HOUR}"
    if run_id != request.handed_over:
        try:
            trigger(airflow, request.id, run_id)
        except HeadwaterError as error:
            set_back(call, request, [str(error)])
            return
        request.handed_over = run_id
        with call.store.write() as write:
            records.save_request(write, request)


def work(
    call: Call, connections: Connections, request: Request, selected: Selection
) -> set[tuple[Stage, str]]:
    """Plans the round if need be, does what it can of the selected steps, and returns all that are done."""
    try:
        with call.store.read() as db:
            people = records.unseal(db, call.home, request.id)
        if request.round_began is None:
            people = _plan_again(call, connections, request, people)
        if request.round_began is None:
            return set()
        with call.store.read() as db:
            round = Round(call, connections, request, people, records.load_steps(db, request), selected)
        if not round.run():
            waiting = (step.at for step in round.steps.values() if step.state == "waiting")
            request.due_at = max(min(waiting, default=0), call.now() + POLL // 10)
            with call.store.write() as write:
                records.save_request(write, request)
        elif end_round(call, request, round.steps):
            close(call, connections, request, round.people, "closed")
    except HeadwaterError as error:
        set_back(call, request, [str(error)])
        return set()
    return round.passed


def _plan_again(call: Call, connections: Connections, request: Request, people: list[Person]) -> list[Person]:
    began, context = call.now(), replace(request.context, proven=tuple(request.found), is_later=True)
    plan, found = make_plan(call, connections, people, request.choices, context)
    people = found if confine(request, plan) else people
    if plan.doubts:
        request.state, request.plan.doubts = "held", plan.doubts
        confirm = f"If so, run `headwater erasure confirm {request.id} {plan.doubts[0].id}`."
        set_back(call, request, [*(doubt.question for doubt in plan.doubts), confirm])
        return people
    told = {target.label for target in request.plan.targets if target.action == "manual"}
    # A dataset that has left the plan since, say by being dropped, keeps its place in the certificate.
    labels = {target.label for target in plan.targets}
    request.departed |= {t.label: t for t in request.plan.targets if t.label not in labels}
    request.plan, request.round, request.round_began = plan, request.round + 1, began
    request.state = "watching" if request.lookback_until else "running"
    with call.store.write() as write:
        records.save_request(write, request)
        records.drop_earlier_steps(write, request)
        remember(write, call, request, people)
        tasks = (target for target in plan.targets if target.action == "manual" and target.label not in told)
        alerts.hand_out(write, call, request, tasks)
    return people
