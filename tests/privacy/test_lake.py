import codecs
import gzip
import io
import json
import resource
import struct
import threading
from datetime import UTC, datetime
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from deltalake.exceptions import CommitFailedError

from headwater.model import time
from headwater.model.errors import Unavailable
from headwater.privacy.erasers.connections import Connections
from headwater.privacy.erasers.lake import s3 as s3_eraser
from headwater.privacy.erasers.lake.delta import Delta
from headwater.privacy.erasers.lake.folder import LocalFolder
from headwater.privacy.erasers.matching import Among, Change, Erasure
from tests.support.erasure import ANN, BOB, CY, source, store, traces, verdicts

PEOPLE = pa.table({"email": [ANN, BOB, CY], "n": [1, 2, 3], "name": ["Aaa Ann", "Bob", "Cy"]})


def emails(path, **options):
    table = DeltaTable(str(path), **options)
    return sorted(
        pa.table(QueryBuilder().register("t", table).execute("SELECT email FROM t").read_all())[
            "email"
        ].to_pylist(),
        key=str,
    )


@pytest.fixture
def delta(estate):
    estate.flow("people", email="customers:email")
    return estate.lake / "people"


def erased_cleanly(estate, folder):
    assert traces(folder)
    certificate = estate.erase()
    assert (verdicts(certificate, folder.name), traces(folder)) == (("none", "none"), []), store(
        certificate, folder.name
    )


@pytest.mark.parametrize(
    "properties", [{}, {"delta.enableChangeDataFeed": "true"}, {"delta.enableDeletionVectors": "true"}]
)
def test_delta_keeps_no_trace_in_files_statistics_checkpoints_or_the_feed(estate, delta, properties):
    write_deltalake(delta, PEOPLE.slice(2), configuration=properties)
    write_deltalake(delta, PEOPLE.slice(0, 2), mode="append")
    DeltaTable(delta).create_checkpoint()
    write_deltalake(delta, PEOPLE.slice(2), mode="append")
    DeltaTable(delta).compact_logs(0, 2)
    erased_cleanly(estate, delta)
    assert emails(delta) == [BOB, CY, CY]
    assert traces(delta, "aaa ann") == traces(delta, "headwater-salt") == []
    # History that never held the person is still there.
    assert emails(delta, version=0) == [CY]


def test_delta_is_purged_of_an_overwritten_value_and_of_an_earlier_predicate(estate, delta):
    write_deltalake(delta, PEOPLE)
    DeltaTable(delta).update({"email": "'new@example.com'"}, predicate=f"email = '{ANN}'")
    assert estate.actions()["people"] == ("delete", 0)
    erased_cleanly(estate, delta)
    assert len(emails(delta)) == 3


def test_delta_statistics_that_hold_only_the_start_of_a_long_value(estate, delta):
    long = f"{'a' * 70}@example.com"
    estate.sql(f"UPDATE customers SET email = '{long}' WHERE customer_id = 7001")
    write_deltalake(delta, pa.table({"email": [long, BOB]}))
    DeltaTable(delta).delete("email LIKE 'aa%'")
    DeltaTable(delta).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert traces(delta, "a" * 40)
    estate.erase(f"email={long}")
    assert traces(delta, "a" * 40) == []


def test_delta_is_anonymised_in_nested_columns_by_a_numeric_key(estate):
    rows = [{"who": {"id": 7001, "email": ANN}, "n": 1}, {"who": {"id": 7002, "email": BOB}, "n": 2}]
    write_deltalake(folder := estate.lake / "nested", pa.Table.from_pylist(rows))
    estate.flow("nested", **{"who.id": "customers:customer_id"})
    estate.configure(
        rules=[{"datasets": "nested", "action": "anonymise", "columns": ["who.email", "who.id"]}]
    )
    erased_cleanly(estate, folder)
    left = pa.table(
        QueryBuilder().register("t", DeltaTable(folder)).execute("SELECT * FROM t ORDER BY n").read_all()
    )
    assert left.to_pylist() == [{"who": {"id": None, "email": None}, "n": 1}, rows[1]]
    assert traces(folder / "_delta_log", '\\"id\\":7001') == []


def z85(data):
    letters = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
    data += bytes(-len(data) % 4)
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(letters[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def test_a_row_that_a_deletion_vector_hides_is_removed_too(estate, delta):
    write_deltalake(delta, PEOPLE, configuration={"delta.enableDeletionVectors": "true"})
    lines = (delta / "_delta_log" / f"{0:020}.json").read_text().splitlines()
    add = next(action["add"] for action in map(json.loads, lines) if "add" in action)
    # A 64-bit Roaring bitmap that holds row 0, as another engine would write it.
    bitmap = struct.pack("<IQI", 1681511377, 1, 0) + struct.pack("<IIHHIH", 12346, 1, 0, 0, 16, 0)
    vector = {"storageType": "i", "pathOrInlineDv": z85(bitmap), "sizeInBytes": len(bitmap), "cardinality": 1}
    actions = [
        {"remove": {"path": add["path"], "dataChange": True, "deletionTimestamp": 1}},
        {"add": add | {"deletionVector": vector}},
    ]
    (delta / "_delta_log" / f"{1:020}.json").write_text("\n".join(map(json.dumps, actions)))
    assert emails(delta) == [BOB, CY]
    erased_cleanly(estate, delta)
    assert emails(delta) == [BOB, CY]


def commit(table, version, *actions, name="json"):
    (table / "_delta_log" / f"{version:020}.{name}").write_text("\n".join(map(json.dumps, actions)))


def with_features(*names, readers=()):
    versions = {"minReaderVersion": 3, "minWriterVersion": 7}
    return {"protocol": versions | {"readerFeatures": readers, "writerFeatures": names}}


@pytest.mark.parametrize(("features", "readers"), [(["identityColumns"], []), (["future"], ["future"])])
def test_a_delta_feature_that_cannot_be_written_makes_a_task(estate, delta, features, readers):
    write_deltalake(delta, PEOPLE)
    commit(delta, 1, with_features(*features, readers=readers))
    certificate = estate.erase()
    assert certificate.status == "incomplete"
    assert f"uses {features[0].lower()}" in store(certificate, "people").reason.lower()


def test_delta_is_purged_of_sidecars_checksums_notes_and_abandoned_commits(estate, delta):
    estate.clock.instant = time.now() + 2 * time.DAY
    write_deltalake(delta, PEOPLE)
    log = delta / "_delta_log"
    first = [json.loads(line) for line in (log / f"{0:020}.json").read_text().splitlines()]
    add, metadata = (next(one for one in first if kind in one) for kind in ("add", "metaData"))
    protocol = with_features("v2Checkpoint", readers=["v2Checkpoint"])
    commit(delta, 1, protocol, {"commitInfo": {"userMetadata": f"Fix for {ANN}"}})
    DeltaTable(delta).create_checkpoint()
    (log / "_sidecars").mkdir()
    classic, sidecar = log / f"{1:020}.checkpoint.parquet", log / "_sidecars" / f"{uuid4()}.parquet"
    files = pq.read_table(classic, columns=["add", "remove"])
    pq.write_table(files.filter(files["add"].is_valid()), sidecar)
    classic.unlink(), (log / "_last_checkpoint").unlink()
    pointer = {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 1}
    actions = ({"checkpointMetadata": {"version": 1}}, protocol, metadata, {"sidecar": pointer})
    commit(delta, 1, *actions, name=f"checkpoint.{uuid4()}.json")
    commit(delta, 0, {"allFiles": [add["add"] | {"stats": '{"minValues": {"name": "Aaa Ann"}}'}]}, name="crc")
    (log / f".{2:020}.json.{uuid4()}.tmp").write_text(json.dumps(add))
    assert emails(delta) == [ANN, BOB, CY]
    erased_cleanly(estate, delta)
    assert (emails(delta), traces(delta, "aaa ann")) == ([BOB, CY], [])


def test_an_orphan_waits_until_it_cannot_be_a_write_in_progress(estate, delta):
    estate.clock.instant = time.now()
    write_deltalake(delta, PEOPLE)
    (delta / "_temporary").mkdir()
    pq.write_table(PEOPLE, delta / "_temporary" / "part-0.parquet")
    certificate = estate.erase()
    assert (certificate.status, verdicts(certificate, "people")) == ("scheduled", ("none", "later"))
    assert (estate.later(certificate.request, "25h").status, traces(delta)) == ("complete", [])


def test_a_partition_in_the_log_gets_a_date_beside_live_writers(estate, delta):
    write_deltalake(delta, PEOPLE, partition_by="email")
    certificate = estate.erase()
    assert (verdicts(certificate, "people"), store(certificate, "people").until[:10]) == (
        ("none", "later"),
        "2026-07-08",
    )
    assert all("_delta_log" in path for path in traces(delta))


def test_alone_the_log_is_cut_and_its_settings_come_back_after_a_crash(estate, delta, monkeypatch):
    kept = {"delta.logRetentionDuration": "interval 90 days"}
    write_deltalake(delta, PEOPLE, partition_by="email", configuration=kept)
    write_deltalake(delta, PEOPLE.slice(0, 1), mode="append")
    DeltaTable(delta).compact_logs(0, 1)
    estate.privacy["connections"]["lake"]["exclusive"] = True
    estate.configure()
    request = estate.start()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DeltaTable, "cleanup_metadata", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        patch.setattr(Delta, "restore", lambda *_: None)
        estate.run(request)
    assert DeltaTable(delta).metadata().configuration["delta.logRetentionDuration"] == "interval 0 seconds"
    assert (estate.run(request).status, traces(delta), emails(delta)) == ("complete", [], [BOB, CY])
    assert DeltaTable(delta).metadata().configuration == kept | {
        "delta.deletedFileRetentionDuration": "interval 7 days"
    }


def test_a_log_that_its_owner_keeps_is_not_cut(estate, delta):
    write_deltalake(
        delta, PEOPLE, partition_by="email", configuration={"delta.enableExpiredLogCleanup": "false"}
    )
    estate.privacy["connections"]["lake"]["exclusive"] = True
    estate.configure()
    assert estate.erase().status == "residual"
    assert (delta / "_delta_log" / f"{0:020}.json").exists()


def test_an_append_only_table_becomes_a_task(estate, delta):
    write_deltalake(delta, PEOPLE, configuration={"delta.appendOnly": "true"})
    certificate = estate.erase()
    assert certificate.status == "incomplete" and "append-only" in store(certificate, "people").reason


def test_a_live_appender_loses_no_row(estate, delta):
    people = [f"person{number}@example.com" for number in range(4)]
    write_deltalake(delta, pa.table({"email": people}))
    acknowledged, stop = [], threading.Event()

    def append():
        while not stop.wait(0.05):
            try:
                write_deltalake(
                    delta, pa.table({"email": [email := f"{uuid4()}@example.com"]}), mode="append"
                )
            except CommitFailedError:
                continue
            acknowledged.append(email)

    (appender := threading.Thread(target=append)).start()
    try:
        requests = [estate.erase(f"email={email}").request for email in people]
    finally:
        stop.set()
        appender.join()
    # A delete that the appender overtook may have left a copy of the next person in an orphan.
    estate.clock.instant = time.now()
    for request in requests:
        assert (certificate := estate.later(request, "25h")).status == "complete", store(
            certificate, "people"
        )
    assert acknowledged and emails(delta) == sorted(acknowledged)
    assert not any(traces(delta, email) for email in people)


def test_parquet_keeps_its_layout_and_other_files_are_not_touched(estate):
    (folder := estate.lake / "export").mkdir()
    at = pa.array([datetime(2026, 1, 1, tzinfo=UTC)] * 3, pa.timestamp("us", "UTC"))
    table = PEOPLE.set_column(0, "Email", PEOPLE["email"].dictionary_encode()).append_column("at", at)
    pq.write_table(table, folder / "a.parquet", compression="zstd", row_group_size=2)
    pq.write_table(PEOPLE.slice(1), folder / "b.parquet")
    # No row of this one is the person's, but its dictionary has every value.
    pq.write_table(table.slice(1), folder / "c.parquet")
    (folder / ".a.parquet.crc").write_bytes(b"sum")
    (folder / "_SUCCESS").touch()
    (folder / "a.parquet").chmod(0o640)
    before = (folder / "b.parquet").stat().st_mtime_ns
    estate.flow("export", email="customers:email")
    erased_cleanly(estate, folder)
    file = pq.ParquetFile(folder / "a.parquet")
    assert file.read().to_pylist() == table.slice(1).to_pylist() and file.schema_arrow == table.schema
    assert (
        file.metadata.row_group(0).column(0).compression,
        (folder / "a.parquet").stat().st_mode & 0o777,
    ) == ("ZSTD", 0o640)
    assert (folder / "b.parquet").stat().st_mtime_ns == before and not (folder / ".a.parquet.crc").exists()


def test_parquet_partitions_lists_floats_and_binary_hashes(estate):
    import hashlib

    pq.write_to_dataset(PEOPLE, estate.lake / "parted", partition_cols=["email"])
    pq.write_table(
        pa.table({"to": [[{"email": ANN}], [{"email": BOB}], None]}), estate.lake / "listed.parquet"
    )
    pq.write_table(pa.table({"id": [7001.0, 7002.0, None]}), estate.lake / "floats.parquet")
    pq.write_table(
        pa.table({"h": [hashlib.md5(e.encode()).digest() for e in (ANN, BOB)]}), estate.lake / "md5.parquet"
    )
    estate.flow("parted", email="customers:email")
    estate.flow("listed.parquet", **{"to.email": "customers:email"})
    estate.flow("floats.parquet", id="customers:customer_id")
    estate.flow("md5.parquet", h=[source("customers:email", subtype="TRANSFORMATION", masking=True)])
    assert (estate.erase().status, traces(estate.lake)) == ("complete", [])
    left = [
        len(pq.read_table(estate.lake / name))
        for name in ("parted", "listed.parquet", "floats.parquet", "md5.parquet")
    ]
    assert left == [2, 2, 2, 1]


HEAD, OWN, OTHERS = (
    "id,Email,note\n",
    f'1,{ANN.upper()},"two\nlines"\n',
    f'2,{BOB},"Zoë, ""quoted"""\n\n3,{CY},',
)
SAVED = {
    "plain": lambda text: text.encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "windows": lambda text: text.encode("cp1252"),
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "title": lambda text: f"Mailing list\n\n{text}".encode(),
    "padded title": lambda text: f"Mailing list,,\n,,\n{text}".encode(),
    "spaced cells": lambda text: text.replace(',"', ', "').encode(),
    "mixed encodings": lambda text: text.encode() + b"\xe9",
    "spaced heading": lambda text: text.replace("Email", " EMAIL ").encode(),
}


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_csv_as_people_save_it_loses_the_persons_row_and_no_other_byte(estate, saved):
    (file := estate.lake / "list.csv").write_bytes(saved(HEAD + OWN + OTHERS))
    estate.flow("list.csv", email="customers:email")
    erased_cleanly(estate, file)
    assert file.read_bytes() == saved(HEAD + OTHERS)


def test_csv_with_worded_headings_and_keys_as_floats(estate):
    (file := estate.lake / "sheet.csv").write_text("Customer ID,n\n7001.0,1\n7001.5,2\n7002.0,3\n")
    estate.flow("sheet.csv", customer_id="customers:customer_id")
    assert (estate.erase().status, file.read_text()) == ("complete", "Customer ID,n\n7001.5,2\n7002.0,3\n")


@pytest.mark.parametrize(
    ("rows", "left", "status"),
    [
        ('a,"=""7001""",\nb,\'7001,\nc,"7001,00",\nd,,7001\n', "", "complete"),
        ('a,"7,001",1\nb,1,1\n', 'a,"7,001",1\nb,1,1\n', "incomplete"),
        ("a,7001,\nb,7.001,\n", "b,7.001,\n", "incomplete"),
        ("Example, Ann,2,7001\nb,1,1\n", "Example, Ann,2,7001\nb,1,1\n", "incomplete"),
    ],
)
def test_a_key_as_spreadsheets_dress_it_is_erased_and_an_ambiguous_one_reported(estate, rows, left, status):
    (file := estate.lake / "sheet.CSV.GZ").write_bytes(gzip.compress(f"name,id,id\n{rows}".encode()))
    estate.flow(file.name, id="customers:customer_id")
    assert (estate.erase().status, gzip.decompress(file.read_bytes()).decode()) == (
        status,
        f"name,id,id\n{left}",
    )


def test_a_line_without_end_is_not_held_in_memory(estate):
    (estate.lake / "a.jsonl.gz").write_bytes(gzip.compress(b" " * 2**20) * 4000)
    estate.flow("a.jsonl.gz", email="customers:email")
    assert "a line of over 16,000,000" in store(estate.erase(), "a.jsonl.gz").not_inspected[0]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl.gz", "a.parquet", "table"])
def test_a_rewrite_that_runs_out_of_room_leaves_the_original_whole(estate, name):
    table = pa.table({"email": [ANN, *(uuid4().hex for _ in range(5000))]})
    if name == "table":
        write_deltalake(estate.lake / name, table)
    else:
        text = "\n".join(
            ["email", *table["email"].to_pylist()] if name == "a.csv" else map(json.dumps, table.to_pylist())
        )
        content = {"a.csv": text.encode(), "a.jsonl.gz": gzip.compress(text.encode())}
        (estate.lake / name).write_bytes(content.get(name) or parquet(table))

    def files():
        return {path: path.read_bytes() for path in estate.lake.rglob("*") if path.is_file()}

    before, usual = files(), resource.getrlimit(resource.RLIMIT_FSIZE)
    erasure = Erasure((Change((Among("email", "lower", frozenset([ANN])),)),))
    with pytest.raises(Unavailable, match="Make room"), Connections(estate.call).opened("lake") as eraser:
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, usual[1]))
        try:
            eraser.erase(name, erasure, None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert files() == before


def test_text_files_are_anonymised(estate):
    (estate.lake / "a.csv").write_text(f"email,n\n{ANN},1\n{BOB},2\n")
    lines = f'{{"user": {{"email": "{ANN}"}}, "n": 1}}\n{{"user":  {{"email": "{BOB}"}}, "n": 2.50}}\n'
    (estate.lake / "b.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    pq.write_table(PEOPLE, estate.lake / "c.parquet")
    for name, path in (("a.csv", "email"), ("b.jsonl.gz", "user.email"), ("c.parquet", "email")):
        estate.flow(name, **{path: "customers:email"})
    estate.configure(rules=[{"datasets": "lake://test/*", "action": "anonymise"}])
    assert (estate.erase().status, traces(estate.lake)) == ("complete", [])
    assert (estate.lake / "a.csv").read_text() == f"email,n\n,1\n{BOB},2\n"
    assert gzip.decompress((estate.lake / "b.jsonl.gz").read_bytes()).decode().splitlines() == [
        '{"user":{"email":null},"n":1}',
        lines.splitlines()[1],
    ]
    assert pq.read_table(estate.lake / "c.parquet").to_pydict() == PEOPLE.to_pydict() | {
        "email": [None, BOB, CY]
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.avro", b"Obj\x01", "not Parquet, CSV or JSON Lines"),
        ("b.parquet", b"PAR1 cut short", "not whole Parquet"),
        ("b.csv", f'email,n\n{ANN},"5 inch\n{BOB},2\n'.encode(), "stray quote"),
        ("b.csv", f"{ANN},1\n{BOB},2\n".encode(), "none of the columns"),
        ("b.csv", f"email\n{ANN}\n".encode("utf-16-le"), "UTF-16 without"),
        ("b.jsonl", b'{"email": "a"}\n{"email', "line 2"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone_and_owned_up_to(estate, name, content, cause):
    (folder := estate.lake / "mixed").mkdir()
    (folder / "a.csv").write_text(f"email\n{ANN}\n")
    (folder / name).write_bytes(content)
    estate.flow("mixed", email="customers:email")
    certificate = estate.erase()
    assert certificate.status == "incomplete" and cause in store(certificate, "mixed").not_inspected[0]
    assert ((folder / "a.csv").read_text(), (folder / name).read_bytes()) == ("email\n", content)


def test_free_text_is_reported_and_a_longer_address_is_not_taken_for_the_person(estate):
    estate.flow("notes.parquet", email="customers:email")
    estate.flow("alike.parquet", email="customers:email")
    pq.write_table(pa.table({"email": [BOB], "note": [f"Ask {ANN}."]}), estate.lake / "notes.parquet")
    pq.write_table(pa.table({"email": [f"jo{ANN}", f"{ANN}.au"]}), estate.lake / "alike.parquet")
    certificate = estate.erase()
    assert (verdicts(certificate, "notes.parquet"), verdicts(certificate, "alike.parquet")) == (
        ("yes", "yes"),
        ("none", "none"),
    )
    assert "in note" in store(certificate, "notes.parquet").remains[0].what


def test_a_batch_rewrites_each_file_once_and_an_append_meanwhile_is_kept(estate, monkeypatch):
    (file := estate.lake / "list.csv").write_text(f"email\n{ANN}\n{BOB}\n")
    estate.flow("list.csv", email="customers:email")
    rewrites, replace = [], LocalFolder.replace

    def appending_once(folder, stored, write):
        if not rewrites:
            file.write_text(file.read_text() + f"{CY}\n")
        rewrites.append(stored.path)
        replace(folder, stored, write)

    monkeypatch.setattr(LocalFolder, "replace", appending_once)
    assert estate.erase(f"email={ANN}", "customer_id=7002").status == "complete"
    assert (file.read_text(), len(rewrites)) == (f"email\n{CY}\n", 2)


def parquet(table):
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def test_s3_loses_old_versions_and_markers_and_so_does_its_replica(estate, s3, monkeypatch):
    bucket, replica = s3.new_bucket(), s3.new_bucket()
    for body in (parquet(PEOPLE.slice(1)), parquet(PEOPLE), parquet(PEOPLE)):
        s3.client.put_object(Bucket=bucket, Key="export/a.parquet", Body=body)
    s3.client.put_object(Bucket=bucket, Key="export/gone.csv", Body=f"email\n{ANN}\n")
    s3.client.put_object(
        Bucket=bucket, Key=f"export/email={ANN}/b.parquet", Body=parquet(PEOPLE.select(["n"]))
    )
    s3.client.delete_object(Bucket=bucket, Key="export/gone.csv")
    s3.client.put_object(Bucket=bucket, Key="exported-elsewhere.csv", Body=f"email\n{ANN}\n")
    # As replication would leave it.
    for body in (parquet(PEOPLE), parquet(PEOPLE.slice(1))):
        s3.client.put_object(Bucket=replica, Key="export/a.parquet", Body=body)
    write_deltalake(f"s3://{bucket}/people", PEOPLE, storage_options=s3.delta_options)
    write_deltalake(f"s3://{replica}/people", PEOPLE.slice(1), storage_options=s3.delta_options)
    estate.configure(
        {
            "s3": s3.connection(bucket, monkeypatch, replicas=["copy"]),
            "copy": s3.connection(replica, monkeypatch),
        }
    )
    for name in ("export", "people"):
        estate.flow(name, f"s3://{bucket}", email="customers:email")
    assert len(traces(s3.everything(bucket))) == 7 and traces(s3.everything(replica))
    certificate = estate.erase()
    assert certificate.status == "complete", certificate.stores
    assert (traces(s3.everything(bucket)), traces(s3.everything(replica))) == (["exported-elsewhere.csv"], [])
    assert [key for key, _ in s3.everything(bucket)].count("export/a.parquet") == 2
    assert emails(f"s3://{bucket}/people", storage_options=s3.delta_options) == [BOB, CY]


@pytest.mark.parametrize("size", [100, 6 * 2**20])
def test_s3_keeps_an_objects_settings_and_a_write_made_meanwhile(estate, s3, monkeypatch, size):
    monkeypatch.setattr(s3_eraser, "PART_BYTES", 5 * 2**20)
    place, content = {"Bucket": s3.new_bucket(), "Key": "a b+é.csv"}, b"x" * size
    settings = {"CacheControl": "no-store", "ContentLanguage": "de", "Metadata": {"by": "export"}}
    s3.client.put_object(Body=b"old", Tagging="kept%20for=30%20days", **place, **settings)
    estate.configure({"s3": s3.connection(place["Bucket"], monkeypatch)})
    with Connections(estate.call).opened("s3") as eraser:
        (listed,) = eraser.folder.listing("")
        eraser.folder.replace(listed, lambda draft: draft.write_bytes(content))
        with pytest.raises(Unavailable, match="written to while"):
            eraser.folder.replace(listed, lambda draft: draft.write_bytes(content + b"stale"))
    found = s3.client.get_object(**place)
    assert (found["Body"].read() == content, {name: found[name] for name in settings}) == (True, settings)
    assert s3.client.get_object_tagging(**place)["TagSet"] == [{"Key": "kept for", "Value": "30 days"}]
    assert found["ETag"].endswith('-2"') == (size > 100)
    assert not s3.client.list_multipart_uploads(Bucket=place["Bucket"], Prefix=place["Key"]).get("Uploads")


def test_s3_is_listed_past_one_page_of_versions(estate, s3, monkeypatch):
    bucket = s3.new_bucket()
    for number in range(5):
        s3.client.put_object(Bucket=bucket, Key=f"a/{number % 2} é.csv", Body=b"x")
    s3.client.delete_object(Bucket=bucket, Key="a/0 é.csv")
    estate.configure({"s3": s3.connection(bucket, monkeypatch)})
    with Connections(estate.call).opened("s3") as eraser:
        whole, pages = eraser.folder.listing("a"), []
        eraser.folder.client.meta.events.register(
            "provide-client-params.s3.ListObjectVersions",
            lambda params, **_: pages.append(params.update(MaxKeys=2)),
        )
        assert eraser.folder.listing("a") == whole and len(whole) == 6 and len(pages) >= 3
