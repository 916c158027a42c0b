"""Whatever is typed or stored, an eraser works or says why not, and never harms another person's row."""

import gzip
import io
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from headwater.cli.erase import identifiers_in
from headwater.privacy.certificate.signing import check, sign, sign_page
from headwater.privacy.classes.guessing import from_name, from_value
from headwater.privacy.erasers.lake.columns import mask_of
from headwater.privacy.erasers.lake.delta_log import Traces, actions_in, files_in
from headwater.privacy.erasers.lake.files import Files
from headwater.privacy.erasers.lake.folder import LocalFolder
from headwater.privacy.erasers.matching import Among, Before, Change, Erasure
from headwater.privacy.erasers.needles import FEW
from headwater.privacy.erasers.sql.statements import _parsed
from headwater.privacy.plan.people import Forms, own_in, people_named
from headwater.signatures.identifiers import CHECKED_KINDS, normalised
from tests.support.erasure import ANN, BOB
from tests.support.fuzzing import fuzz

MATCH = (Among("email", "lower", frozenset([ANN])), Among("who.id", "exact", frozenset(["7001"])))
ERASURES = [Erasure((Change(MATCH, blank),), frozenset([ANN])) for blank in (None, ("email", "who.id"))]
ROWS = [{"email": ANN, "who": {"id": 7001}, "n": [1.5]}, {"email": BOB, "who": {"id": 7002}, "n": []}]
CSV = f'List\n\nid,Email,note\n1,{ANN},"two\nlines"\n2,{BOB},"Zoë, ""quoted"""\n'


def test_identifiers(monkeypatch):
    def parse(text):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
        people = people_named(identifiers_in(["-"]), "DE")
        forms = Forms(own_in(people), "DE")
        kinds = {known.kind for known in own_in(people)}
        for kind in kinds:
            assert forms.conditions("f", kind, plain=True, hashed=True)
        if needles := forms.needles(kinds):
            assert Erasure((), needles).is_named_in(f"<{min(needles)}>")

    seeds = [f"email={ANN}\r\n\r\ncustomer_id=7001", "phone=+49 30 901820\nphone=030/901821"]
    fuzz(parse, [*seeds, "iban=DE89 3704 0044 0532 0130 00\ncard=4111-1111-1111-1111"])


def test_many_needles_are_found_as_a_few_are():
    padding = frozenset(f"{ANN[:n]}{n}-padding" for n in range(FEW))

    def parse(text):
        needles = frozenset([ANN, "ann@example.co", "+49 (30) 901820"])
        assert Erasure((), needles).is_named_in(text) == Erasure((), needles | padding).is_named_in(text)

    fuzz(parse, [f"Ask {ANN}.", f"jo{ANN} or +49 (30) 901820", "ANN@EXAMPLE.CO.uk"])


def test_sampled_values():
    def parse(text):
        from_name(text), from_value(text, "DE"), Before("at", 0).holds(text), _parsed(int, text)
        assert mask_of(pa.table({"n": [7]}), (Among("n", "exact", frozenset([text])),))[0].as_py() == (
            text == "7"
        )
        [normalised(kind, text, "DE") for kind in CHECKED_KINDS]

    fuzz(
        parse,
        [
            ANN,
            "7",
            "+49 30 901820",
            "DE89 3704 0044 0532 0130 00",
            "536-90-4399",
            "12345678Z",
            "1767225600000",
        ],
    )


def test_certificates():
    signed = sign(bytes(32), {"request": "er-1", "status": "complete", "stores": [{"name": "é", "rows": 1}]})
    document = {
        "certificate": signed.certificate,
        "public_key": signed.public_key,
        "signature": signed.signature,
    }
    page = sign_page(bytes(32), '<body data-request="er-1" data-status="complete">Done</body>')

    def parse(text):
        checked = check(text, "proof")
        assert not checked.is_intact or (checked.request, checked.status) == ("er-1", "complete")

    fuzz(parse, [json.dumps(document), page])
    fuzz(lambda value: parse(json.dumps(value)), [document])


def erase_in(name, content):
    Path("lake").mkdir(exist_ok=True)
    (file := Path("lake", name)).write_bytes(content)
    folder, erasure = LocalFolder(Path("lake").absolute()), ERASURES[len(content) % 2]
    Files(folder, "", folder.listing("")).describe()
    before = Files(folder, "", folder.listing("")).inspect(erasure)
    Files(folder, "", folder.listing("")).erase(erasure)
    after = Files(folder, "", folder.listing("")).inspect(erasure)
    assert [one.name for one in Path("lake").iterdir()] == [name]
    assert after.unread or not after.returned
    assert before.returned or after.unread or file.read_bytes() == content
    return file.read_bytes()


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_text_files(name):
    seed = CSV if name == "a.csv" else "".join(json.dumps(row) + "\n" for row in ROWS)
    fuzz(lambda text: erase_in(name, text.encode()), [seed], 40)
    fuzz(lambda data: erase_in(name, data), [seed.encode("utf-16"), seed.encode("cp1252")], 20)
    shutil.rmtree("lake")
    fuzz(lambda data: erase_in(f"{name}.gz", data), [gzip.compress(seed.encode(), mtime=0)], 20)


def test_parquet():
    pq.write_table(pa.Table.from_pylist(ROWS), buffer := io.BytesIO(), compression="none", store_schema=False)
    fuzz(lambda data: erase_in("a.parquet", data), [buffer.getvalue()], 40)
    garbled = buffer.getvalue().replace(b"bob@", b"bo\x97@").replace(b"ann@", b"an\x97@")
    assert erase_in("a.parquet", garbled) == garbled


def test_delta_logs():
    write_deltalake("table", pa.Table.from_pylist(ROWS))
    DeltaTable("table").delete(f"email = '{ANN}'")
    commits = [path.read_text() for path in sorted(Path("table/_delta_log").glob("*.json"))]
    Path("log").mkdir()
    folder, traces = LocalFolder(Path("log").absolute()), Traces(ERASURES[0], ())

    def parse(text):
        Path("log/1.json").write_text(text)
        (stored,) = folder.listing("")
        before = list(actions_in(folder, stored))
        [traces.in_partition(entry) for action in before for entry in files_in(action)]
        traces.blank(folder, stored)
        after = list(actions_in(folder, stored))
        assert len(after) == len(before) and not any(map(traces.can_be_blanked, after))

    fuzz(parse, commits, 60)
    actions = [json.loads(line) for commit in commits for line in commit.splitlines()]
    fuzz(lambda action: parse(json.dumps(action)), actions, 60)
