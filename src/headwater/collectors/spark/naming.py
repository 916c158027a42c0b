"""Datasets under the names that OpenLineage's own integrations give them, so that all agree."""

import json
import posixpath
import re
from urllib.parse import unquote, urlsplit

from headwater.collectors.addresses import database_at
from headwater.collectors.openlineage import Json
from headwater.lineage.events.naming import dataset_name
from headwater.model.names import Name

_SCHEMES = {"s3a": "s3", "s3n": "s3", "mssql": "sqlserver"}
_DRIVER = re.compile(r"jdbc:(\w+):")
_DEFAULT_SCHEMAS = {"postgres": "public", "redshift": "public", "sqlserver": "dbo"}
_PLAIN_TABLE = re.compile(r'[\w$."`\[\]]+')


def is_topic(place: Json) -> bool:
    return "kafka.bootstrap.servers" in place


def is_query(place: Json) -> bool:
    return "url" in place and not _PLAIN_TABLE.fullmatch(place.get("dbtable", ""))


def datasets_at(place: Json, report: Json) -> list[Name]:
    if is_topic(place):
        topics = (
            place.get("subscribe") or place.get("topic") or ",".join(json.loads(place.get("assign", "{}")))
        )
        cluster = f"kafka://{place['kafka.bootstrap.servers']}"
        return [dataset_name(cluster, topic.strip()) for topic in topics.split(",") if topic.strip()]
    if "url" in place:
        tables = (
            _tables_in(place.get("query") or place.get("dbtable", ""))
            if is_query(place)
            else [place["dbtable"]]
        )
        return [_in_database(place["url"], table) for table in tables]
    paths = place.get("paths") or filter(None, [place.get("path")])
    return list(dict.fromkeys(_stored(path, report["folder"]) for path in paths)) or other_names(
        place, report
    )


def other_names(place: Json, report: Json) -> list[Name]:
    """A table's name in the catalog, beside its location."""
    if "table" not in place:
        return []
    metastore = urlsplit((report.get("metastore") or "").partition(",")[0]).netloc
    return [
        dataset_name(f"hive://{metastore}" if metastore else report["warehouse"].rstrip("/"), place["table"])
    ]


def _stored(path: str, folder: str) -> Name:
    """A partition, or a pattern of files, stands for the folder above it."""
    scheme, host, rest = re.fullmatch(r"(?:(\w+):(?://([^/]*))?)?(.*)", path, re.DOTALL).groups()  # type: ignore[union-attr]
    rest = re.sub(r"/[^/]*[=*?{].*", "", unquote(rest) if scheme else rest).rstrip("/")
    if scheme in (None, "file"):
        return dataset_name("file", posixpath.normpath(posixpath.join(folder, rest)))
    scheme = _SCHEMES.get(scheme, scheme)
    is_bucket = scheme not in ("hdfs", "dbfs")
    return dataset_name(
        f"{scheme}://{host}" if host else scheme, (rest.lstrip("/") if is_bucket else rest) or "/"
    )


def _in_database(url: str, table: str) -> Name:
    namespace, database, schemas = database_at(url)
    # An address that names no host, as an embedded database's does, is known by its driver.
    driver = _DRIVER.match(url)
    scheme, _, host = (namespace or f"jdbc://{driver[1] if driver else 'default'}").partition("://")
    scheme = _SCHEMES.get(scheme, scheme)
    host += ":5439" * (scheme == "redshift" and ":" not in host)
    folds = scheme in ("postgres", "redshift")
    parts = [
        part.strip('"`[]') if part[:1] in '"`[' or not folds else part.lower() for part in table.split(".")
    ]
    if len(parts) == 1 and scheme in _DEFAULT_SCHEMAS:
        parts.insert(0, next(iter(schemas), _DEFAULT_SCHEMAS[scheme]))
    if database and len(parts) < (2 if scheme == "mysql" else 3):
        parts.insert(0, database)
    return dataset_name(f"{scheme}://{host}", ".".join(parts))


def _tables_in(query: str) -> list[str]:
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError

    try:
        tree = parse_one(f"SELECT * FROM {query}" if query.lstrip().startswith("(") else query)
    except (SqlglotError, RecursionError):
        return []
    own = {cte.alias for cte in tree.find_all(exp.CTE)}
    return [".".join(part.sql() for part in t.parts) for t in tree.find_all(exp.Table) if t.name not in own]
