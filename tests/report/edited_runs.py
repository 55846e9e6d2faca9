"""A results folder that a test may edit before it asks for a report."""

import json

# Each means something to HTML, XML, Markdown, a forge or a spreadsheet.
MARKUP = [
    "</script><img src=x><!--<script>",
    '</details><b>bold</b> &amp; "quoted" ]]>',
    "`one` ``two`` ```three``` *stars* _under_ ~~gone~~",
    "a|b \\| c \\",
    "@someone #12 :smile: [link](page) www.example.invalid",
    '=1+1, "2"',
    "1. first",
    "$& $1 é 注意",
]

# Characters that no report may hold as they are, and how each is shown.
CONTROLS = "a\x00\x1b[2J\r\x7f\x85\u202e\ufffez"
CONTROLS_SHOWN = r"a\x00\x1b[2J\x0d\x7f\xc2\x85\xe2\x80\xae\xef\xbf\xbez"


class EditedRun:
    def __init__(self, folder, attndiff):
        self.folder = folder
        self.attndiff = attndiff
        self.flags = []
        self.record = json.loads((folder / "run.json").read_bytes())
        lines = (folder / "results.jsonl").read_bytes().splitlines()
        self.results = [json.loads(line) for line in lines]

    def find(self, impl, **axes):
        return [r for r in self.results if r["impl"] == impl and axes.items() <= r["case"].items()]

    def say_everywhere(self, text):
        """Puts the text wherever a suite or a plug-in has a say."""
        self.record["suite"] = text
        for record in self.record["implementations"]:
            if record["name"] == "faulty":
                record.update(name=text, version=text)
        for result in self.find("faulty"):
            result.update(impl=text, path=text, repro=text, command=None)
        for result in self.results:
            result["message"] = text if result["message"] else ""

    def kill(self):
        """As if it had been killed before anything failed."""
        self.record.update(finished=False, exit_code=None)
        self.results = self.results[:3]

    def save(self):
        (self.folder / "run.json").write_text(json.dumps(self.record))
        lines = "".join(json.dumps(result) + "\n" for result in self.results)
        (self.folder / "results.jsonl").write_text(lines)

    def report_file(self, kind):
        self.save()
        path = self.folder / f"shown.{kind}"
        done = self.attndiff("report", self.folder, "--format", kind, "--out", path, *self.flags)
        assert done.code == 0, done.stderr
        return path

    def report(self, kind):
        return self.report_file(kind).read_bytes().decode()
