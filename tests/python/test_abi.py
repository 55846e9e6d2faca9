import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

from attndiff import abi

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "include/attndiff/plugin.h"


def test_the_mirror_has_the_sizes_offsets_and_constants_of_the_c_header(tmp_path):
    mirrored = {"ATTNDIFF_ABI_VERSION": abi.ABI_VERSION, "ATTNDIFF_MAX_RANK": abi.MAX_RANK}
    for name in re.findall(r"typedef struct attndiff_(\w+)", HEADER.read_text()):
        struct = getattr(abi, name.capitalize())
        mirrored[f"sizeof(attndiff_{name})"] = ctypes.sizeof(struct)
        for field, _ in struct._fields_:
            mirrored[f"offsetof(attndiff_{name}, {field})"] = getattr(struct, field).offset
            mirrored[f"sizeof(((attndiff_{name}*)0)->{field})"] = getattr(struct, field).size
    for enum in (abi.Status, abi.Format, abi.Access, abi.ScalarType):
        mirrored.update({f"ATTNDIFF_{member.name}": member.value for member in enum})
    mirrored.update({f"ATTNDIFF_MEMORY_{member.name}": member.value for member in abi.Memory})
    mirrored.update({f"ATTNDIFF_COPIES_{member.name}": member.value for member in abi.Copies})
    mirrored["ATTNDIFF_GUARD_BYTES"] = abi.GUARD_BYTES
    assert set(re.findall(r"(ATTNDIFF_\w+) = \d", HEADER.read_text())) <= set(mirrored)

    prints = "".join(f'printf("%ld\\n", (long)({expression}));\n' for expression in mirrored)
    source = tmp_path / "layout.c"
    source.write_text(f'#include <stdio.h>\n#include "{HEADER}"\nint main(void) {{\n{prints}}}\n')
    subprocess.run([os.environ.get("CC", "cc"), source, "-o", tmp_path / "layout"], check=True)
    values = subprocess.check_output(tmp_path / "layout", text=True).split()
    assert mirrored == dict(zip(mirrored, map(int, values)))


def test_long_text_is_cut_between_characters_with_room_for_the_nul():
    assert abi.fit("ééé", 6) == "éé".encode()
    assert abi.fit("ééé", 7) == "ééé".encode()
    assert abi.fit("a\0b", 16) == b"a\\0b"


def test_the_worker_starts_silently_with_only_the_standard_library():
    code = "import attndiff.worker; attndiff.worker.Plugin()"
    done = subprocess.run(
        [sys.executable, "-S", "-c", code], cwd=ROOT / "python", capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
