"""The key goes to the server that it is for, and nowhere else."""

import base64
from urllib.parse import quote

import pytest
from fake_server import Answer, Raw, past, refusal

KEY = "sk-Zq7/Xw+9Lm2Vb8Nc4Hd6Jf1Tg5Ry3Pk0"
WITH_KEY = {"ATTNDIFF_API_KEY": KEY}


def all_output(attndiff, run):
    if run.out.exists():
        assert attndiff("report", run.out).code == 0
    return run.stdout + run.stderr + "".join(file.read_text() for file in run.out.glob("*"))


def holds_part_of(secret, text):
    return any(secret[at : at + 8] in text for at in range(len(secret) - 7))


@pytest.mark.parametrize(
    "echo",
    [
        Answer("x" * 230 + KEY),
        Answer(KEY, pace=0.001),
        refusal(401, f"bad key {KEY[:12]}...{KEY[-9:]}"),
        refusal(500, "x" * 390 + KEY),
        refusal(400, f"too long for {quote(KEY, safe='')}"),
        Raw(200, '{"seen": "' + "".join(f"\\u{ord(letter):04x}" for letter in KEY) + '"}'),
        Raw(307, headers={"Location": f"/elsewhere/{KEY}"}),
    ],
    ids=["answer", "in-pieces", "in-part", "at-the-cut", "encoded", "escaped", "redirect"],
)
def test_an_echoed_key_is_hidden(serve, needle, attndiff, echo):
    server = serve(past(290, echo), models=[f"model-of-{KEY}"])
    run = needle(server, "--range", "300..300", "--retries", 0, env=WITH_KEY)
    assert {headers["Authorization"] for headers in server.headers_seen} == {f"Bearer {KEY}"}
    output = all_output(attndiff, run)
    assert "[hidden]" in output and not holds_part_of(KEY, output)


@pytest.mark.parametrize("url", ["http://me:{}@{}/v1", "http://{1}/v1?api_key={0}"])
def test_a_secret_in_the_url_is_sent_but_not_shown(serve, needle, attndiff, url):
    secret = "Zq7Xw9Lm2Vb8Nc4Hd6"
    basic = base64.b64encode(f"me:{secret}".encode()).decode()

    def echo(request):
        return Answer(f"{request.path} {request.headers.get('Authorization')}")

    server = serve(lambda request: echo(request) if request.tokens > 290 else None)
    run = needle(url.format(secret, server.url.removeprefix("http://")), "--range", "300..300")
    sent = echo(server.requests[0]).text
    assert run.code == 1 and (secret in sent or basic in sent)
    output = all_output(attndiff, run)
    assert not holds_part_of(secret, output) and not holds_part_of(basic, output)
    assert '--url "$URL"' in run.results[0]["repro"]


def test_the_key_in_the_urls_path_is_hidden(serve, needle, attndiff):
    run = needle(f"{serve().url}/{KEY}/v1", env=WITH_KEY)
    assert run.code == 0 and not holds_part_of(KEY, all_output(attndiff, run))


@pytest.mark.parametrize(
    "flags", [["--api-key", KEY], [f"--api-key={KEY}"], ["--api-key-env", KEY], ["--url", KEY]]
)
def test_a_key_on_the_command_line_is_refused_unquoted(serve, needle, flags):
    run = needle(serve(), *flags)
    assert run.code == 2 and not holds_part_of(KEY, run.stderr)


@pytest.mark.parametrize("flag", ["--trials", "--range", "--form", "--fail-on"])
def test_a_key_typed_in_place_of_a_value_is_not_quoted(serve, needle, flag):
    run = needle(serve(), flag, KEY, "--api-key-env", "MINE", env={"MINE": KEY})
    assert run.code == 2 and flag in run.stderr and not holds_part_of(KEY, run.stderr)


def test_no_redirect_is_followed(serve, needle):
    other = serve()
    moved = Raw(307, headers={"Location": f"{other.url}/v1/chat/completions"})
    run = needle(serve(lambda request: moved), env=WITH_KEY)
    assert (run.code, other.headers_seen) == (125, [])
    assert "redirects are not followed" in run.stdout


def test_each_server_gets_only_its_own_key(serve, needle):
    server, reference = serve(), serve()
    flags = ["--reference-url", reference.url, "--range", "256..256", "--api-key-env", "MINE"]
    keys = {"MINE": KEY, "OPENAI_API_KEY": "not-for-these"}
    needle(server, *flags, env=keys)
    assert {headers.get("Authorization") for headers in reference.headers_seen} == {None}
    needle(server, *flags, env={**keys, "ATTNDIFF_REFERENCE_API_KEY": "second-key"})
    assert reference.headers_seen[-1]["Authorization"] == "Bearer second-key"
    assert {headers["Authorization"] for headers in server.headers_seen} == {f"Bearer {KEY}"}
