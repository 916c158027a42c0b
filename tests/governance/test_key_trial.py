import json
import random
from pathlib import Path

import pytest

from headwater.governance.keys.trial import key_bytes, try_key


@pytest.fixture(scope="module")
def payments():
    chance = random.Random(1)
    countries = chance.choices(["Norrland", "Sudland", "Estland", "Westland"], [60, 20, 15, 5], k=6000)
    return [
        {"customer": {"id": f"c{chance.randrange(10**6)}"}, "country": country, "second": number // 50}
        for number, country in enumerate(countries)
    ]


@pytest.mark.parametrize(
    ("key", "rules"),
    [
        ("customer.id", []),
        ("country,customer.id", []),
        ("country", ["key-skewed"]),
        ("second", ["key-moving-hot-spot"]),
    ],
)
def test_country_and_time_keys_make_hot_spots(cli, payments, key, rules):
    Path("sample.jsonl").write_text("\n".join(map(json.dumps, payments)))
    command = ("kafka", "key", "try", key, "--sample", "sample.jsonl", "--partitions", 6)
    ran = cli(*command, "--format", "json")
    assert (ran.code, [finding["rule"] for finding in ran.json["findings"]]) == (len(rules), rules)
    assert "land" not in ran.out + cli(*command).out


def test_the_partitioners_are_those_of_java_and_librdkafka():
    # Kafka's own test vector: murmur2("21") is -973932308. The CRC-32 of "21" is 0xfd7746b4.
    spreads = try_key([b"21", None], ("id",), 1000, 1.5).spreads
    assert [one.records.index(1) for one in spreads] == [(-973932308 & 0x7FFFFFFF) % 1000, 0xFD7746B4 % 1000]


def test_a_small_sample_is_not_judged_and_null_keys_are_counted():
    trial = try_key([key_bytes(one, ["id"]) for one in ({"id": 0}, {"id": None}, {})], ("id",), 4, 1.5)
    assert (trial.complete, trial.without_key) == (False, 2)
    assert [finding.rule for finding in trial.findings] == ["key-sample-small", "key-missing"]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.csv", "\ufeffname;id\r\nx;1\r\n\r\ny;2\r\n", "2 values in 2 records"),
        ("a.json", '[{"id": 1}, {"id": "1"}]', "1 value in 2 records"),
        ("a.csv", "sep=;\nAll payments\n\nName;ID\nx;007\ny;7\n", "2 values in 2 records"),
        ("a.csv", "name,idd\nsecret,1\n", "a.csv:1: no column has an expected name"),
        ("a.csv", "id\n1,secret\n", "a.csv:2: this record cannot be read"),
        ("a.jsonl", '{"id": 1}\n{"id": secret}\n', "a.jsonl:2: this record cannot be read"),
        ("a.jsonl", '{"other": "secret"}', "No record in the sample has id"),
    ],
)
def test_files_are_read_or_refused_without_quoting_them(cli, name, text, said):
    Path(name).write_bytes(text.encode())
    ran = cli("kafka", "key", "try", "id", "--sample", name, "--partitions", 2)
    assert said in ran.out + ran.err and "secret" not in ran.out + ran.err
