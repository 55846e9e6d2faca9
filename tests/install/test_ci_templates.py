"""The templates in configs/ci: their form, and their shell steps on a small repository."""

import http.server
import os
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qs

import pytest
import yaml

TEMPLATES = Path(__file__).resolve().parents[2] / "configs" / "ci"
GITHUB = yaml.safe_load((TEMPLATES / "github.yml").read_text())
GITLAB = yaml.safe_load((TEMPLATES / "gitlab.yml").read_text())
SHELL_TEXT = "`touch ran` $(touch ran) \"quoted\" 'too' & a=b\nsecond line\n"
WAIVERS = "waivers:\n  - {implementation: mine, kv_len: 200, reason: being fixed}\n"


def git(folder, *arguments):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@t", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True).strip()


def commit_kernel(repository, wrong_from):
    (repository / "kernel.in").write_text(
        f"name: mine\nextends: seeded-lost-key\noptions: {{from: {wrong_from}}}\n"
    )
    git(repository, "add", ".")
    git(repository, "commit", "--quiet", "--allow-empty", "--message", "kernel")
    return git(repository, "rev-parse", "HEAD")


def run_github(repository, base, environment):
    """Returns the job's exit code, and the results folder that it uploads."""
    workspace = repository.parent
    steps = GITHUB["jobs"]["gate"]["steps"]
    environment = {
        **GITHUB["env"],
        **environment,
        "RUNNER_TEMP": str(workspace),
        "GITHUB_STEP_SUMMARY": str(workspace / "summary.md"),
    }
    code = 0
    for step in steps:
        if step.get("uses", "").startswith("actions/checkout"):
            git(workspace, "clone", "--quiet", repository, step["with"]["path"])
            if "base.sha" in step["with"].get("ref", ""):
                git(workspace / step["with"]["path"], "checkout", "--quiet", base)
        elif "run" in step and code == 0:
            shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
            folder = workspace / step["working-directory"]
            code = subprocess.run(shell, cwd=folder, env=environment, check=False).returncode
    uploaded = steps[-1]["with"]["path"].replace("${{ runner.temp }}", str(workspace))
    return code, Path(uploaded.splitlines()[-1])


def run_gitlab(repository, base, environment):
    job = GITLAB["attndiff"]
    environment = {
        **job["variables"],
        **environment,
        "CI_PROJECT_DIR": str(repository),
        "CI_MERGE_REQUEST_DIFF_BASE_SHA": base,
    }
    shell = ["bash", "-eo", "pipefail", "-c", "\n".join(job["script"])]
    code = subprocess.run(shell, cwd=repository, env=environment, check=False).returncode
    return code, repository / job["artifacts"]["paths"][-1]


def put_on_path(folder, name, script):
    (folder / "bin").mkdir()
    (folder / "bin" / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
    (folder / "bin" / name).chmod(0o755)
    return {**os.environ, "PATH": f"{folder}/bin:{os.environ['PATH']}"}


@pytest.fixture(params=[run_github, run_gitlab], ids=["github", "gitlab"])
def gate(request, build, tmp_path):
    """Gates a change to a kernel that is already wrong from 300 keys."""

    def gate(wrong_from, *, waivers=None, device="cpu", kernel_build="cp kernel.in kernel.yaml"):
        repository = tmp_path / "the repository"
        repository.mkdir()
        git(repository, "init", "--quiet")
        (repository / "suite.yaml").write_text(
            "matrices: [{kv_len: [100, 200, 400], heads: 1, inputs: telescope}]\n"
        )
        base = commit_kernel(repository, 300)
        if waivers:
            (repository / "attndiff-waivers.yaml").write_text(waivers)
        commit_kernel(repository, wrong_from)
        program = shlex.quote(str(build / "attndiff"))
        environment = put_on_path(tmp_path, "attndiff", f'exec {program} "${{@/#gpu/{device}}}"')
        environment.update(
            KERNEL_BUILD=kernel_build,
            KERNEL="kernel.yaml",
            SUITE="suite.yaml",
            CUDA_VISIBLE_DEVICES="-1",
            HIP_VISIBLE_DEVICES="-1",
        )
        return request.param(repository, base, environment)

    return gate


@pytest.mark.parametrize(
    ("name", "schema"), [("github.yml", "github-workflows"), ("gitlab.yml", "gitlab-ci")]
)
def test_a_template_fits_its_services_schema(name, schema):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
    subprocess.run([*command, TEMPLATES / name], check=True)


def test_the_default_suite_ships(attndiff):
    for name in {GITHUB["env"]["SUITE"], GITLAB["attndiff"]["variables"]["SUITE"]}:
        assert attndiff("list", name).code == 0


def test_no_expression_is_pasted_into_a_github_shell():
    steps = [step for job in GITHUB["jobs"].values() for step in job["steps"] if "run" in step]
    assert steps
    assert [step for step in steps if "${{" in step["run"]] == []


def test_a_missing_gpu_fails_the_job(gate):
    assert gate(300, device="gpu")[0] == 125


def test_a_kernel_that_does_not_build_fails_the_job(gate):
    assert gate(300, kernel_build="cp kernel.in kernel.yaml; exit 3")[0] == 3


def test_known_failures_pass(gate):
    assert gate(300)[0] == 0


def test_a_new_failure_fails_the_job_and_is_reported(gate):
    code, uploaded = gate(150)
    assert code == 1
    assert "kv_len=200" in (uploaded / "report.md").read_text()
    assert (uploaded / "report.html").is_file()
    assert "<failure" in (uploaded / "junit.xml").read_text()


def test_a_waived_failure_passes(gate):
    assert gate(150, waivers=WAIVERS)[0] == 0


def test_github_hands_the_report_to_gh_as_a_file(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "report.md").write_text(SHELL_TEXT)
    environment = put_on_path(tmp_path, "gh", 'echo "${*:1:$#-1}"; cat "${!#}"')
    environment.update(PULL_REQUEST="7", GITHUB_REPOSITORY="a/b")
    script = GITHUB["jobs"]["comment"]["steps"][-1]["run"]
    sent = subprocess.check_output(
        ["bash", "-ec", script], cwd=tmp_path, env=environment, text=True
    )
    assert sent == f"pr comment 7 --repo a/b --body-file\n{SHELL_TEXT}"


def test_gitlab_posts_the_report_unchanged(tmp_path):
    posts = []

    class Notes(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            posts.append((self.path, self.headers["PRIVATE-TOKEN"], form))
            self.send_response(201)
            self.end_headers()

    if shutil.which("curl") is None:
        assert os.environ.get("CI") != "true", "CI must have curl"
        pytest.skip("curl is not installed")
    report = tmp_path / GITLAB["attndiff"]["artifacts"]["paths"][-1] / "report.md"
    report.parent.mkdir(parents=True)
    report.write_text(SHELL_TEXT)
    with http.server.HTTPServer(("127.0.0.1", 0), Notes) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        environment = {
            "PATH": os.environ["PATH"],
            "ATTNDIFF_COMMENT_TOKEN": "token",
            "CI_API_V4_URL": f"http://127.0.0.1:{server.server_port}",
            "CI_MERGE_REQUEST_PROJECT_ID": "3",
            "CI_MERGE_REQUEST_IID": "7",
        }
        script = "\n".join(GITLAB["attndiff-comment"]["script"])
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, timeout=60, check=True)
    assert posts == [("/projects/3/merge_requests/7/notes", "token", {"body": [SHELL_TEXT]})]
    assert not (tmp_path / "ran").exists()
