"""A stand-in for the Claude API on loopback. It enforces the documented limits, injects faults and keeps a bill."""

import base64
import hashlib
import io
import json
import os
import random
import re
import threading
import time
from collections import Counter
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from PIL import Image

KEY = "sk-test-not-a-real-key"
PRICES = {"claude-haiku-4-5-20251001": (1, 5), "claude-haiku-5-5": (0.1, 0.5), "claude-unlisted": (3, 15)}
PARAMETERS = {"model", "max_tokens", "messages", "system", "output_config"}
UNSUPPORTED_SCHEMA = ("oneOf", '"not"', "minimum", "maximum", "minLength", "maxLength", "maxItems")
BAD_ANSWERS = ("refusal", "truncated", "twins", "too_few")
CALL_FAULTS = ("429", "529", "timeout", *BAD_ANSWERS)
RESULT_FAULTS = ("errored", "expired", *BAD_ANSWERS)
ERRORS = {
    "429": (429, "rate_limit_error"),
    "529": (529, "overloaded_error"),
    "400": (400, "invalid_request_error"),
    "spend_limit": (429, "rate_limit_error", "enforced_spend_limit_reached"),
}
# The API sends these as it does a bad picture: 400 and `invalid_request_error`, with no code.
ACCOUNT_FAULTS = {
    "no_credit": "Your credit balance is too low to access the Anthropic API.",
    "own_limit": "You have reached your specified API usage limits.",
    "workspace_limit": "You have reached your specified workspace API usage limits.",
    "no_workspace": "anthropic-workspace-id is required when authenticating with an identity-linked API key",
}
ERRORS |= {fault: (400, "invalid_request_error", None, message) for fault, message in ACCOUNT_FAULTS.items()}


class Refused(Exception):
    def __init__(self, status, kind, code=None, message="injected"):
        error = {"type": kind, "message": message} | ({"details": {"error_code": code}} if code else {})
        self.status, self.body = status, {"type": "error", "error": error}


def mark_of(photo):
    """The word that every answer about this photo holds."""
    return hashlib.sha256(photo).hexdigest()[:12]


def annotate_in_small_batches(environment, run, options):
    """A job for a process of its own, which has to import it from a module with a plain name."""
    from detecture.miner import annotate
    from detecture.miner.annotators.claude import batches

    os.environ.update(environment)
    batches.MAX_REQUESTS, batches.FIRST_POLL, batches.LISTING_DELAY = 70, 0.05, 1.0
    annotate(run, "claude", claude=options)


class ClaudeServer(ThreadingHTTPServer):
    """`fault(where, mark)` names a fault or returns None; `where` is "call", "create" or "result"."""

    request_queue_size = 256

    def __init__(self, latency=0.0, batch_seconds=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.latency, self.batch_seconds, self.hang_seconds = latency, batch_seconds, 1.5
        self.max_batch_bytes, self.max_batch_requests = 256_000_000, 100_000
        self.fault = lambda where, mark: None
        self.workspace = None  # if set, the key is tied to none, and every request must name this one
        self.lock = threading.RLock()
        self.requests = []  # (method, path)
        self.asked = []  # the mark of each request that was looked at, as a call or in a batch
        self.good_answers = Counter()  # by mark
        self.violations = []
        self.batches = {}
        self.dollars = self.input_tokens = self.output_tokens = self.in_flight = self.most_in_flight = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *failure):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients get killed in mid-request."""

    @property
    def environment(self):
        return {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.url}

    def fail_at_random(self, rate, seed):
        dice = random.Random(seed)
        faults = {"call": CALL_FAULTS, "result": RESULT_FAULTS, "create": ("429", "529", "lost_reply")}
        self.fault = lambda where, mark: dice.choice(faults[where]) if dice.random() < rate else None

    def require(self, condition, message, status=400):
        if not condition:
            self.violations.append(message)
            raise Refused(status, "invalid_request_error", message=message)

    def inspect(self, params):
        """Check a request. Returns its photo's mark, its number of regions and its input tokens."""
        self.require(params.keys() <= PARAMETERS and params["max_tokens"] > 0, f"parameters {list(params)}")
        if params["model"] not in PRICES:
            raise Refused(404, "not_found_error", message=f"model: {params['model']}")
        schema = json.dumps(params["output_config"]["format"]["schema"])
        self.require(not any(word in schema for word in UNSUPPORTED_SCHEMA), "unsupported schema")
        self.require(schema.count('"object"') == schema.count('"additionalProperties": false'), "open object")
        content = params["messages"][0]["content"]
        text = " ".join(block["text"] for block in content if block["type"] == "text")
        pictures, tokens = [], len(text + schema) // 4
        for source in (block["source"] for block in content if block["type"] == "image"):
            pictures.append(base64.b64decode(source["data"], validate=True))
            image = Image.open(io.BytesIO(pictures[-1]))
            self.require(Image.MIME[image.format] == source["media_type"], "wrong media type")
            self.require(len(source["data"]) <= 5 << 20 and max(image.size) <= 8000, "image too large")
            tokens += min(1600, image.width * image.height // 750)
        self.require(len(pictures) == 2, "not a photo and an overlay")
        return mark_of(pictures[0]), int(re.search(r"(\d+) regions", text)[1]), tokens

    def answer(self, params, inspected, fault, discount=1.0):
        mark, count, input_tokens = inspected
        look = "rough grey grain with faint streaks"
        regions = [
            {"number": k, "name": f"{mark} part{1 if fault == 'twins' else k}", "appearance": look, "position": "left"}
            for k in range(count, fault == "too_few", -1)
        ]
        text = json.dumps({"regions": regions, "tags": ["Collage"] if mark < "4" else []})
        text = {"truncated": text[: len(text) // 2], "refusal": ""}.get(fault, text)
        usage = {"input_tokens": input_tokens, "output_tokens": min(len(text) // 4, params["max_tokens"])}
        with self.lock:
            self.good_answers[mark] += fault is None
            self.input_tokens += usage["input_tokens"]
            self.output_tokens += usage["output_tokens"]
            price_in, price_out = PRICES[params["model"]]
            self.dollars += discount * (price_in * usage["input_tokens"] + price_out * usage["output_tokens"]) / 1e6
        thinking = [{"type": "thinking", "thinking": "...", "signature": ""}] if "5-5" in params["model"] else []
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": params["model"],
            "content": [*thinking, {"type": "text", "text": text}],
            "stop_reason": {"truncated": "max_tokens", "refusal": "refusal"}.get(fault, "end_turn"),
            "usage": usage,
        }

    def call(self, params):
        inspected = self.inspect(params)
        with self.lock:
            self.asked.append(inspected[0])
            fault = self.fault("call", inspected[0])
            if fault in ERRORS:
                raise Refused(*ERRORS[fault])
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        message = self.answer(params, inspected, fault)  # billed, even if the client has gone by the time it is sent
        time.sleep(self.hang_seconds if fault == "timeout" else self.latency)
        with self.lock:
            self.in_flight -= 1
        return message

    def create_batch(self, requests):
        ids = [request["custom_id"] for request in requests]
        self.require(0 < len(ids) <= self.max_batch_requests and len(set(ids)) == len(ids), "batch size, or twin ids")
        self.require(all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", id_) for id_ in ids), "malformed custom_id")
        with self.lock:
            fault = self.fault("create", None)
            if fault in ERRORS:
                raise Refused(*ERRORS[fault])
            if fault == "lost_request":
                raise ConnectionAbortedError
            results = [{"custom_id": one["custom_id"], "result": self.result(one["params"])} for one in requests]
            random.Random(0).shuffle(results)
            id_ = f"msgbatch_{len(self.batches)}"
            self.batches[id_] = time.time(), results
        if fault == "lost_reply":
            raise ConnectionAbortedError
        return self.batch(id_)

    def result(self, params):
        inspected = self.inspect(params)
        self.asked.append(inspected[0])
        fault = self.fault("result", inspected[0])
        if fault == "errored":
            return {"type": "errored", "error": Refused(500, "api_error").body}
        if fault in ERRORS:
            return {"type": "errored", "error": Refused(*ERRORS[fault]).body}
        if fault in ("expired", "canceled"):
            return {"type": fault}
        return {"type": "succeeded", "message": self.answer(params, inspected, fault, discount=0.5)}

    def batch(self, id_):
        if id_ not in self.batches:
            raise Refused(404, "not_found_error")
        created, results = self.batches[id_]
        ended = time.time() >= created + self.batch_seconds
        counts = Counter(one["result"]["type"] if ended else "processing" for one in results)
        return {
            "id": id_,
            "type": "message_batch",
            "created_at": datetime.fromtimestamp(created, UTC).isoformat(),
            "expires_at": datetime.fromtimestamp(created + 86400, UTC).isoformat(),
            "processing_status": "ended" if ended else "in_progress",
            "request_counts": {k: counts[k] for k in ("processing", "succeeded", "errored", "canceled", "expired")},
            "results_url": f"{self.url}/v1/messages/batches/{id_}/results" if ended else None,
        }

    def list_batches(self, query):
        with self.lock:
            ids = list(self.batches)[::-1]
        if "after_id" in query:
            ids = ids[ids.index(query["after_id"][0]) + 1 :]
        page = ids[: min(3, int(query["limit"][0]))]  # short pages, so that paging is exercised
        edges = {"first_id": page[0], "last_id": page[-1]} if page else {}
        return {"data": [self.batch(id_) for id_ in page], "has_more": len(ids) > len(page), **edges}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply = 200, self.route(body)
        except Refused as refused:
            status, reply = refused.status, refused.body
        lines = reply if isinstance(reply, list) else [reply]
        content = "\n".join(map(json.dumps, lines)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/binary" if isinstance(reply, list) else "application/json")
        self.send_header("Content-Length", str(len(content)))
        if status == 429:
            self.send_header("retry-after", "0.05")
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def route(self, body):
        server, url = self.server, urlsplit(self.path)
        server.requests.append((self.command, url.path))
        given = self.headers.get("x-api-key") or self.headers.get("Authorization", "").removeprefix("Bearer ")
        if given != KEY:
            raise Refused(401, "authentication_error", message=f"invalid key {given}")
        if server.workspace and self.headers.get("anthropic-workspace-id") != server.workspace:
            raise Refused(*ERRORS["no_workspace"])
        match self.command, url.path.split("/")[2:]:
            case "POST", ["messages"]:
                server.require(len(body) <= 32_000_000, "request too large", 413)
                return server.call(json.loads(body))
            case "POST", ["messages", "batches"]:
                server.require(len(body) <= server.max_batch_bytes, "batch too large", 413)
                return server.create_batch(json.loads(body)["requests"])
            case "GET", ["messages", "batches"]:
                return server.list_batches(parse_qs(url.query))
            case "GET", ["messages", "batches", id_]:
                return server.batch(id_)
            case "GET", ["messages", "batches", id_, "results"]:
                server.require(server.batch(id_)["results_url"], "results before the end")
                return server.batches[id_][1]
        raise Refused(404, "not_found_error")

    def log_message(self, *arguments):
        pass
