"""What the search concludes of servers whose behaviour is known."""

import random

import pytest
from fake_server import LOST, NEEDLE, Answer, count_words, past, refusal
from needle_findings import answers, bracket, by_length, finding, is_blameless


def by_chance(rate_at):
    """Right at this rate. The prompt decides, as it does at temperature 0."""
    return lambda r: None if random.Random(r.prompt).random() < rate_at(r.tokens) else LOST


def fading(tokens):
    return (1400 - tokens) / 1000


def test_a_sound_server_passes_at_every_length(serve, needle):
    run = needle(serve())
    assert run.code == 0, run.stderr
    assert sorted(by_length(run)) == [256, 300, 384, 512, 768, 1024, 1500]
    assert set(run.verdicts) == {"pass"}
    assert finding(run) == {"shape": "none", "evidence": "", "bracket": None, "kernel_command": ""}


@pytest.mark.parametrize("form", ["chat", "completion"])
def test_a_cliff_is_bracketed_to_the_token(serve, needle, form):
    run = needle(serve(past(901)), "--form", form)
    assert run.code == 1
    search = run.searches[0]
    assert (search["last_good"], search["first_bad"]) == bracket(run) == (901, 902)
    assert search["failing"] == [{"first": 902, "last": 1500}]
    assert finding(run)["shape"] == "cliff"
    assert finding(run)["bracket"]["confidence"] >= 0.99
    assert "FAILED: cliff, good at 901 tokens, bad at 902 (confidence 99." in run.stdout


def test_every_trial_is_fresh_at_temperature_0_with_needles_at_their_depths(serve, needle):
    server = serve()
    needle(server, "--depths", "25%,75%")
    needle(server, "--depths", "25,75")
    trials = server.trials
    assert len({request.prompt[:70] for request in trials}) == len(trials) > 40
    assert len({tuple(request.codes) for request in trials}) == len(trials)
    assert {(r.path, r.body["temperature"], r.body["model"]) for r in trials} == {
        ("/v1/chat/completions", 0, "tiny")
    }
    longest = trials[-1].prompt
    places = [match.start() / len(longest) for match in NEEDLE.finditer(longest)]
    assert places == pytest.approx([0.25, 0.75], abs=0.03)


def test_a_seed_gives_the_same_prompts_and_a_cache_hit_draws_another(serve, needle):
    seen = set()

    def caching(request):
        if request.prompt in seen:
            return Answer(usage={"prompt_tokens_details": {"cached_tokens": request.tokens}})
        seen.add(request.prompt)
        return LOST if is_broken and request.tokens > 400 else None

    server = serve(caching)
    is_broken = False
    assert needle(server, "--seed", 7).code == 0
    first = {request.prompt for request in server.trials}
    server.requests.clear()
    is_broken = True
    assert bracket(needle(server, "--seed", 7)) == (400, 401)
    assert first <= {request.prompt for request in server.trials}


@pytest.mark.parametrize(
    "count",
    [len, lambda text: len(text) // 4 + 30, lambda text: count_words(text) + text.count("gray")],
    ids=["bytes", "four-bytes", "uneven"],
)
def test_lengths_are_the_servers_own_counts(serve, needle, count):
    server = serve(past(901), count=count)
    run = needle(server, "--seed", 1)
    good, bad = bracket(run)
    assert 880 <= good <= 901 < bad <= 920
    assert set(by_length(run)) <= {request.tokens for request in server.trials}
    assert len(by_length(run)) == len(run.results)


def test_a_cliff_is_found_through_noise_and_noise_alone_is_no_failure(serve, needle):
    noisy = needle(serve(by_chance(lambda tokens: 0.9 if tokens <= 901 else 0.05)), "--seed", 1)
    good, bad = bracket(noisy)
    assert 850 <= good <= 901 < bad <= 950
    assert finding(noisy)["shape"] == "cliff"
    assert needle(serve(by_chance(lambda tokens: 0.9)), "--seed", 1).code == 0


def test_a_fault_on_half_the_trials_is_found_with_the_more_trials_that_it_asks_for(serve, needle):
    server = serve(by_chance(lambda tokens: 1 if tokens <= 400 else 0.5))
    unsure = needle(server, "--seed", 1)
    assert (unsure.code, "raise --trials" in unsure.stdout) == (125, True)
    run = needle(server, "--seed", 1, "--trials", 6)
    good, bad = bracket(run)
    assert (run.code, finding(run)["shape"]) == (1, "cliff") and good <= 400 < bad


def test_a_fault_on_a_fifth_of_the_trials_is_no_pass(serve, needle):
    server = serve(by_chance(lambda tokens: 1 if tokens <= 400 else 0.8))
    alone = needle(server, "--seed", 1)
    assert (alone.code, "slips more often" in alone.stdout) == (125, True)
    assert needle(server, "--seed", 1, "--reference-url", serve().url).code == 1
    assert needle(server, "--seed", 1, "--reference-url", server.url).code == 0


def test_a_step_to_half_the_trials_is_a_cliff_though_the_last_length_is_unlucky(serve, needle):
    def behave(request):
        is_lost = request.tokens == 1500 or (request.tokens > 400 and request.number % 2 == 0)
        return LOST if is_lost else None

    run = needle(serve(behave), "--seed", 1)
    good, bad = bracket(run)
    assert finding(run)["shape"] == "cliff" and good <= 400 < bad


def test_a_fade_is_not_called_a_cliff(serve, needle):
    run = needle(serve(by_chance(fading)), "--seed", 1)
    assert (run.code, finding(run)["shape"]) == (1, "fade")
    good, bad = bracket(run)
    assert bad - good > 200
    assert "--reference-url" in run.stdout


def test_a_band_has_both_edges(serve, needle):
    run = needle(serve(lambda request: LOST if 600 < request.tokens <= 1100 else None))
    assert run.searches[0]["failing"] == [{"first": 601, "last": 1100}]
    assert bracket(run) == (600, 601)


def test_a_failure_from_the_start_of_the_range_is_of_no_known_shape(serve, needle):
    run = needle(serve(past(280)))
    assert (run.code, finding(run)["shape"], bracket(run)) == (1, "unknown", (257, 300))
    assert "begin lower" in run.stdout


def test_a_server_that_goes_bad_with_time_gets_no_bracket(serve, needle):
    run = needle(serve(lambda request: LOST if request.number > 20 else None))
    assert (run.code, finding(run)["bracket"]) == (1, None)
    assert "no longer passes the short control" in run.stdout


def test_a_cliff_just_short_of_the_context_limit_is_found(serve, needle):
    def behave(request):
        if request.tokens > 1400:
            return refusal(400, "This model's maximum context length is 1400 tokens.")
        return LOST if request.tokens > 1300 else None

    assert bracket(needle(serve(behave))) == (1300, 1301)


def test_resolution_stops_the_narrowing(serve, needle):
    good, bad = bracket(needle(serve(past(901)), "--resolution", 40))
    assert good <= 901 < bad and 10 < bad - good <= 40


def test_a_model_that_fails_the_control_is_inconclusive(serve, needle):
    run = needle(serve(past(0)))
    assert (run.code, run.verdicts) == (125, ["inconclusive"])
    assert "fails the short control" in run.stdout


def test_a_reference_that_passes_the_control_shows_the_server_wrong(serve, needle):
    run = needle(serve(past(0)), "--reference-url", serve().url)
    assert (run.code, run.verdicts, finding(run)["shape"]) == (1, ["wrong"], "from-start")


def test_the_reference_gets_the_same_prompts_and_confirms_a_cliff(serve, needle):
    server, reference = serve(past(901)), serve()
    run = needle(server, "--reference-url", reference.url)
    assert (run.code, bracket(run)) == (1, (901, 902))
    assert [r.prompt for r in reference.trials] == [r.prompt for r in server.trials]
    assert "the reference passed" in by_length(run)[902]["message"]


@pytest.mark.parametrize("weakness", [past(901), by_chance(fading)], ids=["cliff", "fade"])
def test_a_weakness_that_the_reference_shares_is_the_models(serve, needle, weakness):
    run = needle(serve(weakness), "--reference-url", serve(weakness).url, "--seed", 1)
    assert run.code == 0 and is_blameless(run)
    assert "NOT tested: the reference fails too" in run.stdout


@pytest.mark.parametrize(("wait", "pace"), [(0.4, 0), (0, 0.05)], ids=["first", "each"])
def test_a_server_far_slower_than_the_reference_is_slow(
    serve, needle, patiently, wall_clock, wait, pace
):
    def attempt(seconds):
        usage = {"completion_tokens": 3} if pace else {}
        slowness = Answer(wait=wait * seconds, pace=pace * seconds, usage=usage)
        flags = ["--reference-url", reference.url, "--range", "300..300"]
        return needle(serve(past(290, slowness)), *flags)

    reference = serve(lambda request: Answer(pace=0.001))
    run = patiently(attempt, until=lambda run: run.verdicts == ["pass", "slow"])
    assert (run.code, run.verdicts) == (0, ["pass", "slow"])
    assert "on the reference" in by_length(run)[300]["message"]
    answer = answers(by_length(run)[300])[0]
    assert answer["first_token_seconds"] >= wait + pace
    assert not pace or 0 < answer["tokens_per_second"] < 1000


def test_a_jump_in_time_is_slow_and_fails_on_request(serve, needle, patiently, wall_clock):
    flags = ["--range", "300..512", "--fail-on", "slow", "--resolution", 40]
    run = patiently(
        lambda seconds: needle(serve(past(470, Answer(wait=0.3 * seconds))), *flags),
        until=lambda run: all(
            (r["verdict"] == "slow") == (n > 470) for n, r in by_length(run).items()
        ),
    )
    good, bad = bracket(run)
    assert (run.code, finding(run)["shape"]) == (1, "slow")
    assert good <= 470 < bad
