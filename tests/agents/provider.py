"""A model provider that answers from a script, and keeps its own bill."""

import hashlib
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from dialects import Dialect, Gemini, Json, Messages, Reply, Responses, Usage

BYTES_A_TOKEN = 3.5
TOKENS_AN_IMAGE = 1200
IMAGE = re.compile(r"iVBORw0KGgo[\w+/=]+|/9j/[\w+/=]+")
PRICES = Path(__file__).parents[2] / "credentials" / "prices.json"


@dataclass
class Failure:
    rate_limit: bool  # or else an overload
    in_stream: bool  # after a 200, where the dialect can


class Request:
    def __init__(self, dialect: Dialect, path: str, body: Json) -> None:
        self.dialect = dialect
        self.body = body
        self.model: str = body.get("model") or re.split("[/:]", path)[-2]
        self.streamed = bool(body.get("stream")) or ":stream" in path
        self.tools = dialect.tools(body)
        # A provider's cache does not mind where the marks for it are.
        self.items = [json.dumps(without_cache_marks(item))
                      for item in (*map(body.get, dialect.preamble), *body.get(dialect.history, []))]
        self.text = "\n".join(self.items)


def without_cache_marks(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_cache_marks(inner) for key, inner in value.items() if key != "cache_control"}
    return list(map(without_cache_marks, value)) if isinstance(value, list) else value


def tokens_in(text: str) -> int:
    text, images = IMAGE.subn("", text)
    return round(len(text) / BYTES_A_TOKEN) + images * TOKENS_AN_IMAGE


def listed_price(model: str, table: Any = None) -> Json | None:
    table = json.loads(PRICES.read_text()) if table is None else table
    if model in table:
        return table[model]
    found = (listed_price(model, inner) for inner in table.values() if isinstance(inner, dict))
    return next(filter(None, found), None)


class Provider(ThreadingHTTPServer):
    def __init__(self, script: Callable[[Request], Reply | Failure], address: tuple[str, int] = ("127.0.0.1", 0)) -> None:
        super().__init__(address, Handler)
        self.script = script
        self.lock = threading.Lock()
        self.requests: list[Request] = []
        self.keys: set[str] = set()
        self.billed: list[tuple[Request, Usage]] = []
        self.cache: set[str] = set()

    def bill(self, request: Request, reply: Reply) -> Usage:
        usage = Usage(thinking=tokens_in(reply.thinking))
        usage.output = usage.thinking + tokens_in(reply.text + str(reply.call or ""))
        prefix = hashlib.sha256(request.model.encode())
        for item in request.items:
            prefix.update(item.encode())
            if prefix.hexdigest() in self.cache:
                usage.cached += tokens_in(item)
            else:
                usage.fresh += tokens_in(item)
            self.cache.add(prefix.hexdigest())
        self.billed.append((request, usage))
        return usage

    def tally(self) -> float:
        """In USD, at the list's rates."""
        total = 0.0
        prices = {model: listed_price(model) for model in {request.model for request, _ in self.billed}}
        for request, usage in self.billed:
            price = prices[request.model]
            assert price, f"add {request.model} to {PRICES}"
            long = usage.fresh + usage.cached > price.get("long_above", float("inf"))
            plain, output, read, write = price["long_rates" if long else "rates"]
            total += usage.fresh * (write if request.dialect.writes_cache else plain)
            total += usage.cached * read + usage.output * output
        return total / 1e6


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def answer(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        if status == 429:
            self.send_header("retry-after", "1")
        self.end_headers()
        self.wfile.write(text.encode())

    def answer_json(self, status: int, body: Json) -> None:
        self.answer(status, "application/json", json.dumps(body))

    def answer_events(self, events: list[Json]) -> None:
        frames = ((f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n" for event in events)
        self.answer(200, "text/event-stream", "".join(frames))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path = self.path.partition("?")[0]
        self.server.keys.update(self.headers[name].split()[-1] for name in ("x-api-key", "x-goog-api-key", "authorization")
                                if name in self.headers)
        if path.endswith(("count_tokens", ":countTokens")):
            return self.answer_json(200, dict.fromkeys(("input_tokens", "totalTokens"), tokens_in(json.dumps(body))))
        dialect = Messages if path.endswith("/messages") else Responses if path.endswith("/responses") else Gemini
        request = Request(dialect, path, body)
        with self.server.lock:
            self.server.requests.append(request)
            reply = self.server.script(request)
            usage = self.server.bill(request, reply) if isinstance(reply, Reply) else Usage()
        if isinstance(reply, Failure):
            status = 429 if reply.rate_limit else dialect.overloaded_status
            events = dialect.failed_stream(request.model, status) if reply.in_stream and request.streamed else []
            return self.answer_events(events) if events else self.answer_json(status, dialect.error(status))
        if request.streamed:
            return self.answer_events(dialect.stream(request.model, reply, usage))
        return self.answer_json(200, dialect.whole(request.model, reply, usage))
