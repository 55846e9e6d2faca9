import pytest
from programs import Programs


@pytest.fixture
def programs(build):
    return Programs(build / "tests/references")
