"""Import, export, follow and diff, against a second Headwater and a stand-in for an older registry."""

import hashlib
import json
import uuid

import httpx
import pytest

from headwater.access.background import run_if_due
from headwater.access.call import Call
from headwater.model.errors import Unavailable
from headwater.registry.transfer.following import follow_when_due
from headwater.registry.transfer.importing import import_snapshot
from headwater.registry.transfer.remote import Remote
from tests.support.needs import wait_until
from tests.support.registry import avro, isolated, post_schema, register
from tests.support.server import running_server
from tests.support.stores import contents

EVERYTHING = "/schemas?deleted=true"


@pytest.fixture
def other(tmp_path):
    with (
        running_server(env=isolated(tmp_path / "other")) as server,
        httpx.Client(base_url=server.url, timeout=60) as client,
    ):
        yield client


def fill(http):
    """The referrer sorts before what it refers to, and the highest id is purged."""
    register(http, "z/money", avro("cents", name="shop.Money"))
    money = [{"name": "shop.Money", "subject": "z/money", "version": 1}]
    secret = {"properties": {"key": "hunter2"}, "sensitive": ["key"]}
    register(http, "orders-value", avro("total:shop.Money"), references=money, metadata=secret)
    register(http, "orders-value", avro("total:shop.Money", "note?"), references=money)
    http.delete("/subjects/orders-value/versions/1")
    register(
        http, ":.eu:people-value", 'syntax = "proto3"; message P { string a = 1; }', schemaType="PROTOBUF"
    )
    register(http, "gone", avro("gone"))
    http.delete("/subjects/gone")
    http.delete("/subjects/gone?permanent=true")
    http.put("/config", json={"compatibility": "FULL"})
    http.put("/config/orders-value", json={"compatibility": "NONE", "normalize": True})
    http.put("/config/old-name", json={"alias": "orders-value"})
    http.put("/mode/z%2Fmoney", json={"mode": "READONLY"})


def visible(http):
    paths = [
        "/config",
        "/config/orders-value",
        "/config/old-name",
        "/mode",
        "/mode/z%2Fmoney",
        "/mode/orders-value",
    ]
    return [each | {"ts": 0} for each in http.get(EVERYTHING).json()], [
        http.get(path).json() for path in paths
    ]


def counts(ran):
    return ran.code, ran.json["copied"], ran.json["deleted"], ran.json["unchanged"]


def test_import_copies_everything_and_catches_up(http, call, other, cli):
    fill(other)
    url = str(other.base_url)
    assert counts(cli("registry", "import", url, "--dry-run", "--format", "json")) == (0, 4, 0, 0)
    assert http.get(EVERYTHING).json() == []
    assert counts(cli("registry", "import", url, "--format", "json")) == (0, 4, 0, 0)
    assert visible(http) == visible(other)
    assert "hunter2" not in repr(contents(call.store))
    assert http.get("/schemas/ids/1?fetchMaxId=true").json()["maxId"] == 4

    before = contents(call.store)
    assert counts(cli("registry", "import", url, "--format", "json")) == (0, 0, 0, 4)
    assert contents(call.store) == before

    register(other, "orders-value", avro("id"))
    other.delete("/subjects/:.eu:people-value")
    other.delete("/config/orders-value")
    assert counts(cli("registry", "import", url, "--format", "json")) == (0, 1, 1, 3)
    assert visible(http) == visible(other)
    assert cli("registry", "diff", url, "--ids").out == "No differences.\n"


def test_a_clashing_id_stops_the_import_before_it_writes(http, call, other, cli):
    fill(other)
    register(http, "mine", avro("mine"))
    before = contents(call.store)
    ran = cli("registry", "import", other.base_url)
    assert (ran.code, contents(call.store)) == (1, before)
    assert "z/money version 1: its id 1 stands for another schema" in ran.out

    assert cli("registry", "import", other.base_url, "--into", "legacy").code == 0
    assert (
        http.get("/contexts/.legacy/subjects/orders-value/versions/2/schema?format=resolved").json()["name"]
        == "Order"
    )
    assert cli("registry", "diff", other.base_url, ":.legacy:").code == 0


def test_export_is_the_reverse(http, other, cli):
    fill(http)
    assert counts(cli("registry", "export", other.base_url, "--format", "json")) == (0, 4, 1, 0)
    assert visible(other) == visible(http)
    again = cli("registry", "export", other.base_url, "--format", "json")
    assert (counts(again), again.json["settings"]) == ((0, 0, 0, 4), 0)

    register(http, "orders-value", avro("here"))
    register(other, "orders-value", avro("there"))
    refused = cli("registry", "export", other.base_url)
    assert (refused.code, "export-clash" in refused.out) == (1, True)


def test_diff_names_subjects_fields_and_settings(http, other, cli):
    register(other, "only-there", avro("x"))
    for side in (http, other):
        register(side, "orders-value", avro("a"))
    register(http, "orders-value", avro("a:long", "b?"))
    other.put("/config", json={"compatibility": "FULL"})
    ran = cli("registry", "diff", "local", other.base_url, "--ids", "--format", "json")
    assert ran.code == 1
    assert [tuple(each.values()) for each in ran.json] == [
        ("", "config", "compatibilityLevel", "BACKWARD", "FULL"),
        ("only-there", "subject", "subject", None, "v1"),
        ("orders-value", "latest", "latest schema", "v2", "v1"),
        ("orders-value", "field", "a", "long", "int"),
        ("orders-value", "field", "b", "int?", None),
        ("orders-value", "history", "only on one side", "v2", None),
        ("orders-value", "id", "id of version 1", "1", "2"),
    ]


def follow(tmp_path, other, **more):
    remote = {"url": str(other.base_url), "follow": True, **more}
    (tmp_path / "headwater.yaml").write_text(json.dumps({"registry": {"remotes": {"theirs": remote}}}))


def test_a_server_follows_and_refuses_writes(other, tmp_path, cli):
    fill(other)
    follow(tmp_path, other)
    with running_server() as server, httpx.Client(base_url=server.url, timeout=60) as http:
        wait_until(lambda: visible(http) == visible(other), "the copy")
        refused = post_schema(http, "new", avro("a")).json()
        assert (refused["error_code"], "follows the registry theirs" in refused["message"]) == (42205, True)

        other.delete("/subjects/:.eu:people-value")
        other.delete("/subjects/:.eu:people-value?permanent=true")
        register(other, ":.eu:people-value", avro("name"))
        other.delete("/subjects/orders-value")
        other.delete("/subjects/orders-value?permanent=true")
        assert cli("registry", "follow").code == 0
        assert http.get("/subjects").json() == other.get("/subjects").json()
        assert http.get("/subjects/:.eu:people-value/versions/1").json()["id"] == 2
        assert http.get("/schemas/ids/3").status_code == 200


def test_following_keeps_to_its_interval_and_its_context(other, tmp_path, home, clock, cli):
    follow(tmp_path, other, into="theirs", every="5m")
    call, seen = Call.local(home, clock), []
    for n, pause in enumerate(("1m", "5m", "1m")):
        register(other, f"s{n}", avro("a"))
        run_if_due(call, follow_when_due)
        seen.append(len(cli("registry", "subjects", ":.theirs:", "--format", "json").json))
        clock.advance(pause)
    call.store.close()
    assert seen == [1, 1, 3]
    (tmp_path / "a.avsc").write_text(avro("a"))
    assert [cli("registry", "register", name, "a.avsc").code for name in ("mine", ":.theirs:mine")] == [0, 2]


def test_following_replaces_nothing_that_was_registered_here(other, tmp_path, cli):
    (tmp_path / "mine.avsc").write_text(avro("mine"))
    cli("registry", "register", "s", "mine.avsc")
    register(other, "t", avro("first"))
    register(other, "s", avro("second"))
    register(other, "u", avro("third"))
    follow(tmp_path, other)
    ran = cli("registry", "follow")
    assert (ran.code, ran.out.count("import-clash")) == (1, 2)
    assert [each["id"] for each in cli("registry", "subjects", "--format", "json").json] == [1, 3]


def test_an_older_registry_without_guids_or_a_schema_list(http, call):
    printed_otherwise = json.dumps(json.loads(avro("a")), indent=1)
    replies = {
        "/subjects": ["s"],
        "/subjects/s/versions": [1, 2],
        "/subjects/s/versions/1": {"subject": "s", "version": 1, "id": 21, "schema": printed_otherwise},
        "/subjects/s/versions/2": {"subject": "s", "version": 2, "id": 41, "schema": "not a schema"},
        "/config": {"compatibilityLevel": "FORWARD"},
    }

    def answer(request):
        return (
            httpx.Response(200, json=replies[request.url.path])
            if request.url.path in replies
            else httpx.Response(404)
        )

    remote = Remote(
        httpx.Client(base_url="http://registry.example.com", transport=httpx.MockTransport(answer))
    )
    report = import_snapshot(call, remote.snapshot())

    assert (report.copied, [finding.message[:27] for finding in report.findings]) == (
        1,
        ["s version 2: Invalid schema"],
    )
    guid = uuid.UUID(hashlib.md5(printed_otherwise.encode()).hexdigest())
    assert http.get(f"/schemas/guids/{guid}").json()["schema"] == printed_otherwise
    assert register(http, "elsewhere", avro("a"))["id"] == 21
    assert register(http, "new", avro("b"))["id"] == 42


def test_a_wrong_address_is_explained_without_its_password(other, cli):
    address = str(other.base_url).replace("//", "//key:hunter2@")
    for source, advice in ((f"{address}/nothing", "404"), ("prod", "neither a URL nor a name")):
        ran = cli("registry", "import", source)
        assert (ran.code, advice in ran.err, "hunter2" in ran.err) == (2, True, False)


def test_a_busy_registry_is_waited_for_and_is_not_taken_for_a_refusal():
    statuses = [429, 429, 200, 503]

    def answer(_):
        return httpx.Response(statuses.pop(0), headers={"Retry-After": "0"}, json={})

    remote = Remote(
        httpx.Client(base_url="http://registry.example.com", transport=httpx.MockTransport(answer))
    )
    assert remote.send("POST", "/subjects/s/versions", {"schema": avro("a")}) == b"{}"
    with pytest.raises(Unavailable, match="busy or down"):
        remote.send("POST", "/subjects/s/versions", {"schema": avro("a")})
