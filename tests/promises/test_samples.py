import json
from collections import Counter

import pytest

from headwater.lineage.intake import rebuild
from headwater.store.archive import reading
from headwater.store.migrations import FORMAT
from tests.promises.sample import EDGES, SAMPLES
from tests.support.stores import contents

KINDS = ("", "_in_use")


def holds(answer, earlier):
    """Later releases may add fields to an answer, or reorder it, but not change what it said."""
    if isinstance(earlier, dict):
        return all(key in answer and holds(answer[key], value) for key, value in earlier.items())
    if isinstance(earlier, list):
        return len(answer) == len(earlier) and all(any(holds(a, e) for a in answer) for e in earlier)
    return answer == earlier


def rows_in(sample):
    with reading(sample) as archive:
        return Counter({table.name: sum(1 for _ in archive.rows(list)) for table in archive.tables()})


def test_the_samples_of_this_format_fill_every_table():
    demo, in_use = (rows_in(SAMPLES / f"format_{FORMAT}{kind}.jsonl") for kind in KINDS)
    assert [name for name in demo if not demo[name] + in_use[name]] == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_sample_opens_whole(number, kind, call, cli):
    sample = SAMPLES / f"format_{number}{kind}.jsonl"
    answers = json.loads(sample.with_suffix(".answers.json").read_text())
    assert answers[EDGES]
    assert cli("restore", sample).code == 0

    stored, counts = contents(call.store), rows_in(sample)
    assert [name for name in counts if len(stored[name]) < counts[name]] == []
    assert cli("audit", "verify").code == 0
    for question, earlier in answers.items():
        assert holds(cli(*question.split(), "--format", "json").json, earlier), question

    assert rebuild(call) == counts["observations"]
    assert holds(cli(*EDGES.split(), "--format", "json").json, answers[EDGES])
