from pathlib import Path

import pytest

from headwater.collectors.copybooks import fields_in
from headwater.model.errors import InvalidInput
from tests.support.query_logs import stored_bytes

ENTRIES = """\
01  ACCOUNT-RECORD.
    05  ACCT-ID            PIC 9(10).
    05  STATUS-CODE        PIC X VALUE 'A'.
        88  IS-OPEN        VALUE 'A' 'SECRET. 05 X'.
    05  HOLDER.
        10  LAST-NAME      PICTURE IS X(20).
        10  FILLER         PIC XX.
    05  BALANCE            PIC S9(7)V99
                           USAGE IS COMPUTATIONAL-3.
    05  OPENED             PIC 9(8).
    05  OPENED-PARTS REDEFINES OPENED.
        10  YY             PIC 9999.
    05  COUNTERS COMP.
        10  CARDS          PIC S9(4).
    05  RATE               COMP-2.
    05  CHANGE             PIC S9(3) SIGN LEADING SEPARATE.
    05  TINY               PIC SVPP99.
    05  SHOWN              PIC $$,$$9.99CR.
    05  CARD OCCURS 0 TO 3 TIMES DEPENDING ON CARDS.
        10  PAN            PIC X(16).
    05  TRAILER            PIC X."""
EXPECTED = [
    ("acct_id", "bigint", "PIC 9(10), bytes 1-10"),
    ("status_code", "varchar(1)", "PIC X, bytes 11-11"),
    ("holder", "struct", "bytes 12-33"),
    ("holder.last_name", "varchar(20)", "PIC X(20), bytes 12-31"),
    ("balance", "decimal(9,2)", "PIC S9(7)V99 packed, bytes 34-38"),
    ("opened", "int", "PIC 9(8), bytes 39-46"),
    ("opened_parts", "struct", "redefines opened, bytes 39-42"),
    ("opened_parts.yy", "int", "PIC 9999, bytes 39-42"),
    ("counters", "struct", "bytes 47-48"),
    ("counters.cards", "int", "PIC S9(4) binary, bytes 47-48"),
    ("rate", "double", "bytes 49-56"),
    ("change", "int", "PIC S9(3), bytes 57-60"),
    ("tiny", "decimal(4,4)", "PIC SVPP99, bytes 61-62"),
    ("shown", "varchar(11)", "PIC $$,$$9.99CR, bytes 63-73"),
    ("card", "array<struct>", "up to 3 by cards, bytes 74-121"),
    ("card.pan", "varchar(16)", "PIC X(16), bytes 74-89"),
    ("trailer", "varchar(1)", "PIC X"),
]
LINES = ENTRIES.split("\n")
LAYOUTS = {
    "free": "*> it's a comment\n" + ENTRIES.lower(),
    "indented": "      * it's a comment\n" + "\n".join(" " * 7 + line for line in LINES) + "\n       EJECT\n",
    "numbered": "\n".join(f"{n:06} {line:65}ACCT{n:04}" for n, line in enumerate(LINES)),
    "without its record": "\n".join(LINES[1:]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fields_types_and_positions(layout):
    assert [(f.path, f.type, f.description) for f in fields_in(LAYOUTS[layout], "a.cpy")] == EXPECTED


def test_several_records_are_alternatives():
    fields = fields_in("01 HEAD. 05 A PIC X(4).\n01 :ROW:-DATA. 05 B PIC N(2).", "a.cpy")
    assert [(f.path, f.description) for f in fields[1::2]] == [
        ("head.a", "PIC X(4), bytes 1-4"),
        ("row_data.b", "PIC N(2), bytes 1-4"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("05 A PIC X\n05 B PIC X.", "a.cpy:1: this entry has two pictures"),
        ("05 A PIC X.\n05 B PIC Q(3).", "a.cpy:2: this entry has no valid picture"),
        ("05 A PIC X.\n05 B PIC X", "a.cpy:2: this entry has no full stop"),
        ("05 A PIC X.\n10 B PIC X.", "a.cpy:2: this entry is under one that has a picture"),
        ("05 A PIC X.\nCOPY OTHER.", "a.cpy:2: COPY is not followed"),
        ("05 A PIC S.\n05 B OCCURS MANY PIC X.", "a.cpy:2: OCCURS needs a number"),
        ("", "describes no field"),
    ],
)
def test_faults_are_placed(text, message):
    with pytest.raises(InvalidInput, match=message):
        fields_in(text, "a.cpy")


def test_ingest_gives_an_extract_its_schema(cli, home):
    Path("ACCOUNTS.CPY").write_bytes(LAYOUTS["numbered"].replace("\n", "\r\n").encode() + b"\r\n\x1a")
    assert cli("ingest", ".").code == 0
    assert cli("ingest", "ACCOUNTS.CPY", "--namespace", "s3://landing", "--dataset", "core/daily").code == 0
    for name in ("mainframe://default/accounts", "s3://landing/core/daily"):
        assert "decimal(9,2)" in cli("dataset", "show", name).out
    assert b"SECRET" not in stored_bytes(home)


def test_a_name_of_more_than_a_hundred_letters_is_refused():
    with pytest.raises(InvalidInput, match="a:1: this is not a COBOL name"):
        fields_in(f"01 {'A' * 101} PIC X.", "a")


def test_spaces_pasted_from_a_page_are_spaces():
    pasted = "000100 01 NAME PIC X.".replace(" ", "\xa0")
    assert [field.path for field in fields_in(pasted, "a")] == ["name"]
