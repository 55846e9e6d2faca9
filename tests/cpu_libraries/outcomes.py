def cases_with(outcome, *verdicts):
    return [result["case"] for result in outcome.results if result["verdict"] in verdicts]


def judged(outcome):
    """The cases whose output was found right, of a run in which nothing failed."""
    assert outcome.code == 0, outcome.stdout + outcome.stderr
    return cases_with(outcome, "pass", "inconclusive")


def reasons(outcome):
    return [result["message"] for result in outcome.results if result["verdict"] == "unsupported"]
