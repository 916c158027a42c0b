"""The side of the region in which a request was made."""

from contextlib import closing

import msgspec
from msgspec.structs import replace

from headwater.access.call import Call
from headwater.access.operations import API_PREFIX
from headwater.model.errors import HeadwaterError, InvalidInput
from headwater.privacy.classes.catalog import Classified, stated_classes
from headwater.privacy.erasers.connections import Connections
from headwater.privacy.plan.model import Choices, Context, Plan, RegionPlan
from headwater.privacy.plan.people import Person, merged
from headwater.privacy.plan.planning import make_plan
from headwater.privacy.regions import messages
from headwater.privacy.regions.messages import Answer, Ask
from headwater.regions.copying import client_for, sync_regions
from headwater.regions.feed import here_in
from headwater.regions.names import renamed

ALL = "all"
MAX_EXCHANGES = 8
PLANNING_SECONDS = 280


def ask_region(call: Call, name: str, ask: Ask) -> Answer:
    here = here_in(call)
    if (peer := call.settings.regions.peers.get(name)) is None:
        raise InvalidInput(f"The region {name} is no longer configured. Put it back under regions.peers.")
    classes = renamed([*stated_classes(call), *ask.classes], list[Classified], here, outward=True)
    sealed = messages.seal(peer, replace(ask, classes=classes), messages.direction(here, name))
    with closing(client_for(peer, PLANNING_SECONDS)) as client:
        body, headers = (
            msgspec.json.encode({"sender": here, "sealed": sealed}),
            {"Content-Type": "application/json"},
        )
        reply = client.send("POST", API_PREFIX + messages.PATH, content=body, headers=headers)
    try:
        answer = messages.unseal(peer, msgspec.json.decode(reply, type=bytes), sealed, Answer)
    except msgspec.DecodeError:
        raise HeadwaterError(f"{client.place} did not answer as Headwater does. Check its url.") from None
    return replace(answer, classes=renamed(answer.classes, list[Classified], here, outward=False))


def plan_everywhere(
    call: Call, people: list[Person], choices: Choices
) -> tuple[Plan, list[Person], Choices, Context]:
    """Keys go back and forth until no region learns another, so that all are resolved before any is deleted.

    Confirming `all` stands for the doubts that the plan has now, and for none that come up later.
    """
    regions, foreign = dict[str, RegionPlan](), list[Classified]()
    if call.settings.regions.peers:
        sync_regions.function(call)
    for name in sorted(call.settings.regions.peers):
        try:
            foreign += ask_region(call, name, Ask()).classes
            regions[name] = RegionPlan()
        except HeadwaterError as error:
            regions[name] = RegionPlan(problem=str(error))
    context, told = Context(foreign=tuple(foreign)), dict[str | None, list[Person]]()
    for _ in range(MAX_EXCHANGES):
        if told.get(None) != people:
            with Connections(call) as connections:
                plan, found = make_plan(call, connections, people, choices, context)
            told[None] = people = merged(people, found)
        for name in [name for name, one in regions.items() if not one.problem and told.get(name) != people]:
            try:
                answer = ask_region(call, name, Ask(people, choices, foreign))
                regions[name], people = answer.plan, merged(people, answer.people)
            except HeadwaterError as error:
                regions[name] = RegionPlan(problem=str(error))
            told[name] = people
    plan = plan.with_regions(regions)
    named = tuple(id for id in choices.confirm if id != ALL)
    if ALL in choices.confirm:
        named += tuple(doubt.id for doubt in plan.doubts if doubt.id not in choices.reject)
        plan.doubts = [doubt for doubt in plan.doubts if doubt.id in choices.reject]
        for target in plan.targets:
            target.doubts = ()
    return plan, people, replace(choices, confirm=named), context
