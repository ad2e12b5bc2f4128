"""Claude Code, Codex and Gemini CLI, each set up to talk to the scripted model."""

import json
import signal
import subprocess

from tests.real_agents.model import Tool
from tests.real_agents.packages import installed
from tests.support.isolation import confined, end


class TerminalAgent:
    """Runs one process for each prompt. Every prompt after the first resumes the conversation."""

    def __init__(self, model, home, root):
        self.model, self.home, self.root = model, home, root
        self.resuming = False
        self.process = None

    def configure(self, path, text):
        (self.home / path).parent.mkdir(parents=True, exist_ok=True)
        (self.home / path).write_text(text if isinstance(text, str) else json.dumps(text))

    def command(self, *arguments):
        return confined([*self.program(), *arguments], self.home, self.variables())

    def trust_hooks(self):
        pass

    def start(self, prompt, *script):
        self.model.script.extend(script)
        self.process = subprocess.Popen(
            self.command(*self.arguments(prompt)),
            cwd=self.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.resuming = True

    def prompt(self, prompt, *script):
        """What the agent printed."""
        self.start(prompt, *script)
        shown = self.process.communicate(timeout=120)[0]
        assert not self.model.script, shown
        return shown

    def interrupt(self):
        end(self.process, signal.SIGINT)

    def close(self):
        if self.process and self.process.returncode is None:
            end(self.process)


class Claude(TerminalAgent):
    name = "claude"

    @staticmethod
    def program():
        return [installed("@anthropic-ai/claude-code-linux-*64/claude")]

    def variables(self):
        return {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CONFIG_DIR": self.home / ".claude",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
            "DISABLE_AUTOUPDATER": 1,
        }

    def arguments(self, prompt):
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
        return [*allowed, *["--continue"] * self.resuming, "--model", "test-model", "-p", prompt]

    def interactive(self):
        """The arguments for its own screen, with the first-run questions answered."""
        answers = {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {str(self.root): {"hasTrustDialogAccepted": True}},
        }
        self.configure(".claude/.claude.json", answers)
        return "--model", "test-model", "--permission-mode", "default"

    def write(self, path, text):
        return Tool("Write", {"file_path": str(self.root / path), "content": text})

    def shell(self, command):
        return Tool("Bash", {"command": command})


class Codex(TerminalAgent):
    name = "codex"

    def __init__(self, model, home, root):
        super().__init__(model, home, root)
        self.settings = f"""
            model = "gpt-5.5"  # one that is given the patch tool
            model_provider = "scripted"
            sandbox_mode = "workspace-write"
            sandbox_workspace_write.exclude_slash_tmp = true  # or it leaves folders there
            check_for_update_on_startup = false
            analytics.enabled = false
            otel = {{exporter = "none", metrics_exporter = "none"}}
            [model_providers.scripted]
            name = "scripted"
            base_url = "{model.url}/v1"
            env_key = "DUMMY_KEY"
            wire_api = "responses"
        """
        self.configure(".codex/config.toml", self.settings)

    @staticmethod
    def program():
        return [installed("@openai/codex-linux-*/vendor/*/bin/codex")]

    def variables(self):
        return {"DUMMY_KEY": "dummy", "CODEX_HOME": self.home / ".codex"}

    def arguments(self, prompt):
        return ["exec", "--skip-git-repo-check", *["resume", "--last"] * self.resuming, prompt]

    def trust_hooks(self):
        """What a user does in `/hooks`."""
        client = {"clientInfo": {"name": "tests", "version": "1"}}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(self.command("app-server"), cwd=self.root, **pipes) as server:
            for number, (method, params) in enumerate([("initialize", client), ("hooks/list", {})]):
                request = {"id": number, "method": method, "params": params}
                print(json.dumps(request), file=server.stdin, flush=True)
                answer = next(m for m in map(json.loads, server.stdout) if m.get("id") == number)
        [listed] = answer["result"]["data"]
        assert not listed["warnings"] + listed["errors"]
        trusted = (
            f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
            for hook in listed["hooks"]
        )
        self.configure(".codex/config.toml", self.settings + "".join(trusted))

    def write(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return Tool("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def shell(self, command):
        return Tool("exec_command", {"cmd": command})


class Gemini(TerminalAgent):
    name = "gemini"

    def __init__(self, model, home, root):
        super().__init__(model, home, root)
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "tools": {"useRipgrep": False},
        }
        self.configure(".gemini/settings.json", settings)

    @staticmethod
    def program():
        return ["node", installed("@google/gemini-cli/bundle/gemini.js")]

    def variables(self):
        return {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
        }

    def arguments(self, prompt):
        resume = ["--resume", "latest"] * self.resuming
        return ["--approval-mode", "yolo", "--model", "test-model", *resume, "-p", prompt]

    def write(self, path, text):
        return Tool("write_file", {"file_path": str(self.root / path), "content": text})

    def shell(self, command):
        return Tool("run_shell_command", {"command": command})
