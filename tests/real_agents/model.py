"""A scripted model on loopback, which speaks the four agents' streaming protocols."""

import itertools
import json
import threading
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Tool(NamedTuple):
    """A step of the script that calls a tool. Any other step is a text, or makes one of these."""

    name: str
    arguments: dict | str


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = deque()
        self.requests = []
        """The text of each request that offered tools. The others only ask for a title."""
        self.numbers = itertools.count(1)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def next_step(self, request):
        if not request.get("tools"):
            return "A title"
        self.requests.append(json.dumps(request))
        step = self.script.popleft() if self.script else "The script has run out."
        return step() if callable(step) else step

    def handle_error(self, request, client_address):
        """An interrupted agent hangs up."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((speak for end, speak in _PROTOCOLS.items() if path.endswith(end)), None)
        if not speak:
            self.send_error(404)
            return
        events = [*speak(self.server.next_step(request), f"call_{next(self.server.numbers)}")]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if speak is _chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *arguments):
        pass


def _messages(step, call):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{call}", "type": "message", "role": "assistant", "model": "test-model"}
    if isinstance(step, Tool):
        block = {"type": "tool_use", "id": call, "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    reason = "tool_use" if isinstance(step, Tool) else "end_turn"
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step, call):
    if not isinstance(step, Tool):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{call}", "content": content}
    elif isinstance(step.arguments, str):
        item = {"type": "custom_tool_call", "call_id": call, "name": step.name}
        item["input"] = step.arguments
    else:
        item = {"type": "function_call", "call_id": call, "name": step.name}
        item["arguments"] = json.dumps(step.arguments)
    yield {"type": "response.created", "response": {"id": f"resp_{call}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{call}"}}


def _generate(step, call):
    part = {"text": step}
    if isinstance(step, Tool):
        part = {"functionCall": {"name": step.name, "args": step.arguments}}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


def _chat(step, call):
    delta, reason = {"content": step}, "stop"
    if isinstance(step, Tool):
        function = {"name": step.name, "arguments": json.dumps(step.arguments)}
        calls = [{"index": 0, "id": call, "type": "function", "function": function}]
        delta, reason = {"tool_calls": calls}, "tool_calls"
    chunk = {"id": call, "object": "chat.completion.chunk", "created": 0, "model": "test-model"}
    yield chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}


_PROTOCOLS = {
    "/v1/messages": _messages,
    "/v1/responses": _responses,
    ":streamGenerateContent": _generate,
    "/v1/chat/completions": _chat,
}
