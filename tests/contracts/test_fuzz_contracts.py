"""A file gets findings, or else can be linted, sent to a server, compared and exported."""

import json
import re
from contextlib import suppress
from datetime import date
from pathlib import Path

import msgspec
import pytest

from headwater.config import document
from headwater.contracts.conversion import Converter
from headwater.contracts.formats import quantities
from headwater.contracts.formats.export import export
from headwater.contracts.formats.odcs.writing import as_yaml, properties_of
from headwater.contracts.formats.shapes.samples import common_shape, events_in
from headwater.contracts.formats.shapes.tree import Reading
from headwater.contracts.lint import lint
from headwater.contracts.loading import load
from headwater.contracts.model import Bundle, Dataset, FieldMapping
from headwater.contracts.review import declared_reach, review
from headwater.contracts.starter import from_template
from headwater.model.errors import HeadwaterError
from headwater.model.fields import Field
from tests.support.fuzzing import fuzz
from tests.support.needs import ROOT, corpus

BANK = ROOT / "src/headwater/demo/bank/contracts"
MANUAL = "".join((ROOT / "docs" / f"{page}.md").read_text() for page in ("contracts", "policy"))
OWN = [
    (Path(__file__).parent / "everything.yaml").read_text(),
    *re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL),
    *(from_template(name, "shop.order.made") for name in ("event", "table", "policy", "organisation")),
    *(path.read_text() for path in sorted(BANK.glob("*.yaml"))),
]
PUBLIC = {
    "odcs-2": "odcs/release-2.2.2/**/*.yaml",
    "odcs-3": "odcs/release-3.0.2/**/*.yaml",
    "dcs": "dcs/**/*.yaml",
    "asyncapi": "asyncapi/*.yml",
    "plain": "plain/*.json",
}


def using():
    first_of = {}

    def use(text):
        loaded = load([Path("a.yaml")], lambda path: text if path.name == "a.yaml" else None)
        lint(loaded, date(2026, 1, 1))
        msgspec.json.decode(msgspec.json.encode(loaded.bundle), type=Bundle)
        for contract in loaded.bundle.contracts:
            review(contract, [first_of.setdefault(contract.id, contract)], declared_reach)
            for target in ("odcs", "asyncapi", "avro", "jsonschema"):
                with suppress(HeadwaterError):
                    export(contract, target)

    return use


def fuzz_values(texts, cases):
    use = using()
    values = [document.load(text, "a.yaml").value for text in texts]
    fuzz(lambda value: use(json.dumps(value, ensure_ascii=False)), values, cases, refusals=())


def test_text():
    fuzz(using(), OWN, cases=100, refusals=())


def test_values():
    fuzz_values(OWN, cases=100)


@pytest.mark.parametrize("form", PUBLIC)
def test_other_forms(form):
    files = sorted(corpus("contracts").glob(PUBLIC[form]), key=lambda file: (file.stat().st_size, file))
    fuzz_values([file.read_text() for file in files if file.stat().st_size < 20_000][-4:], cases=20)


def test_sample_events():
    def start_a_contract(text):
        as_yaml({"properties": properties_of(common_shape(events_in(text, "a.jsonl"), Reading()))})

    event = '{"id": "7", "at": "2026-03-02T10:00:00Z", "items": [{"n": 1, "tags": []}], "note": null}'
    fuzz(start_a_contract, [f"{event}\n{event}", f"[{event}]"])


@pytest.mark.parametrize(
    ("parse", "seeds"),
    [
        (quantities.retention, ["90 d", "P1Y2M3DT4H5M6.5S", "1.5 hours", "forever"]),
        (quantities.rate, ["5000 events/min", "3 per day"]),
        (quantities.percentage, ["99.9%", "95 percent"]),
    ],
)
def test_quantities(parse, seeds):
    fuzz(parse, seeds)


def test_records_to_convert():
    old = Dataset(
        "a", "a", fields=(Field("price", "double"), Field("items", "array"), Field("items.n", "int"))
    )
    fields = (
        Field("cents", "long", False),
        Field("items", "array"),
        Field("items.count", "int", default="1"),
    )
    mappings = (
        FieldMapping("cents", None, "int(record.price * 100.0)"),
        FieldMapping("items.count", "items.n"),
    )
    converter = Converter(old, Dataset("a", "a", fields=fields, mappings=mappings))
    fuzz(
        lambda record: msgspec.json.encode(converter.convert(record)), [{"price": 2, "items": [{"n": 1}, {}]}]
    )


@pytest.mark.parametrize(
    ("was", "now", "said"),
    [
        ("kind: nulls", "kind: ' '", "has no kind"),
        ("physicalName: shop.order.made", 'physicalName: "a\\0b"', "holds a NUL"),
        ("id: shop.order.made", "id: " + "x" * 501, "longer than 500"),
    ],
    ids=["blank", "nul", "long"],
)
def test_text_that_could_not_be_used_is_refused_on_its_line(was, now, said):
    (finding,) = load([Path("a.yaml")], lambda _: OWN[0].replace(was, now)).findings
    assert said in finding.message
    assert finding.line == OWN[0].count("\n", 0, OWN[0].index(was)) + 1
