"""An agent as its hooks show it, in Claude Code's words."""

import contextlib
import itertools
import json
import time
import uuid

from unturn.cli import hook


class Agent:
    def __init__(self, project, name="claude", copies=1):
        """With two `copies`, every event comes twice."""
        self.project, self.name, self.copies = project, name, copies
        self.session = str(uuid.uuid4())
        self.directory = project.root
        self.prompt_id = None
        self._calls = (f"call_{number}" for number in itertools.count(1))

    def send(self, event, **fields):
        """The hook's answer. If the event is doubled, the answers joined."""
        payload = {"session_id": self.session, "cwd": str(self.directory), "hook_event_name": event}
        payload |= {"prompt_id": self.prompt_id} | fields
        answers = {}
        for _ in range(self.copies):
            answer = json.loads(hook.relay(self.name, "/", json.dumps(payload).encode()) or "{}")
            assert "hookSpecificOutput" not in answers.keys() & answer.keys(), "told twice"
            answers |= answer
        return answers

    def quietly(self, event, **fields):
        assert self.send(event, **fields) == {}

    def prompt(self, text="go"):
        self.prompt_id = str(uuid.uuid4())
        return self.send("UserPromptSubmit", prompt=text)

    def notice(self):
        """What the model is told with the next prompt."""
        return self.prompt().get("hookSpecificOutput", {}).get("additionalContext")

    def stop(self, reply="done"):
        self.quietly("Stop", last_assistant_message=reply)

    @contextlib.contextmanager
    def turn(self, prompt="go"):
        assert "systemMessage" not in self.prompt(prompt)
        yield
        self.stop()

    def start(self, tool, **arguments):
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": next(self._calls)}
        self.quietly("PreToolUse", **call)
        return call

    def start_shell(self, command="./script", **arguments):
        return self.start("Bash", command=command, **arguments)

    def start_edit(self, path, content):
        return self.start("Write", file_path=str(self.project / path), content=content)

    def end(self, call, since=None, event="PostToolUse"):
        """`since` is the `time.time()` at which it really began."""
        duration = {"duration_ms": (time.time() - since) * 1000} if since else {}
        self.quietly(event, **call, **duration)

    def edit(self, path, content):
        call = self.start_edit(path, content)
        self.project.write({path: content})
        self.end(call)

    def shell(self, files, command="./script", **arguments):
        call = self.start_shell(command, **arguments)
        self.project.write(files)
        self.end(call)
