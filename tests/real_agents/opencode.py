"""OpenCode's server, driven through the HTTP interface that its own screens use."""

import base64
import json
import re
import subprocess
import urllib.request

from tests.real_agents.model import Tool
from tests.real_agents.packages import installed
from tests.support.isolation import confined, end
from tests.support.sandbox import wait_until

_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


class OpenCode1:
    name = "opencode"
    prefix = "/session"

    def __init__(self, model, home, root):
        self.model, self.home, self.root = model, home, root
        self.process = self.url = self.session = None
        self.prompts = []
        """The id of each prompt's message."""
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{model.url}/v1", "apiKey": "dummy"},
            "models": {"test-model": {}},
        }
        settings = {"model": "scripted/test-model", "provider": {"scripted": provider}}
        self.settings = home / ".config/opencode/opencode.json"
        self.settings.parent.mkdir(parents=True, exist_ok=True)
        self.settings.write_text(json.dumps(settings))

    @staticmethod
    def program():
        return [installed("opencode-linux-*64/bin/opencode")]

    def variables(self):
        off = {f"OPENCODE_DISABLE_{what}": 1 for what in _OFF}
        return off | {"npm_config_offline": "true", "OPENCODE_SERVER_PASSWORD": "dummy"}

    def command(self, *arguments):
        return confined([*self.program(), *arguments], self.home, self.variables())

    def trust_hooks(self):
        pass

    def serve(self):
        log = self.home / "serve.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                self.command("serve", "--hostname", "127.0.0.1", "--print-logs"),
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.url = wait_until(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()), 120)[0]
        self.session = self.session or self.new_session()

    def attach(self):
        return "attach", self.url, "--session", self.session

    def close(self):
        if self.process:
            end(self.process)

    def ask(self, method, path, body=None):
        headers = {
            "Content-Type": "application/json",
            "Authorization": f"Basic {base64.b64encode(b'opencode:dummy').decode()}",
        }
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def about(self, method, path="", body=None):
        return self.ask(method, f"{self.prefix}/{self.session}{path}", body)

    def new_session(self):
        return self.ask("POST", self.prefix, {})["id"]

    def start(self, prompt, *script):
        if not self.process:
            self.serve()
        self.model.script.extend(script)
        self.about("POST", "/prompt_async", {"parts": [{"type": "text", "text": prompt}]})

    def prompt(self, prompt, *script):
        if not self.process:
            self.serve()
        self.model.script.extend(script)
        reply = self.about("POST", "/message", {"parts": [{"type": "text", "text": prompt}]})
        self.prompts.append(reply["info"]["parentID"])
        assert not self.model.script

    def interrupt(self):
        self.about("POST", "/abort")
        wait_until(lambda: self.session not in self.ask("GET", "/session/status"))

    def rewind(self, message):
        """What `/undo` and `/redo` do: hide `message` and what follows it, or nothing."""
        if message:
            self.about("POST", "/revert", {"messageID": message})
        else:
            self.about("POST", "/unrevert")

    def rewound(self):
        return self.about("GET").get("revert", {}).get("messageID")

    def write(self, path, text):
        return Tool("write", {"filePath": str(self.root / path), "content": text})

    def shell(self, command):
        return Tool("bash", {"command": command, "description": "A command"})

    def subagent(self, prompt):
        return Tool("task", {"subagent_type": "general", "description": "Help", "prompt": prompt})


class OpenCode2(OpenCode1):
    prefix = "/api/session"

    @staticmethod
    def program():
        return [installed("@opencode/cli-linux-*64/bin/opencode")]

    def attach(self):
        return "--server", self.url, "--session", self.session

    def new_session(self):
        return self.ask("POST", self.prefix, {"location": {"directory": str(self.root)}})["data"][
            "id"
        ]

    def start(self, prompt, *script):
        if not self.process:
            self.serve()
        self.model.script.extend(script)
        self.prompts.append(self.about("POST", "/prompt", {"text": prompt})["data"]["id"])

    def prompt(self, prompt, *script):
        self.start(prompt, *script)
        self.ask("POST", f"/api/experimental/session/{self.session}/wait")
        assert not self.model.script

    def interrupt(self):
        self.about("POST", "/interrupt")

    def rewind(self, message):
        if message:
            self.about("POST", "/revert/stage", {"messageID": message})
        else:
            self.about("DELETE", "/revert")

    def rewound(self):
        return self.about("GET")["data"].get("revert", {}).get("messageID")

    def write(self, path, text):
        return Tool("write", {"path": path, "content": text})

    def shell(self, command):
        return Tool("shell", {"command": command})

    def subagent(self, prompt):
        return Tool("subagent", {"agent": "general", "description": "Help", "prompt": prompt})
