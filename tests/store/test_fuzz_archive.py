"""Damaged backups, also with a checksum that fits, so that the damage reaches the store."""

import gzip
import hashlib
import io
import json
from itertools import pairwise

import pytest

from headwater.store import backup
from headwater.store.archive import ArchiveReader
from tests.store.test_backup import archive_of, load
from tests.support.events import copying, send
from tests.support.fuzzing import fuzz


@pytest.fixture
def archive(call):
    send(call, copying("j", 1, b={"x": "a.x"}))
    return archive_of(call.store)


@pytest.mark.parametrize("backend", ["sqlite"], indirect=True)
@pytest.mark.parametrize("packed", [False, True])
def test_damage_is_noticed(archive, packed):
    def read(data):
        file = io.BytesIO(data)
        return backup.summarise(ArchiveReader(gzip.GzipFile(fileobj=file) if packed else file, "b"))

    whole = read(seed := gzip.compress(archive, mtime=0) if packed else archive)

    def is_whole_if_accepted(data):
        assert read(data) == whole

    fuzz(is_whole_if_accepted, [seed])


def test_an_edited_archive_is_restored_or_refused(call, archive, monkeypatch):
    with call.store.read() as db:
        tables = backup._tables(db, backup.migrations.FORMAT)
    monkeypatch.setattr(backup, "_tables", lambda *_: tables)

    def restore(lines):
        data = "".join(
            json.dumps(line) + "\n" for line in (lines if isinstance(lines, list) else [lines])
        ).encode()
        end = {"headwater": "end", "sha256": hashlib.sha256(data).hexdigest()}
        load(call.store, data + json.dumps(end).encode(), replace=True)

    header, *lines = map(json.loads, archive.splitlines())
    filled = [line for line, after in pairwise(lines) if list in (type(line), type(after))]
    fuzz(restore, [[header, *filled], [header, *filled[:2]]], cases=30)
