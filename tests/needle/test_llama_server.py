"""A real llama-server with SmolLM2-135M-Instruct, on loopback. .ci/needle sets both up."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from fake_server import Handler, LocalServer, Raw
from needle_findings import answers, bracket, by_length, finding, is_blameless

pytestmark = pytest.mark.llama

KEY = "sk-Zq7Xw9Lm2Vb8Nc4Hd6"
CONTEXT = 256
DAMAGED_PAST = 117
SEARCH = ["--form", "completion", "--range", "96..160", "--seed", 1]
WITH_KEY = {"ATTNDIFF_API_KEY": KEY}


def fetch(url, body=None):
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    request = Request(url, body and json.dumps(body).encode(), headers)
    return build_opener(ProxyHandler({})).open(request, timeout=300)


@pytest.fixture(scope="module")
def model():
    return Path(os.environ["ATTNDIFF_LLAMA_MODEL"])


@pytest.fixture(scope="module")
def llama(model, tmp_path_factory):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [os.environ["ATTNDIFF_LLAMA_SERVER"], "--model", model / "model.gguf", "--offline"]
    command += f"--host 127.0.0.1 --port {port} --api-key {KEY} --ctx-size {CONTEXT}".split()
    command += ["--parallel", "1", "--cache-ram", "0", "--flash-attn", "on"]
    # Its threads spin while they wait for each other, whatever OMP_WAIT_POLICY says.
    command += ["--threads", "1"]
    log = tmp_path_factory.mktemp("llama") / "log"
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as server:
        try:
            for _ in range(3000):
                assert server.poll() is None, log.read_text()
                with suppress(OSError), fetch(f"{url}/health"):
                    break
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


class DamagingProxy(Handler):
    """Past a length, it changes every digit of the prompt, as if attention had mixed up keys."""

    def do_GET(self):
        self.forward(None)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with fetch(f"{self.server.upstream}/tokenize", {"content": body["prompt"]}) as reply:
            length = len(json.load(reply)["tokens"])
        if length > DAMAGED_PAST:
            body["prompt"] = re.sub(r"\d", lambda digit: str(int(digit[0]) % 9 + 1), body["prompt"])
        self.forward(body)

    def forward(self, body):
        with fetch(self.server.upstream + self.path, body) as reply:
            self.send(Raw(reply.status))
            for line in reply:
                self.wfile.write(line)


def test_the_bracket_holds_the_length_past_which_prompts_are_damaged(llama, model, needle):
    with LocalServer(DamagingProxy) as proxy:
        proxy.upstream = llama
        run = needle(proxy, *SEARCH, "--config", model)
    print(run.stdout)
    good, bad = bracket(run)
    assert (run.code, finding(run)["shape"]) == (1, "cliff")
    assert DAMAGED_PAST - 4 <= good <= DAMAGED_PAST < bad <= DAMAGED_PAST + 4
    assert "heads=9 kv_heads=3 dtype=bf16" in finding(run)["kernel_command"]


def test_without_the_proxy_there_is_no_cliff(llama, needle, wall_clock):
    run = needle(llama, *SEARCH, env=WITH_KEY)
    print(run.stdout)
    assert (run.code, finding(run)["shape"]) == (0, "none")
    assert sorted(by_length(run)) == [96, 128, 160]
    for length, result in by_length(run).items():
        for answer in answers(result):
            assert answer["prompt_tokens"] == length
            assert answer["first_token_seconds"] > 0 and answer["tokens_per_second"] > 0


def test_its_refusal_of_a_long_prompt_is_not_corruption(llama, needle):
    flags = ["--range", "1k..1k", "--control", 64, "--depths", 50]
    run = needle(llama, *SEARCH, *flags, env=WITH_KEY)
    assert (run.code, run.verdicts[1:]) == (125, ["unsupported"]) and is_blameless(run)


def test_its_chat_route_is_understood(llama, needle):
    flags = ["--range", "96..96", "--depths", 50, "--max-tokens", 32, "--seed", 1]
    run = needle(llama, *flags, env=WITH_KEY)
    print(run.stdout)
    heard = answers(by_length(run)[96])
    assert is_blameless(run) and heard
    assert all(answer["text"] and answer["prompt_tokens"] == 96 for answer in heard)


def test_its_refusal_of_a_wrong_key_could_not_be_tested(llama, needle):
    run = needle(llama, *SEARCH, env={"ATTNDIFF_API_KEY": "not-the-key"})
    assert run.code == 125 and "HTTP 401" in run.stdout + run.stderr
