import json

import pytest


@pytest.fixture
def misbehaving(build, suite):
    """A config for an honest kernel that does `what` at exactly 200 keys."""

    def config(what, **more):
        return suite(
            json.dumps(
                {
                    "name": what,
                    "path": str(build / "tests/harness/libmisbehaving.so"),
                    "options": {"wraps": "${lib}/cpu/libeigen.so", "does": what},
                    **more,
                }
            )
        )

    return config


@pytest.fixture
def around_200(suite):
    return suite("matrices: [{kv_len: 199..201, dtype: fp32, inputs: normal}]")
