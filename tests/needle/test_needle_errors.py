"""Whatever keeps a server from answering is never taken for corruption."""

import socket
import time

import pytest
from fake_server import LOST, Answer, Raw, past, refusal
from needle_findings import bracket, by_length, finding, is_blameless

HALF = 'data: {"choices": [{"delta": {"content": "12"}}]}\n\n'
HANG = Raw(200, HALF, hang=True)
FAULTS = {
    "429": refusal(429, "slow down"),
    "500": refusal(500, "the engine died"),
    "503": Raw(503, "<html>busy</html>"),
    "504": refusal(504, "The prompt took too long to process"),
    "oversized": refusal(500, "the launch grid is too large"),
    "closed": Raw(None),
    "cut": Raw(200, HALF, {"Content-Length": "999"}),
    "unfinished": Raw(200, HALF),
    "html": Raw(200, "<html>hello</html>"),
    "empty": Raw(200, ""),
    "bad-event": Raw(200, HALF + "data: {oops\n\n"),
    "error-event": Raw(200, HALF + 'data: {"error": {"message": "out of memory"}}\n\n'),
    "wrong-types": Raw(200, '{"choices": [{"text": 5, "finish_reason": "stop"}], "usage": []}'),
    "nested": Raw(200, "[" * 100_000 + "]" * 100_000),
    "aborted": Answer("12", finish="abort"),
    "uncounted": Answer("12", usage={"prompt_tokens": None}),
}
each_fault = pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)


@each_fault
def test_a_passing_fault_is_retried(serve, needle, fault):
    run = needle(serve(lambda r: fault if r.number == 5 else None), "--range", "300..300")
    assert (run.code, run.verdicts) == (0, ["pass", "pass"])
    assert "retried      1 request" in run.stdout


@each_fault
def test_a_lasting_fault_is_untested_and_not_green(serve, needle, fault):
    server = serve(past(290, fault))
    run = needle(server, "--range", "300..300", "--retries", 1)
    assert (run.code, run.verdicts) == (125, ["pass", "inconclusive"])
    assert is_blameless(run)
    assert sum(request.tokens > 290 for request in server.requests) == 2


def test_retry_after_is_obeyed(serve, needle):
    times = []

    def busy(request):
        times.append(time.monotonic())
        return refusal(429, "later", Retry_After="1") if request.number == 0 else None

    assert needle(serve(busy), "--range", "256..256").code == 0
    assert times[1] - times[0] >= 0.95


@pytest.mark.parametrize(
    "reply",
    [
        refusal(400, "This model's maximum context length is 1000 tokens."),
        refusal(400, "The input (1024 tokens) is longer than the model's context length"),
        refusal(500, "the request exceeds the available context size"),
        Raw(413, "<html>Request Entity Too Large</html>"),
        Raw(200, 'data: {"error": {"message": "Prompt length exceeds max_num_tokens"}}\n\n'),
        Answer("1", finish="length", usage={"completion_tokens": 1}),
        Answer(LOST.text, usage={"prompt_tokens": 500}),
        Answer(LOST.text, usage={"prompt_tokens": 1000}),
    ],
    ids=["vllm", "sglang", "500", "413", "event", "no-room", "halved", "trimmed"],
)
def test_a_prompt_past_the_context_is_unsupported(serve, needle, reply):
    run = needle(serve(past(1000, reply)))
    assert run.code == 0 and is_blameless(run)
    results = by_length(run)
    assert {results[length]["verdict"] for length in results if length > 1000} == {"unsupported"}
    assert max(length for length in results if results[length]["verdict"] == "pass") > 980
    assert "NOT tested: " in run.stdout and "more NOT tested" in run.stdout.splitlines()[-1]


def test_a_range_wholly_past_the_context_is_not_green(serve, needle):
    run = needle(serve(past(280, refusal(400, "prompt is too long"))))
    assert run.code == 125 and is_blameless(run)


def test_401_is_not_retried_and_says_where_the_key_goes(serve, needle):
    server = serve(lambda request: refusal(401, "who are you"))
    run = needle(server)
    assert (run.code, run.results, len(server.requests)) == (125, [], 1)
    assert "ATTNDIFF_API_KEY" in run.stdout


def test_a_closed_port_could_not_be_tested(needle):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = needle(f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert run.code == 125 and "out of reach" in run.stderr
    assert not run.out.exists()


def passes_up_to(run, length):
    """Whether the time limit was long enough for the replies that do come."""
    results = by_length(run) if run.out.exists() else {}
    return {results[n]["verdict"] for n in results if n <= length} == {"pass"}


def test_a_hang_is_bracketed_though_comments_keep_coming(serve, needle, patiently):
    flags = ("--range", "480..512", "--retries", 0)
    run = patiently(
        lambda seconds: needle(serve(past(500, HANG)), *flags, "--timeout", f"{seconds}s"),
        until=lambda run: passes_up_to(run, 500),
    )
    good, bad = bracket(run)
    assert (run.code, finding(run)["shape"]) == (1, "hang")
    assert good <= 500 < bad and "wrong" not in run.verdicts


@pytest.mark.parametrize(
    ("then", "code", "verdict"), [(None, 0, "pass"), (FAULTS["500"], 125, "inconclusive")]
)
def test_one_timeout_after_other_faults_is_no_hang(serve, needle, patiently, then, code, verdict):
    def attempt(seconds):
        replies = iter([FAULTS["500"], FAULTS["500"], HANG])
        server = serve(lambda request: next(replies, then) if request.tokens > 290 else None)
        return needle(server, "--range", "300..300", "--timeout", f"{seconds}s", "--retries", 2)

    run = patiently(
        attempt, until=lambda run: passes_up_to(run, 290) and "hang" not in run.verdicts
    )
    assert (run.code, run.verdicts) == (code, ["pass", verdict])


def test_a_server_that_stays_hung_is_not_searched_further(serve, needle, patiently):
    def attempt(seconds):
        server = serve(lambda _: HANG if any(r.tokens > 500 for r in server.requests) else None)
        return needle(server, "--timeout", f"{seconds}s", "--retries", 0)

    run = patiently(attempt, until=lambda run: passes_up_to(run, 500))
    assert (run.code, bracket(run), run.verdicts.count("hang")) == (1, (384, 512), 1)
    assert "stopped answering" in run.stdout


def test_a_server_that_counts_only_whole_replies_is_asked_for_those_and_timed(
    serve, needle, patiently, wall_clock
):
    def attempt(seconds):
        def uncounted(request):
            if request.body["stream"]:
                return Answer(usage={"prompt_tokens": None})
            return Answer(wait=0.3 * seconds) if request.tokens > 290 else None

        return needle(serve(uncounted), "--range", "300..300", "--trials", 2)

    run = patiently(attempt, until=lambda run: "slow" in run.verdicts)
    assert (run.code, run.verdicts) == (0, ["pass", "slow"])


def test_a_reference_that_fails_stops_the_run_without_blame(serve, needle):
    reference = serve(past(500, refusal(500, "down")))
    run = needle(serve(past(500)), "--reference-url", reference.url, "--retries", 0)
    assert run.code == 125 and is_blameless(run)


def test_without_libcurl_needle_says_why_and_the_rest_works(serve, needle, attndiff, build):
    missing = {"ATTNDIFF_LIBCURL": "/nowhere/libcurl.so.4"}
    run = needle(serve(), env=missing)
    assert run.code == 125 and "needs libcurl" in run.stderr
    assert attndiff("list", env=missing).code == 0
    # The name that a program linked to it would hold, as a symbol's version.
    assert b"CURL_OPENSSL" not in (build / "attndiff").read_bytes()


@pytest.mark.parametrize(
    "flags",
    [
        "--url=",
        "--url=localhost:8000",
        "--url=file:///etc/hostname",
        "--range=9..1",
        "--depths=50,101",
        "--depths=50,50",
        "--form=poem",
        "--trials=0",
        "--timeout=soon",
        "--control=1M",
        "--tp=2",
        "--config=absent.json",
        "--api-key-env=ATTNDIFF_UNSET",
        "--baseline=absent",
        "--resume --overwrite",
        "stray",
    ],
)
def test_bad_input_sends_and_writes_nothing(serve, needle, flags):
    server = serve()
    run = needle(server, *flags.replace("=", " ").split(" "))
    assert (run.code, server.headers_seen, run.out.exists()) == (2, [], False)


def test_there_is_no_default_url(attndiff):
    run = attndiff("needle", "--range", "1k..2k")
    assert run.code == 2 and "--url is required" in run.stderr


def test_of_several_models_one_must_be_named(serve, needle):
    server = serve(models=("base", "tuned"))
    run = needle(server)
    assert run.code == 2 and "base, tuned" in run.stderr
    assert needle(server.url + "/v1/chat/completions", "--model", "tuned").code == 0
    assert {(r.path, r.body["model"]) for r in server.requests} == {
        ("/v1/chat/completions", "tuned")
    }
