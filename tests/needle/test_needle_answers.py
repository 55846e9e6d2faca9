"""How one answer is scored."""

import pytest
from fake_server import Answer, noise, past, refusal
from needle_findings import answers, bracket, by_length, is_blameless

ONE_LENGTH = ["--range", "600..600"]
MUSING = " ".join(f"Step {i} leads on." for i in range(200))


def at_600(serve, needle, answer, *flags):
    run = needle(serve(lambda r: answer(r) if r.tokens > 500 else None), *ONE_LENGTH, *flags)
    return run, by_length(run)[600]


def test_each_needle_is_found_corrupted_or_missing(serve, needle):
    def garbled(request):
        first, second, _ = request.codes
        return Answer(f"{first[:3]},{first[3:]} and {second[:-1]}{(int(second[-1]) + 1) % 10}")

    run, result = at_600(serve, needle, garbled, "--seed", 1)
    assert (run.code, result["verdict"]) == (1, "wrong")
    assert {tuple(a["needles"]) for a in answers(result)} == {("found", "corrupted", "missing")}


def test_a_loop_is_wrong_even_after_the_right_codes(serve, needle):
    _, result = at_600(
        serve, needle, lambda r: Answer(" ".join(r.codes) + " and so on" * 50, finish="length")
    )
    assert result["verdict"] == "wrong"
    assert "in a loop" in result["message"] and "at the token limit" in result["message"]


def runs_on(request):
    return Answer(f"{request.codes} {noise(900)}", finish="length")


@pytest.mark.parametrize("form", ["chat", "completion"])
def test_noise_after_the_codes_is_wrong_where_short_replies_end(serve, needle, form):
    run, result = at_600(serve, needle, runs_on, "--form", form)
    assert (run.code, result["verdict"]) == (1, "wrong")
    assert "at the token limit" in result["message"]


def test_a_model_that_never_ends_a_reply_passes_and_is_counted(serve, needle):
    run = needle(serve(runs_on), *ONE_LENGTH)
    assert (run.code, run.verdicts) == (0, ["pass", "pass"])
    assert "11 answers ran to it" in run.stdout


def test_a_wordy_model_gets_room_to_end_its_reply(serve, needle):
    def wordy(request):
        needed = 300 if request.tokens > 500 else 200
        if request.body["max_tokens"] < needed:
            return runs_on(request)
        return Answer(usage={"completion_tokens": needed})

    assert needle(serve(wordy), *ONE_LENGTH).verdicts == ["pass", "pass"]


def test_a_stream_that_ignores_the_limit_is_cut_off_and_wrong(serve, needle):
    run, result = at_600(serve, needle, lambda request: Answer(endless=True))
    assert (run.code, result["verdict"]) == (1, "wrong")


def test_a_server_whose_every_stream_is_endless_could_not_be_tested(serve, needle):
    run = needle(serve(lambda request: Answer(endless=True)))
    assert (run.code, "ignores max_tokens" in run.stdout) == (125, True)


PAIRINGS = {
    "bare": lambda places, codes: ", ".join(codes),
    "labelled": lambda places, codes: "\n".join(map("{}: {}".format, places, codes)),
    "label-last": lambda places, codes: ", ".join(map("{1} ({0})".format, places, codes)),
    "backwards": lambda places, codes: (
        f"For {places}: " + ", ".join(map("{} is {}".format, places[::-1], codes[::-1])).upper()
    ),
}


def swapped(codes):
    return [codes[1], codes[0], *codes[2:]]


@pytest.mark.parametrize("pair", PAIRINGS.values(), ids=PAIRINGS)
def test_codes_for_the_wrong_places_are_wrong(serve, needle, pair):
    def behave(request):
        codes = swapped(request.codes) if request.tokens > 550 else request.codes
        return Answer(pair(request.places, codes))

    run = needle(serve(behave), "--range", "540..560")
    assert (run.code, bracket(run)) == (1, (550, 551))
    assert "with codes for the wrong places" in run.stdout


def test_a_model_that_cannot_pair_on_short_prompts_is_wrong_only_beside_one_that_can(serve, needle):
    server = serve(lambda request: Answer(", ".join(swapped(request.codes))))
    assert needle(server, *ONE_LENGTH).verdicts == ["pass", "pass"]
    assert needle(server, *ONE_LENGTH, "--reference-url", serve().url).verdicts == ["wrong"]


STYLES = {
    "field": lambda thought, text, **more: Answer(text or "", reasoning=thought, **more),
    "tags": lambda thought, text, **more: Answer(
        f"<think>{thought}" + (f"</think>{text}" if text else ""), **more
    ),
    "closing-tag": lambda thought, text, **more: Answer(
        thought + (f"</think>{text}" if text else ""), **more
    ),
    "unseen": lambda thought, text, **more: Answer(text or "", **more),
}


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_a_reasoning_model_gets_room_and_only_its_answer_counts(serve, needle, style):
    def reasoning(request):
        thought = f"{request.codes} {MUSING}"
        if request.body["max_tokens"] < 1000:
            return style(MUSING, None, finish="length")
        return style(thought, "No idea." if request.tokens > 511 else " ".join(request.codes))

    run = needle(serve(reasoning), "--range", "500..600")
    assert bracket(run) == (511, 512)


def test_reasoning_that_outgrows_max_tokens_is_not_corruption(serve, needle):
    def wordy(request):
        if request.tokens > 500:
            return Answer("", reasoning=MUSING, finish="length")
        return Answer(reasoning=MUSING, usage={"completion_tokens": 200})

    run = needle(serve(wordy), *ONE_LENGTH, "--max-tokens", 512)
    assert run.code == 125 and is_blameless(run)
    assert "raise --max-tokens" in run.stdout


@pytest.mark.parametrize("thought", [MUSING, "wait, " * 100], ids=["endless", "loop"])
def test_reasoning_that_never_ends_where_it_was_brief_is_wrong(serve, needle, thought):
    run = needle(serve(past(500, Answer("", reasoning=thought, finish="length"))), *ONE_LENGTH)
    assert by_length(run)[600]["verdict"] == "wrong"


def thinker(style, thought_at, context=None):
    """Reasons for thought_at(prompt's tokens) tokens, in a context that must hold the limit too."""

    def behave(request):
        limit, thought = request.body["max_tokens"], thought_at(request.tokens)
        if context and request.tokens + limit > context:
            return refusal(400, f"This model's maximum context length is {context} tokens.")
        if thought >= limit:
            return style(MUSING, None, finish="length")
        return style(MUSING, " ".join(request.codes), usage={"completion_tokens": thought})

    return behave


@pytest.mark.parametrize("style", STYLES.values(), ids=STYLES)
def test_a_model_may_reason_longer_than_it_did_in_the_control(serve, needle, style):
    run = needle(serve(thinker(style, lambda tokens: 700 if tokens > 500 else 40)), *ONE_LENGTH)
    assert (run.code, run.verdicts) == (0, ["pass", "pass"])


def endless_past_901(tokens):
    return 1e9 if tokens > 901 else 100


def test_endless_reasoning_is_found_where_max_tokens_does_not_fit_the_context(serve, needle):
    run = needle(serve(thinker(STYLES["field"], endless_past_901, context=8192)))
    assert (run.code, bracket(run)) == (1, (901, 902))


def test_endless_reasoning_is_awaited_at_one_length_only(serve, needle):
    server = serve(thinker(STYLES["field"], endless_past_901))
    assert bracket(needle(server)) == (901, 902)
    assert {r.tokens for r in server.trials if r.body["max_tokens"] > 1024} == {1024}


def test_reasoning_that_the_context_cuts_short_is_not_corruption(serve, needle):
    wordy = thinker(STYLES["field"], lambda tokens: 700 if tokens > 500 else 40, context=1200)
    run = needle(serve(wordy), *ONE_LENGTH)
    assert (run.code, run.verdicts) == (125, ["pass", "unsupported"])
