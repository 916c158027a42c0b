import json
import re
from contextlib import suppress

from headwater.config.document import InvalidDocument, load
from headwater.config.settings import Settings
from tests.support.fuzzing import fuzz
from tests.support.needs import ROOT


def settings_in(text):
    return load(text, "headwater.yaml").convert(Settings)


def manuals_examples():
    for page in sorted((ROOT / "docs").glob("*.md")):
        for text in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL):
            with suppress(InvalidDocument):
                settings_in(text)
                yield text


def test_text():
    fuzz(settings_in, manuals_examples(), cases=300)


def test_values():
    values = [load(text, "").value for text in manuals_examples()]
    fuzz(lambda value: settings_in(json.dumps(value, ensure_ascii=False)), values, cases=300)
