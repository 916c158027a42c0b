from headwater.contracts.formats.expressions import paths_read


def test_a_comment_reads_no_field_and_hides_none():
    rule = "record.a > 0 // it's not record.old\n && record.b != 'http://record.c' && record.d"
    assert paths_read(rule, "record") == ["a", "b", "d"]
