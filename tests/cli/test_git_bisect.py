import os
import subprocess
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"

# Hands each call to the built-in Eigen kernel, and then spoils the output from BAD_FROM keys.
PLUGIN = """
#include <dlfcn.h>
#include "attndiff/plugin.h"

static const attndiff_plugin* inner;
static attndiff_plugin outer;

static int32_t enqueue(void* self, void* plan, const attndiff_call* call, attndiff_reply* reply) {
  const int32_t status = inner->enqueue(self, plan, call, reply);
  if (attndiff_find_tensor(call, "k")->shape[2] >= BAD_FROM)
    *(float*)attndiff_find_tensor(call, "out")->data += 1;
  return status;
}

const attndiff_plugin* attndiff_plugin_entry(uint32_t abi) {
  void* entry = dlsym(dlopen(EIGEN, RTLD_NOW), "attndiff_plugin_entry");
  inner = ((const attndiff_plugin* (*)(uint32_t))entry)(abi);
  outer = *inner;
  outer.enqueue = enqueue;
  return &outer;
}
"""


def test_git_bisect_run_finds_the_commit_and_skips_one_that_does_not_build(build, tmp_path):
    repository = tmp_path / "kernel"
    repository.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C", "PATH": f"{build}:{env['PATH']}"}

    def git(*words):
        command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words]
        return subprocess.run(
            command, cwd=repository, env=env, check=True, capture_output=True, text=True
        ).stdout

    git("init")
    eigen = build / "lib/attndiff/cpu/libeigen.so"
    commits = []
    for number, bad_from in enumerate(["9999"] * 3 + ["oops"] + ["9999"] * 1 + ["300"] * 2):
        head = f'// {number}\n#define BAD_FROM {bad_from}\n#define EIGEN "{eigen}"\n'
        (repository / "mine.c").write_text(head + PLUGIN)
        git("add", "mine.c")
        git("commit", "-m", f"Change {number}")
        commits.append(git("rev-parse", "HEAD").strip())

    # A build that fails leaves no library, and it is attndiff that exits 125.
    step = (
        f"rm -f libmine.so; cc -shared -fPIC -I '{INCLUDE}' mine.c -o libmine.so -ldl; "
        "attndiff run --case 'kv_len=512 dtype=fp32' --impl ./libmine.so --device cpu"
    )
    git("bisect", "start", commits[-1], commits[0])
    assert f"{commits[5]} is the first bad commit" in git("bisect", "run", "sh", "-c", step)
    assert f"git bisect skip {commits[3]}" in git("bisect", "log")
