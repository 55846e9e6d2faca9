import re

import pytest


@pytest.fixture
def listed_faults(attndiff):
    """Each fault's kind, by its name."""
    lines = attndiff("list", "faults").stdout.splitlines()
    rows = [re.split(r" {2,}", line.strip()) for line in lines if line.startswith("  ")]
    return {name: kind for name, kind, _ in rows if name != "none"}
