"""An OpenAI-compatible server on loopback, whose model reads perfectly until a test says not."""

import itertools
import json
import random
import re
import string
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Optional

NEEDLE = re.compile(r"The secret code for (\w+) is (\d+)\.")


def noise(length):
    return "".join(random.Random(length).choices(string.ascii_letters + "  ", k=length))


def count_words(text):
    return len(re.findall(r"[A-Za-z]+|\S", text))


@dataclass
class Request:
    number: int
    path: str
    headers: dict
    body: dict
    prompt: str
    tokens: int

    @property
    def codes(self):
        """Those that it asks for."""
        question = self.prompt.rsplit("\n\n", 1)[-1]
        return [code for place, code in NEEDLE.findall(self.prompt) if place in question]

    @property
    def places(self):
        return [place for place, code in NEEDLE.findall(self.prompt) if code in self.codes]

    @property
    def is_trial(self):
        return self.body["max_tokens"] > 1


@dataclass
class Answer:
    text: Optional[str] = None  # the right one by default
    reasoning: str = ""
    finish: str = "stop"
    usage: dict = field(default_factory=dict)
    wait: float = 0  # before the first token
    pace: float = 0  # between tokens
    endless: bool = False  # the text is followed by noise, whatever the limit


@dataclass
class Raw:
    """Sent as it is. With no status, the connection is closed instead."""

    status: Optional[int]
    body: str = ""
    headers: dict = field(default_factory=dict)
    hang: bool = False  # then keeps the connection alive with comments


def refusal(status, message, **headers):
    return Raw(status, json.dumps({"error": {"message": message}}), headers)


class Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def send(self, reply):
        if reply.status is None:
            return
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(reply.body.encode())
        while reply.hang:
            self.wfile.write(b": ping\n\n")
            time.sleep(0.05)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()


class FakeHandler(Handler):
    def do_GET(self):
        self.server.headers_seen.append(dict(self.headers))
        self.send(Raw(200, json.dumps({"data": [{"id": name} for name in self.server.models]})))

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body.get("prompt") or body["messages"][0]["content"]
        request = Request(
            len(server.requests), self.path, dict(self.headers), body, prompt, server.count(prompt)
        )
        server.requests.append(request)
        server.headers_seen.append(request.headers)
        reply = server.behave(request) or Answer()
        if isinstance(reply, Raw):
            self.send(reply)
        else:
            self.answer(request, reply)

    def answer(self, request, answer):
        text = ", ".join(request.codes) if answer.text is None else answer.text
        written = request.body["max_tokens"] if answer.finish == "length" else count_words(text)
        usage = {"prompt_tokens": request.tokens, "completion_tokens": written, **answer.usage}

        def choice(part, words, reasoning="", finish=None):
            said = {part: {"content": words, "reasoning_content": reasoning}}
            fields = said if "messages" in request.body else {"text": words}
            return {"choices": [{**fields, "finish_reason": finish}]}

        time.sleep(answer.wait)
        if not request.body["stream"]:
            whole = choice("message", text, answer.reasoning, answer.finish)
            self.send(Raw(200, json.dumps({**whole, "usage": usage})))
            return
        self.send(Raw(200, headers={"Content-Type": "text/event-stream"}))
        size = 7 if answer.pace else len(text) // 2 + 1
        events = [choice("delta", "", answer.reasoning)]
        events += [choice("delta", text[at : at + size]) for at in range(0, len(text), size)]
        if answer.endless:
            more = (choice("delta", noise(1 + i % 97)[-4:]) for i in itertools.count())
            events = itertools.chain(events, more)
        ending = [choice("delta", "", finish=answer.finish), {"choices": [], "usage": usage}]
        for event in itertools.chain(events, ending):
            self.wfile.write(f"data: {json.dumps(event)}\r\n\r\n".encode())
            time.sleep(answer.pace)
        self.wfile.write(b"data: [DONE]\n\n")


class LocalServer(ThreadingHTTPServer):
    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class FakeServer(LocalServer):
    """`behave` takes a Request and returns an Answer, a Raw, or None for the right answer."""

    def __init__(self, behave=lambda request: None, count=count_words, models=("tiny",)):
        super().__init__(FakeHandler)
        self.behave, self.count, self.models = behave, count, models
        self.requests, self.headers_seen = [], []

    @property
    def trials(self):
        return [request for request in self.requests if request.is_trial]


LOST = Answer("I cannot find any code.")


def past(length, reply=LOST):
    return lambda request: reply if request.tokens > length else None
