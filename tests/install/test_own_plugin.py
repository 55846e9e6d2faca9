"""A user's plug-in, built against an installed attndiff, and each way in which it may be faulty."""

import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[2]
CASE = ("--case", "dtype=fp32 q_len=5 kv_len=70 kv_heads=2 batch=2 k_order=bshd", "--device", "cpu")

pytestmark = [pytest.mark.long, pytest.mark.unsanitized]


def test_the_hip_example_builds_for_the_cpu_with_find_package(attndiff, build, tmp_path):
    subprocess.run(["cmake", "--install", build, "--prefix", tmp_path / "first"], check=True)
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DMINE_LANGUAGE=CXX"]
    source = prefix / "share/attndiff/examples/hip"
    subprocess.run(["cmake", "-S", source, "-B", tmp_path / "hip", *options], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "hip", "-j", "1"], check=True)
    assert attndiff("run", *CASE, "--impl", "hip/libmine.so").verdicts == ["pass"]


@pytest.mark.parametrize(
    ("old", "new", "code", "message"),
    [
        ("= ATTNDIFF_ABI_VERSION", "= 2", 125, "built for plug-in ABI 2, and this attndiff speaks"),
        ("return &plugin", "return NULL", 125, "returned NULL when asked for plug-in ABI 1"),
        ("attndiff_plugin_entry", "entry", 125, "does not export attndiff_plugin_entry"),
        (".enqueue = enqueue", "", 125, "needs `size`, `describe` and `enqueue`"),
        ("(void)plan", "absent()", 125, "undefined symbol: absent"),
        ("(void)newest_abi", "throws()", 125, "attndiff_plugin_entry threw an exception: no luck"),
        ("(void)options", "throws()", 125, "describe threw an exception: no luck"),
        ("(void)self;", "throws();", 1, "supports threw an exception: no luck"),
        ("(void)plan", "throws()", 1, "enqueue threw an exception: no luck"),
        # A plug-in returns no array, so a wrong shape shows as too little or too much written.
        ("row < shape[0] * ", "row < ", 1, "never written"),
        ("row < shape[0] * ", "row <= shape[0] * ", 1, "past the end of out"),
    ],
)
def test_a_faulty_plugin_gets_a_clear_message(attndiff, tmp_path, thrower, old, new, code, message):
    source = (CHECKOUT / "examples/c/mine.c").read_text()
    assert source.count(old) == 1
    (tmp_path / "mine.c").write_text("void absent(void), throws(void);" + source.replace(old, new))
    command = ["cc", "-shared", "-fPIC", "-fexceptions", "-I", CHECKOUT / "include", "mine.c"]
    subprocess.run([*command, thrower, "-lm", "-o", "libmine.so"], cwd=tmp_path, check=True)
    run = attndiff("run", *CASE, "--impl", "./libmine.so")
    assert run.code == code
    assert message in run.stdout + run.stderr


@pytest.fixture(scope="module")
def thrower(tmp_path_factory):
    """A C++ library, with the system's C++ runtime and not the worker's."""
    library = tmp_path_factory.mktemp("thrower") / "libthrower.so"
    source = '#include <stdexcept>\nextern "C" void throws() { throw std::range_error("no luck"); }'
    command = ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    return library
