from headwater.checks.results import CheckResult
from headwater.cli.check import print_check
from headwater.model.findings import Finding


def test_a_long_report_fits_a_github_comment_with_its_errors(capsys):
    warnings = [Finding("field-name", "warning", f"The field é{n} is odd. " * n) for n in range(500)]
    print_check(CheckResult([*warnings, Finding("field-removed", "error", "Gone.")], True, []), "markdown")
    lines = (out := capsys.readouterr().out).splitlines()
    assert len(out.encode()) < 65_536
    assert "field-removed" in lines[2]
    assert lines[-1] == f"And {501 - len(lines[2:-2])} more, in `--format json`."
