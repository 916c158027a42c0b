"""Consumer groups, their members and where they stand."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException

from headwater.kafka.clients import error_in
from headwater.kafka.scan_topics import Place
from headwater.kafka.snapshot import Group, Member, Position
from headwater.kafka.survey import TIMEOUT, Survey, refusal_in, unused_name

_RIGHT = "DESCRIBE on group *"


@dataclass(frozen=True)
class Listed:
    consumers: list[str]
    others: list[str]
    """Share groups and those of Streams' own protocol, which this client cannot describe."""


def list_groups(survey: Survey, *, may_describe_cluster: bool) -> Listed:
    admin = survey.admin
    if not may_describe_cluster:
        # Without that right, the broker lists only the groups that the principal may describe.
        (probe,) = admin.describe_consumer_groups([unused_name()], request_timeout=TIMEOUT).values()
        if error := refusal_in(probe):
            survey.failed("groups", "every group", _RIGHT, error)
    try:
        # Only this deprecated call names every kind of group.
        every = admin.list_groups(timeout=TIMEOUT)
        listing = admin.list_consumer_groups(request_timeout=TIMEOUT).result()
    except KafkaException as problem:
        survey.failed("groups", "the list of groups", _RIGHT, error_in(problem))
        return Listed([], [])
    for error in listing.errors:
        survey.failed("groups", "the list of groups", _RIGHT, error_in(error))
    consumers = {group.group_id for group in listing.valid}
    # Connect's workers and registries use groups to elect a leader, and read nothing through them.
    others = {str(group.id) for group in every if group.protocol_type in ("", "consumer", "share", "streams")}
    if "" in consumers | others:
        # Old Java clients commit under an empty name, which this client refuses to ask about.
        survey.miss("groups", "A group has an empty name, so its topics cannot be read. Give it a group.id.")
    return Listed(sorted(consumers - {""}), sorted(others - consumers - {""}))


def read_groups(survey: Survey, listed: Listed) -> tuple[dict[str, Any], dict[str, dict[Place, int]]]:
    """Each group's description and committed offsets, where the broker gives them."""
    admin, names = survey.admin, listed.consumers
    describing = admin.describe_consumer_groups(names, request_timeout=TIMEOUT) if names else {}
    fetching: dict[str, Any] = {}
    for name in (*names, *listed.others):
        request = [ConsumerGroupTopicPartitions(name)]
        fetching |= admin.list_consumer_group_offsets(request, request_timeout=TIMEOUT)
    described = dict(survey.answers(describing, "readers", "the groups {}", _RIGHT))
    committed = {
        name: {(one.topic, one.partition): one.offset for one in answer.topic_partitions if one.offset >= 0}
        for name, answer in survey.answers(fetching, "readers", "the groups {}", _RIGHT)
    }
    return described, committed


def build_groups(
    survey: Survey,
    listed: Listed,
    read: tuple[dict[str, Any], dict[str, dict[Place, int]]],
    starts: Mapping[Place, int],
    ends: Mapping[Place, int],
) -> dict[str, Group]:
    described, committed = read
    groups = {}
    for name in sorted((*listed.consumers, *listed.others)):
        offsets = sorted(committed.get(name, {}).items())
        positions = tuple(_position(place, at, starts.get(place), ends.get(place)) for place, at in offsets)
        if found := described.get(name):
            members = tuple(
                sorted(map(_member, found.members), key=lambda m: (m.client_id, m.host, m.topics))
            )
            groups[name] = Group(
                name, found.state.name.lower(), "consumer", members, positions, name in committed
            )
        elif name in listed.consumers:
            groups[name] = Group(name, positions=positions, readable=False)
        elif positions:
            groups[name] = Group(name, protocol="streams", positions=positions)
        else:
            groups[name] = Group(name, protocol="share", readable=False)
            survey.miss("readers", "The topics of {} cannot be read, as with every share group.", name)
    return groups


def _member(found: Any) -> Member:
    assigned = found.assignment.topic_partitions if found.assignment else ()
    return Member(found.client_id, found.host.lstrip("/"), tuple(sorted({one.topic for one in assigned})))


def _position(place: Place, committed: int, start: int | None, end: int | None) -> Position:
    lost = max((start or 0) - committed, 0)
    return Position(*place, committed, None if end is None else max(end - committed - lost, 0), lost)
