from io import StringIO

import pytest

from headwater.gate.files.csv import csv_rows
from headwater.model.errors import InvalidInput


def test_a_quote_that_never_closes_does_not_swallow_the_rows_after_it():
    with pytest.raises(InvalidInput, match=r"keys\.csv:3: a quoted cell never ends"):
        list(csv_rows(StringIO('id,note\n1,a\n2,"b\n3,c\n'), "keys.csv", []))


@pytest.mark.parametrize("end", ["", "\n", " \n"])
def test_a_last_cell_in_quotes_is_read(end):
    assert len(list(csv_rows(StringIO(f'id,note\n1,a\n2,"b\nc"{end}'), "keys.csv", []))) == 2
