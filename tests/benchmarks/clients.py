"""unturn's two interfaces."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

from tests.support.sandbox import UNTURN
from unturn.protocol import client
from unturn.protocol.requests import COMMANDS, wire_name


class LanguageServer:
    name = "LSP"

    def __init__(self, root):
        self._process = subprocess.Popen(
            [UNTURN, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.request(
            "initialize", {"rootUri": root.as_uri(), "capabilities": {}, "processId": None}
        )

    def __call__(self, command, **options):
        params = {"command": f"unturn.{command}", "arguments": [options]}
        result = self.request("workspace/executeCommand", params)
        assert result["ok"], result
        return result

    def close(self):
        self._process.communicate()

    def notify(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params} | more).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def request(self, method, params):
        self.notify(method, params, id=1)
        while True:
            length = int(self._process.stdout.readline().split()[1])
            while self._process.stdout.readline().strip():
                pass
            if "id" in (message := json.loads(self._process.stdout.read(length))):
                return message["result"]


class CommandLine:
    """A whole process, printing for people."""

    name = "CLI"

    def __init__(self, root):
        self._root = root

    def __call__(self, command, **options):
        arguments = [UNTURN, command]
        for field, (_, spec) in COMMANDS[command].fields.items() if options else ():
            value = options.get(wire_name(field))
            for each in value if isinstance(value, list) else [value] if value else []:
                arguments += [*spec.flags[:1], *([] if each is True else [str(each)])]
        subprocess.run(arguments, cwd=self._root, capture_output=True, check=True)

    def close(self):
        pass


FACES = ("LSP", "CLI")


@contextlib.contextmanager
def faces(root):
    both = [LanguageServer(root), CommandLine(root)]
    both[0]("begin")
    both[0]("end")
    yield both
    for face in both:
        face.close()


def daemon_memory(figure="VmRSS"):
    """Megabytes."""
    status = Path(f"/proc/{client.daemon_status()['pid']}/status").read_text()
    return int(status.partition(f"{figure}:")[2].split()[0]) * 1024 / 10**6


def daemon_time():
    """Milliseconds on a processor."""
    its_clock = ~client.daemon_status()["pid"] << 3 | 2
    return time.clock_gettime(its_clock) * 1000
