"""Two parts that give one name to different types still link, and then corrupt each other's memory."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_no_two_headers_define_one_type():
    headers = [path for folder in ("include", "src", "preprocess") for path in (ROOT / folder).rglob("*.hpp")]
    definition = re.compile(r"^(?:struct|class|enum class) (\w+)(?: final)? [{:]", re.MULTILINE)
    counts = Counter(name for path in headers for name in definition.findall(path.read_text()))
    assert counts["Pack"] == 1
    assert [name for name, count in counts.items() if count > 1] == []
