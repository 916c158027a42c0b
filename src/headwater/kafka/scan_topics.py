"""Topics, their settings and their offsets."""

import re
from collections.abc import Collection, Container, Iterable, Mapping
from typing import Any

from confluent_kafka import TopicCollection, TopicPartition
from confluent_kafka.admin import ConfigResource, ConfigSource, OffsetSpec, ResourceType

from headwater.kafka.snapshot import KEPT_SETTINGS, Partition, Topic
from headwater.kafka.survey import TIMEOUT, Survey, refusal_in, unused_name

Place = tuple[str, int]

_ON_TOPIC = ConfigSource.DYNAMIC_TOPIC_CONFIG.value
_INTERNAL = re.compile(r"__.*|_schemas|_confluent.*|mm2-.*\.internal|.*\.checkpoints\.internal")
_CONNECT_STORAGE = re.compile(r"(.*[._-])?connect([._-].*)?[._-](configs?|offsets?|status(es)?)")
_STREAMS = re.compile(r".+-(changelog|repartition|subscription-(registration|response)-topic)", re.IGNORECASE)
_GENERATED = re.compile(r"(.+?)-K(STREAM|TABLE)-")


def check_sight(survey: Survey, listed: Container[str], known: Iterable[str]) -> bool:
    """A broker leaves out what a principal may not see, so absence is confirmed. Returns whether it is."""
    probe = unused_name()
    asked = TopicCollection([probe, *(name for name in known if name not in listed)])
    # A copy, since the client fills in its own dictionary later.
    futures = dict(survey.admin.describe_topics(asked, request_timeout=TIMEOUT))
    if error := refusal_in(futures.pop(probe)):
        survey.failed("topics", "every topic", "DESCRIBE on topic *", error)
        return False
    for name, _ in survey.answers(futures, "topics", "the topics {}", "DESCRIBE on them"):
        survey.miss("topics", "The brokers disagree on whether {} exists. Scan again.", name)
    return True


def ask_settings(survey: Survey, names: Collection[str]) -> Mapping[Any, Any]:
    resources = [ConfigResource(ResourceType.TOPIC, name) for name in names]
    return survey.admin.describe_configs(resources, request_timeout=TIMEOUT) if resources else {}


def ask_offsets(survey: Survey, specs: Mapping[Place, Any]) -> Mapping[Any, Any]:
    wanted = {TopicPartition(*place): spec for place, spec in specs.items()}
    return survey.admin.list_offsets(wanted, request_timeout=TIMEOUT) if wanted else {}


def offsets_in(survey: Survey, futures: Mapping[Any, Any], part: str = "offset") -> dict[Place, int]:
    answers = survey.answers(futures, "offsets", "the offsets of {}", "DESCRIBE on those topics")
    found = (((place.topic, place.partition), getattr(answer, part)) for place, answer in answers)
    return {place: value for place, value in found if value >= 0}


def record_times(survey: Survey, ends: Mapping[Place, int]) -> tuple[dict[Place, int], dict[Place, int]]:
    """Of the first and of the newest record, from the broker's index: no record is fetched."""
    specs = (OffsetSpec.for_timestamp(0), OffsetSpec.max_timestamp())
    asked = [ask_offsets(survey, dict.fromkeys(ends, spec)) for spec in specs]
    oldest, newest = (offsets_in(survey, futures, "timestamp") for futures in asked)
    # A broker before Kafka 3.0 takes the request for the newest as one for a time, and gives the first.
    doubted = {
        place: OffsetSpec.for_timestamp(at + 1) for place, at in newest.items() if at == oldest.get(place)
    }
    for place, later in offsets_in(survey, ask_offsets(survey, doubted)).items():
        if later < ends[place]:
            del newest[place]
    return _in_microseconds(oldest), _in_microseconds(newest)


def _in_microseconds(millis: Mapping[Place, int]) -> dict[Place, int]:
    return {place: at * 1000 for place, at in millis.items()}


def build_topics(
    survey: Survey,
    listed: Mapping[str, Any],
    settings: Mapping[Any, Any],
    columns: tuple[Mapping[Place, int], ...],
    groups: Container[str],
) -> dict[str, Topic]:
    """`columns` are the starts, ends, oldest times and newest times."""
    answers = survey.answers(settings, "config", "the settings of {}", "DESCRIBE_CONFIGS on topic *")
    entries = {resource.name: found for resource, found in answers}
    topics = {}
    for name in sorted(listed):
        config, overridden = _settings(entries[name]) if name in entries else (None, ())
        partitions = tuple(
            _partition(name, one, columns) for _, one in sorted(listed[name].partitions.items())
        )
        application = streams_application(name, groups)
        topics[name] = Topic(name, partitions, config, overridden, is_internal(name, config), application)
    return topics


def _settings(entries: Mapping[str, Any]) -> tuple[dict[str, str], tuple[str, ...]]:
    own = sorted(
        key for key, entry in entries.items() if entry.source == _ON_TOPIC and not entry.is_sensitive
    )
    kept = (entries.get(key) for key in (*KEPT_SETTINGS, *own))
    return {entry.name: entry.value for entry in kept if entry and entry.value is not None}, tuple(own)


def _partition(topic: str, found: Any, columns: tuple[Mapping[Place, int], ...]) -> Partition:
    start, end, oldest, newest = (column.get((topic, found.id)) for column in columns)
    return Partition(
        found.id, start, end, len(found.replicas), len(found.isrs), found.leader >= 0, oldest, newest
    )


def is_internal(name: str, config: Mapping[str, str] | None) -> bool:
    compacted = config is None or config.get("cleanup.policy") == "compact"
    return bool(_INTERNAL.fullmatch(name) or (compacted and _CONNECT_STORAGE.fullmatch(name)))


def streams_application(topic: str, groups: Container[str]) -> str | None:
    """Streams starts such a topic's name with its application id, which is also its group's name."""
    if not _STREAMS.fullmatch(topic):
        return None
    stem = topic.rpartition("-")[0]
    while stem := stem.rpartition("-")[0]:
        if stem in groups:
            return stem
    generated = _GENERATED.match(topic)
    return generated[1] if generated else None
