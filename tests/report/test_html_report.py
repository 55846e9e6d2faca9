"""Drives the page in Chromium."""

import importlib.util
import os
import shutil

import pytest
from edited_runs import CONTROLS, CONTROLS_SHOWN, MARKUP, EditedRun


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, run):
        self.browser.get(run.report_file("html").as_uri())
        return self

    def one(self, selector):
        return self.browser.find_element("css selector", selector)

    def read(self, selector, what="node.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map((node) => {what})"
        return self.browser.execute_script(script, selector)

    def grid(self, selector):
        return self.read(f"{selector} tr", "[...node.cells].map((cell) => cell.textContent)")

    def choose(self, selector, label):
        """With the keyboard."""
        self.one(selector).send_keys(label)

    def clipboard(self):
        return self.browser.execute_async_script(
            "navigator.clipboard.readText().then(arguments[0])"
        )


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver and importlib.util.find_spec("selenium")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("needs chromium, chromedriver and selenium")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program
    # Chromium's sandbox does not start as root, or in most containers.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,1000"):
        options.add_argument(f"--{flag}")
    # No name resolves, so the page is tested offline and the browser calls nobody.
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.execute_cdp_cmd(
            "Browser.grantPermissions",
            {"permissions": ["clipboardReadWrite", "clipboardSanitizedWrite"]},
        )
        yield chrome


@pytest.fixture
def page(browser):
    yield Page(browser)
    assert browser.get_log("browser") == [], "a script failed, or broke the security policy"


ENTER = "\ue007"


def test_it_leads_with_what_failed_and_where(page, sweep):
    page.open(sweep)
    assert page.read("h1") == ["Failed: 4 of 24 results"]
    assert page.read(".finding h3") == ["✕ faulty: wrong from kv_len = 128"]
    assert page.read("#notices li") == [
        "Not tested: 4 of 24 results (16.7%).",
        "cpu: never tested: splits",
    ]
    # The fault strikes the last of four queries.
    assert page.read(".finding .tracks span")[-2:] == ["query", "3 of 4"]
    assert page.read("#location-tracks span")[-1] == "of 4 results, 0 hit the first and 4 the last"
    assert page.read("#chart .label.bad") == ["shortest failure 128"]


def test_a_wrong_gradient_is_placed_along_its_own_rows(page, attndiff):
    case = "operator=attention-backward q_len=70 kv_len=300 heads=1 head_dim=16"
    run = attndiff("run", "--case", case, "--impl=seeded:dk-tile-lost", "--device=cpu")
    span = run.results[0]["over_budget_span"]
    page.open(EditedRun(run.out, attndiff))
    keys = f"{span['least']['key']}..{span['most']['key']} of 300"
    assert page.read(".finding .tracks span") == ["key", keys]
    assert "rows of dk over budget" in page.read(".finding .tracks p")[0]


def test_a_bisection_marks_its_threshold(page, search):
    page.open(search)
    assert page.read(".finding h3") == ["✕ faulty: wrong from kv_len = 100"]
    assert page.read("#chart .label.bad") == ["first bad 100"]
    [line] = page.read(".threshold", "node.getBBox().x")
    ticks = dict(
        page.read("#chart text[text-anchor=middle]", "[node.textContent, +node.getAttribute('x')]")
    )
    assert (line - ticks["64"]) / (ticks["128"] - ticks["64"]) == pytest.approx(0.644, abs=0.002)


def test_failures_lie_above_the_budget_and_passes_below(page, sweep):
    page.open(sweep)
    for measure in ("relative", "worst"):
        page.choose("#chart-measure", measure + "\t")
        top, bottom = "node.getBBox().y", "node.getBBox().y + node.getBBox().height"
        assert page.read("[data-verdict=wrong]", bottom)[0] < page.read(".budget", top)[0]
        assert page.read("[data-verdict=pass]", top)[0] > page.read(".budget", bottom)[0]
    assert page.read("#chart .label:not(.bad)") == ["budget"] * 3


def test_crashes_and_nans_have_lanes_of_their_own(page, sweep):
    sweep.find("faulty", kv_len=16)[0].update(verdict="crash", output_hash=None)
    for result in sweep.find("faulty", kv_len=128) + sweep.find("faulty", kv_len=256):
        result.update(rel_l2=None, budget_ratio=None)
    page.open(sweep)
    middle = "node.getBBox().y + node.getBBox().height / 2"
    labels = dict(page.read("#chart text", f"[node.textContent, {middle}]"))
    assert page.read("[data-verdict=crash]", middle) == [pytest.approx(labels["no output"], abs=2)]
    assert page.read("[data-verdict=wrong]", middle) == [pytest.approx(labels["NaN, ∞"], abs=2)]


def test_the_heat_map_takes_any_two_axes_and_filters(page, sweep):
    page.open(sweep)
    assert ["faulty", "○ 2", "○ 2", "✕ 2", "✕ 2"] in page.grid("#heat-table")
    page.choose("#heat-rows", "splits")
    assert page.grid("#heat-table")[0] == ["kv_len", "16", "64", "128", "256"]
    assert page.grid("#heat-table")[1:] == [
        ["auto", "○ 3", "○ 3", "✕ 1", "✕ 1"],
        ["3", "○ 2", "○ 2", "✕ 1", "✕ 1"],
    ]
    page.one("#heat-table .bad").send_keys(ENTER)
    assert page.read("#shown, #more-filters summary") == [
        "3 of 24 results",
        "axes: kv_len=128 splits=auto",
    ]


def test_the_bit_matrix_counts_equal_hashes(page, sweep):
    sweep.results = sweep.find("splitkv") + sweep.find("cpu")
    for result in sweep.results:
        odd = (result["case"]["splits"], result["case"]["kv_len"]) == (3, 64)
        if result["output_hash"]:
            result.update(output_hash="1" if odd else "2", bit_equal=not odd)
    assert page.open(sweep).grid("#bit-table")[1:] == [
        ["splitkv (1)", "= 4/4", "", ""],
        ["splitkv splits=3 (2)", "≠ 3/4", "≠ 3/4", ""],
        ["cpu (3)", "= 4/4", "≠ 3/4", "= 4/4"],
    ]


def test_filters_combine_and_clear(page, sweep):
    page.open(sweep)
    page.choose("[name=verdict]", "any")
    assert page.read("#shown") == ["4 of 24 results"]
    page.one("#search").send_keys("kv_len=256 FAULT")
    assert len(page.grid("#result-table tbody")) == 2
    page.one("#search").send_keys("z")
    assert page.read("#shown, #chart-note") == ["0 of 24 results", "Nothing to draw."]
    page.one("#clear").send_keys(ENTER)
    assert page.read("#shown") == ["24 of 24 results"]


def test_a_kernel_is_listed_as_text_and_leads_to_its_cases(page, sweep):
    name = "attend<img src=x>"
    for result in sweep.find("faulty", kv_len=256):
        result["kernels"] = [name, "merge"]
    page.open(sweep)
    assert ["faulty", name, "2", "2 wrong"] in [row[:4] for row in page.grid("#summary")]
    page.one("#search").send_keys("attend<img")
    assert page.read("#shown") == ["2 of 24 results"]
    page.one("#result-table button:last-child").send_keys(ENTER)
    assert page.grid("#detail")[-2:] == [["kernel", name], ["kernel", "merge"]]
    assert page.read("img") == []


def test_each_failure_has_its_command_to_copy(page, sweep):
    page.open(sweep)
    failures = sweep.find("faulty", kv_len=128) + sweep.find("faulty", kv_len=256)
    for number, failure in enumerate(failures, 1):
        page.one(f"#result-table tbody tr:nth-child({number}) button").send_keys(ENTER)
        assert page.clipboard() == failure["repro"]


def test_a_comparison_tells_new_from_known(page, gated):
    page.open(gated)
    assert page.read(".finding .tag") == ["new failure", "known failure", "waived"]
    assert page.read("#findings details .tag") == ["known failure", "waived"]
    assert page.read("#changes [open] summary") == [
        "New failure: 1",
        "Coverage lost: 2",
        "What separates the new failures from the passes",
    ]
    page.choose("[name=change]", "known")
    assert page.read("#shown") == ["2 of 23 results"]


def test_a_run_killed_before_its_first_result_says_so(page, sweep):
    sweep.kill()
    sweep.results = []
    assert page.open(sweep).read("h1")[0].startswith("Incomplete (unfinished)")


def test_a_page_with_no_room_draws_without_an_error(page, sweep):
    page.open(sweep).browser.execute_script("document.body.style.display = 'none'")
    page.browser.execute_script(
        "document.getElementById('chart-measure').dispatchEvent(new Event('change'))"
    )
    assert min(page.read("#chart-panels svg", "Number(node.getAttribute('width'))")) > 0


def test_many_results_are_paged_and_binned(page, sweep):
    sweep.results = [
        {**r, "impl": f"{r['impl']}{i % 5}"} for i in range(200) for r in sweep.results
    ]
    page.open(sweep)
    assert len(page.grid("#result-table tbody")) == 25
    assert max(page.read(".marks", "node.getAttribute('d').split('M').length")) < 20
    page.one("#next").send_keys(ENTER)
    assert page.read("#page-number") == ["page 2 of 192"]


def test_a_servers_needles_are_mapped_by_depth_and_length(page, served):
    rows = {row[0]: row[1:] for row in page.open(served).grid("#grid-table")}
    assert rows["tokens"] == ["256", "257", "600"]
    assert rows["depth 10%"] == ["8/8", "8/8", "0/5"]
    assert rows["depth 50%"] == ["8/8", "8/8", "0/5 ≈"]
    assert rows["depth 90%"] == rows["reference, depth 10%"] == ["8/8", "8/8", "5/5"]
    page.one("#grid-table .cell.bad").send_keys(ENTER)
    assert "<b>lost</b>" in page.read("#detail pre")[0]
    assert page.read("b") == []


def test_names_and_messages_stay_text(page, sweep):
    sweep.say_everywhere("".join(MARKUP) + CONTROLS)
    shown = "".join(MARKUP) + CONTROLS_SHOWN
    page.open(sweep).one(".finding button:last-child").send_keys(ENTER)
    assert page.read("#detail-title, #detail pre, #detail code") == [
        f"✕ wrong {shown}",
        shown,
        shown,
    ]
    assert page.read("img, b, a") == []
    assert len(page.read("script")) == 2


def test_the_page_allows_no_script_or_resource_but_its_own(page, sweep):
    path = sweep.report_file("html")
    added = "<script>document.title = 'ran'</script><img src='run.json'></body>"
    path.write_bytes(path.read_bytes().replace(b"</body>", added.encode()))
    page.browser.get(path.as_uri())
    assert page.browser.title.startswith("Failed")
    refusals = [entry["message"] for entry in page.browser.get_log("browser")]
    assert len(refusals) == 2
    assert all("Content Security Policy" in refusal for refusal in refusals)
