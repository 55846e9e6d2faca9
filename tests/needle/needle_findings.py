"""Reads what a run of `needle` stored."""


def finding(run):
    return run.searches[0]["needle"]


def bracket(run):
    found = finding(run)["bracket"]
    return found["last_good"], found["first_bad"]


def by_length(run):
    return {result["case"]["kv_len"]: result for result in run.results}


def answers(result):
    return [trial["answer"] for trial in result["needle"]["trials"]]


def is_blameless(run):
    return "wrong" not in run.verdicts and run.searches[0]["failing"] == []
