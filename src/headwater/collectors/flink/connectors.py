"""What a connector's options say is behind its table, named as OpenLineage and Kafka Connect name it."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from headwater.collectors.addresses import DATABASES, database_at
from headwater.collectors.flink.definitions import Definition
from headwater.lineage.events.naming import dataset_name, without_credentials
from headwater.model.names import ANY_DATASET, Name

_HOLD_NOTHING = ("datagen", "faker", "print", "blackhole")
_TOPICS = ("kafka", "upsert-kafka", "pulsar", "upsert-pulsar")
_DEFAULT_SCHEMAS = {"postgres": "public", "mssql": "dbo"}
_ENVELOPES = {"debezium": "after.", "ogg": "after.", "canal": "data.", "maxwell": "data."}
_PLAIN_TABLE = re.compile(r"[\w$.-]+")


def datasets_behind(table: Definition) -> list[Name] | None:
    """Empty if it holds no data, and None if its options do not say."""
    options = table.options
    connector = options.get("connector", options.get("connector.type", "")).lower()
    if connector in _HOLD_NOTHING:
        return []
    namespace, names = _place(connector, options)
    if not namespace or not names or not all(names) or "${" in namespace + "".join(names):
        return None
    return [dataset_name(namespace, name) for name in names]


def _place(connector: str, options: Mapping[str, str]) -> tuple[str | None, list[str]]:
    if connector in _TOPICS:
        servers, url = options.get("properties.bootstrap.servers"), options.get("service-url")
        listed = options.get("topic") or options.get("topics") or ""
        topics = [ANY_DATASET] if "topic-pattern" in options else [one.strip() for one in listed.split(";")]
        return f"kafka://{servers.split(',')[0].rpartition('://')[2].strip()}" if servers else url, topics
    if connector == "jdbc":
        namespace, database, schemas = database_at(options.get("url", ""))
        return namespace, [_table(namespace or "", database, next(iter(schemas), None), options)]
    if connector.endswith("-cdc") and connector[:-4] in DATABASES and (host := options.get("hostname")):
        platform, port = DATABASES[connector[:-4]]
        namespace = f"{platform}://{host}:{options.get('port', port)}"
        return namespace, [
            _table(namespace, options.get("database-name"), options.get("schema-name"), options)
        ]
    if connector.startswith(("elasticsearch", "opensearch")):
        host = without_credentials(options.get("hosts", "").split(";")[0]).rpartition("://")[2]
        return host and f"elasticsearch://{host}", [options.get("index", "")]
    if path := options.get("path") or options.get("table-path"):
        try:
            scheme, host, rest = urlsplit(without_credentials(path))[:3]
        except ValueError:
            return None, []
        if scheme in ("", "file"):
            return "file", [rest.rstrip("/")]
        scheme = re.sub(r"^s3[anp]$", "s3", scheme)
        return f"{scheme}://{host}", [rest.rstrip("/") if scheme == "hdfs" else rest.strip("/")]
    return None, []


def _table(namespace: str, database: str | None, schema: str | None, options: Mapping[str, str]) -> str:
    """Empty where the option is a query or a pattern."""
    platform, name = namespace.partition(":")[0], options.get("table-name", "")
    if "." not in name and (schema := schema or _DEFAULT_SCHEMAS.get(platform)):
        name = f"{schema}.{name}"
    if database and name.count(".") == (platform != "mysql"):
        name = f"{database}.{name}"
    name = re.sub(r'["`]', "", name)
    return name if _PLAIN_TABLE.fullmatch(name) and not name.endswith(".") else ""


def stored_path(table: Definition, path: str) -> str | None:
    """Where the dataset has a column. None for one that is only in the record's key."""
    options = table.options
    keys = (
        table.key if options.get("connector") == "upsert-kafka" else options.get("key.fields", "").split(";")
    )
    if options.get("value.fields-include", "").upper() == "EXCEPT_KEY" and path.partition(".")[0] in keys:
        return None
    return envelope_of(table) + path


def envelope_of(table: Definition) -> str:
    """Change formats hold the row inside a record of their own."""
    format = table.options.get("value.format") or table.options.get("format") or ""
    return _ENVELOPES.get(format.partition("-")[0], "")


def defines_its_records(table: Definition) -> bool:
    """A database's table may have more columns than the job declares; what it writes elsewhere does not."""
    return "table-name" not in table.options and not envelope_of(table)
