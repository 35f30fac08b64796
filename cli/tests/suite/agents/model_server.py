"""A scripted model on loopback, which speaks OpenAI's Responses API and Anthropic's Messages API.

Usage: model_server.py REPLIES.json LOG.jsonl. It prints its port, and ends with its standard input.

Each request takes the next reply, and the last one repeats. A reply is {"run": command},
{"tool": name, "input": {...}}, {"say": text} or {"status": code, "error": {...}}. The log gets each
request with the disjoint counters that were sent back, which differ from request to request.
A subagent, whose prompt is "Help.", is answered at once and takes no reply.
A POST to /token refreshes an OAuth login.
"""

import itertools
import json
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

REPLIES = json.loads(Path(sys.argv[1]).read_text())
NUMBERS, TURNS = itertools.count(), itertools.count()
REFRESHED = {"access_token": "dummy.refreshed.access", "refresh_token": "dummy.refreshed.refresh"}
LOCK = threading.Lock()


def openai_events(reply, number, tokens, model):
    if "run" in reply:
        reply = {"tool": "exec_command", "input": {"cmd": reply["run"], "yield_time_ms": 30000}}
    if "tool" in reply:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": reply["tool"]}
        item |= {"arguments": json.dumps(reply["input"]), "namespace": reply.get("namespace")}
    else:
        content = [{"type": "output_text", "text": reply["say"]}]
        item = {"type": "message", "role": "assistant", "content": content}
    prompt = tokens["input"] + tokens["cache_read"] + tokens["cache_write"]
    cached = {"cached_tokens": tokens["cache_read"], "cache_write_tokens": tokens["cache_write"]}
    usage = {
        "input_tokens": prompt,
        "input_tokens_details": cached,
        "output_tokens": tokens["output"],
        "output_tokens_details": {"reasoning_tokens": 5},
        "total_tokens": prompt + tokens["output"],
    }
    response = {"id": f"resp_{number}", "model": model}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}}
    yield {"type": "response.completed", "response": {**response, "usage": usage}}


def anthropic_events(reply, number, tokens, model):
    if "run" in reply:
        reply = {"tool": "Bash", "input": {"command": reply["run"]}}
    blocks = [
        ({"type": "text", "text": ""}, {"type": "text_delta", "text": reply.get("say", "Next:")})
    ]
    if "tool" in reply:
        call = {"type": "tool_use", "id": f"toolu_{number}", "name": reply["tool"], "input": {}}
        blocks.append(
            (call, {"type": "input_json_delta", "partial_json": json.dumps(reply["input"])})
        )
    usage = {
        "input_tokens": tokens["input"],
        "cache_read_input_tokens": tokens["cache_read"],
        "cache_creation_input_tokens": tokens["cache_write"],
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if "tool" in reply else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": tokens["output"]}}
    yield {"type": "message_stop"}


APIS = {"responses": openai_events, "messages": anthropic_events}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.protocol_version = "HTTP/1.1"
        self.send_error(426 if self.headers["Upgrade"] else 404)

    def do_POST(self):
        if self.path == "/token":
            self.rfile.read(int(self.headers["Content-Length"]))
            self.reply(200, "application/json", json.dumps(REFRESHED))
            return
        events = APIS.get(self.path.split("?")[0].split("/")[-1])
        if events is None:
            self.send_error(404)
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with LOCK, open(sys.argv[2], "a") as log:
            number = next(NUMBERS)
            if re.search(r'"(text|content)": "Help\.', json.dumps(request)):
                reply = {"say": "Helped."}
            else:
                reply = REPLIES[min(next(TURNS), len(REPLIES) - 1)]
            tokens = {"input": 1000 + number, "cache_read": 300 + 7 * number}
            tokens |= {"cache_write": 50 + 3 * number, "output": 20 + number}
            key = self.headers["x-api-key"] or self.headers["Authorization"]
            print(json.dumps({"key": key, "tokens": tokens, "request": request}), file=log)
        if "status" in reply:
            kind, body = "application/json", json.dumps({"type": "error", "error": reply["error"]})
        else:
            stream = events(reply, number, tokens, request["model"])
            kind = "text/event-stream"
            body = "".join(f"event: {it['type']}\ndata: {json.dumps(it)}\n\n" for it in stream)
        self.reply(reply.get("status", 200), kind, body)

    def reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.server_port, flush=True)
sys.stdin.read()
