"""`kafka scan`, `watch`, and what the latest scan saw."""

import signal
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from msgspec.structs import replace

from headwater.access.client import Client, connect
from headwater.cli import kafka_keys, kafka_status
from headwater.cli.kafka_options import (
    BootstrapOption,
    ConfigOption,
    SettingOption,
    cluster_for,
    overrides_in,
)
from headwater.cli.options import ClusterOption
from headwater.cli.origin import origin
from headwater.cli.output import FormatOption, Style, print_json, print_table, remark, say
from headwater.cli.saving import save
from headwater.cli.session import ask
from headwater.collectors.kafka.recording import Scanned
from headwater.collectors.kafka.watching import Scanner
from headwater.config.kafka import ConnectEndpoint
from headwater.governance.clusters import get_cluster, list_clusters
from headwater.model.errors import InvalidInput, Unavailable
from headwater.model.findings import Finding, has_errors
from headwater.model.text import counted
from headwater.model.time import SECOND, format_instant, now, parse_duration

app = typer.Typer()
_COLOURS: dict[str, Style] = {"error": "red", "warning": "yellow", "info": "dim"}

ConnectOption = Annotated[
    list[str] | None, typer.Option("--connect", metavar="URL", help="A Kafka Connect worker to ask as well.")
]
ContextOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="The registry context that holds its schemas.")
]


@app.command()
def scan(
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    workers: ConnectOption = None,
    context: ContextOption = None,
    rebuilt: Annotated[
        bool, typer.Option("--rebuilt", help="It replaces the cluster that had this address.")
    ] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")] = False,
    style: FormatOption = "text",
) -> None:
    """Map a cluster's topics, consumer groups and connectors. It changes nothing in Kafka."""
    scanner = scanner_for(bootstrap, cluster, config, setting, workers, context)
    with closing(connect()) as client:
        scanned = scanner.scan(client, rebuilt=rebuilt)
    if style == "json":
        print_json(scanned)
    else:
        _print_scan(scanned)
    raise typer.Exit(1 if has_errors(scanned.findings, strict=strict) else 0)


@app.command()
def watch(
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    workers: ConnectOption = None,
    context: ContextOption = None,
    every: Annotated[str | None, typer.Option(metavar="DURATION", help="The pause between scans.")] = None,
) -> None:
    """Scan again and again, and print each change. `serve` and `worker` do so for configured clusters."""
    scanner = scanner_for(bootstrap, cluster, config, setting, workers, context)
    pause = max(parse_duration(every or scanner.cluster.every) / SECOND, 0.1)
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    with closing(connect()) as client:
        _print_scan(first := scanner.scan(client))
        remark("Watching. Ctrl-C stops it.")
        findings = first.findings
        while not stop.wait(pause):
            findings = _print_news(scanner, client, findings)


def _print_news(scanner: Scanner, client: Client, standing: list[Finding]) -> list[Finding]:
    try:
        scanned = scanner.scan(client)
        changes, findings = scanned.changes, scanned.findings
    except Unavailable as error:
        changes, findings = [], [Finding("scan-failed", "warning", str(error))]
    moment = format_instant(now() // SECOND * SECOND)
    for change in changes:
        say((moment, "dim"), f" {change.kind} {change.name} {change.change}")
    _print_findings([finding for finding in findings if finding not in standing])
    print(end="", flush=True)
    return findings


def scanner_for(
    bootstrap: str | None,
    name: str | None,
    config: Path | None,
    settings: list[str] | None,
    workers: list[str] | None = None,
    context: str | None = None,
) -> Scanner:
    """Flags add to, or override, what the configuration says of a cluster."""
    name, cluster = cluster_for(bootstrap, name, config)
    known = {one.url for one in cluster.connect}
    cluster = replace(
        cluster,
        connect=(*cluster.connect, *(_endpoint(url) for url in workers or () if url not in known)),
        context=context or cluster.context,
    )
    return Scanner(cluster, name, overrides_in(settings))


def _endpoint(url: str) -> ConnectEndpoint:
    try:
        return msgspec.convert({"url": url if "://" in url else f"http://{url}"}, ConnectEndpoint)
    except msgspec.ValidationError as error:
        raise InvalidInput(
            f"--connect: {error}. Credentials go under kafka.clusters in headwater.yaml."
        ) from None


def _print_scan(scanned: Scanned) -> None:
    counts = [counted(scanned.topics, "topic"), counted(scanned.groups, "consumer group")]
    counts += [counted(scanned.acls, "ACL")] if scanned.acls is not None else []
    counts += [counted(scanned.connectors, "connector")] if scanned.connectors else []
    say((scanned.namespace, "bold"), f": {', '.join(counts)}.")
    changes = Counter((change.kind, change.change) for change in scanned.changes)
    summary = ", ".join(f"{counted(count, kind)} {change}" for (kind, change), count in changes.items())
    say(f"{summary}." if summary else "The map is unchanged.")
    if scanned.unknown_readers:
        say(f"Unknown readers, which may read any topic: {', '.join(scanned.unknown_readers)}.")
    _print_findings(scanned.findings)
    if not scanned.complete:
        say(("This scan is partial.", "yellow"), " What it could not see stays as it was.")
    print(end="", flush=True)


def _print_findings(findings: list[Finding]) -> None:
    for finding in findings:
        text = f" {finding.message} {finding.fix or ''}".rstrip()
        say((f"{finding.severity}:", _COLOURS[finding.severity]), text)


@app.command()
def clusters(style: FormatOption = "text") -> None:
    """List the scanned clusters, and say which cannot be reached."""
    found = ask(list_clusters)
    if style == "json":
        print_json(found)
    elif found:
        rows = [
            (
                c.namespace,
                c.name,
                c.topics,
                c.groups,
                c.scanned_at,
                c.failure or ("partial" if c.unseen else "ok"),
            )
            for c in found
        ]
        print_table(["Namespace", "Name", "Topics", "Groups", "Scanned", "State"], rows)
    else:
        say("No clusters. Scan one with: headwater kafka scan --bootstrap HOST:PORT")


@app.command()
def topics(cluster: ClusterOption = None, style: FormatOption = "text") -> None:
    """List topics as the latest scan saw them."""
    found = [topic for topic in ask(get_cluster, cluster).topics.values() if not topic.internal]
    if style == "json":
        print_json(found)
        return
    rows = []
    for topic in found:
        policy, retention = ((topic.config or {}).get(key) for key in ("cleanup.policy", "retention.ms"))
        rows.append(
            (topic.name, len(topic.partitions), topic.records, policy, retention, topic.streams_application)
        )
    print_table(["Topic", "Partitions", "Records", "Cleanup", "Retention (ms)", "Streams application"], rows)


@app.command()
def groups(cluster: ClusterOption = None, style: FormatOption = "text") -> None:
    """List consumer groups and their lag as the latest scan saw them."""
    found = list(ask(get_cluster, cluster).groups.values())
    if style == "json":
        print_json(found)
        return
    rows = [
        (g.name, g.state, len(g.members), g.lag(), ", ".join(g.topics) if g.readable else "unknown")
        for g in found
    ]
    print_table(["Group", "State", "Members", "Lag", "Topics"], rows)


@app.command()
def connectors(cluster: ClusterOption = None, style: FormatOption = "text") -> None:
    """List connectors as the latest scan saw them."""
    found = ask(get_cluster, cluster).connectors
    if style == "json":
        print_json(found)
        return
    rows = [(c.name, c.kind, c.state, c.owner, c.delivery, ", ".join(c.topics)) for c in found]
    print_table(["Connector", "Kind", "State", "Owner", "Delivery", "Topics"], rows)


app.command()(origin)


app.command()(kafka_status.status)
app.add_typer(kafka_keys.app, name="key")


@app.command("import")
def import_(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the contracts go.")] = Path(
        "contracts"
    ),
    bootstrap: BootstrapOption = None,
    cluster: ClusterOption = None,
    config: ConfigOption = None,
    setting: SettingOption = None,
    topic: Annotated[
        list[str] | None, typer.Option(metavar="PATTERN", help="Only these, such as 'payments.*'.")
    ] = None,
    owner: Annotated[str | None, typer.Option(metavar="TEAM", help="The team that owns them.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace files that are there.")] = False,
    style: FormatOption = "text",
) -> None:
    """Write a starter contract for each topic, from a new scan with --bootstrap, or else the latest."""
    from headwater.collectors.kafka.importing import starter_contracts

    with closing(connect()) as client:
        if bootstrap or config:
            cluster = scanner_for(bootstrap, cluster, config, setting).scan(client).namespace
        unseen = client.ask(get_cluster, cluster).unseen
        drafts = {folder / d.file: d for d in client.ask(starter_contracts, cluster, topic or [], owner)}
    kept = [str(path) for path in drafts if path.exists() and not force]
    written = {path: draft for path, draft in drafts.items() if force or not path.exists()}
    for path, draft in written.items():
        save(path, draft.text, force=force)
    bare = [draft.topic for draft in written.values() if not draft.has_schema]
    if style == "json":
        print_json(
            {"written": list(map(str, written)), "kept": kept, "without_schema": bare, "complete": not unseen}
        )
        return
    say(f"Wrote {counted(len(written), 'contract')} to {folder}, {len(bare)} of them without a schema.")
    if bare:
        say("Their schemas can come from `headwater registry import`, or `headwater init --from EVENTS`.")
    if kept:
        say(f"Kept {counted(len(kept), 'file')} that had a topic's name. --force replaces them.")
    _print_findings([Finding("scan-partial", "warning", one.reason) for one in unseen])
    say(f"Check each owner and consumer, then run: headwater plan {folder}")
