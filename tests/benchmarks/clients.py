"""The things that are timed: unturn's two interfaces, and shadow git."""

import json
import shutil
import subprocess

from tests.support.sandbox import UNTURN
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
        for field, (_, spec) in COMMANDS[command].fields.items():
            value = options.get(wire_name(field))
            for each in value if isinstance(value, list) else [value] if value else []:
                arguments += [*spec.flags[:1], *([] if each is True else [str(each)])]
        subprocess.run(arguments, cwd=self._root, stdout=subprocess.PIPE, check=True)

    def close(self):
        pass


class ShadowGit:
    """OpenCode 2's commands: a private git folder that borrows the project's objects and index."""

    def __init__(self, root, folder):
        self._root = root
        self._git = ["git", "--git-dir", folder, "--work-tree", root, "--literal-pathspecs"]
        subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
        (folder / "objects/info/alternates").write_text(f"{root}/.git/objects\n")
        shutil.copy2(root / ".git/index", folder / "index")
        self._tree = self._run("write-tree").decode().strip()

    def snapshot(self):
        listings = [
            subprocess.Popen([*self._git, *command], cwd=self._root, stdout=subprocess.PIPE)
            for command in (
                ["diff-files", "--name-only", "-z"],
                ["ls-files", "--others", "--exclude-standard", "-z"],
            )
        ]
        if paths := b"".join(listing.communicate()[0] for listing in listings):
            check_ignore = [*self._git[:-1], "check-ignore", "--no-index", "--stdin", "-z"]
            subprocess.run(
                check_ignore, cwd=self._root, input=paths, stdout=subprocess.PIPE, check=False
            )
            self._run(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=paths
            )
            self._tree = self._run("write-tree").decode().strip()
        return self._tree

    def undo(self, tree, paths):
        self.snapshot()
        self.redo(tree, paths)

    def redo(self, tree, paths):
        self._run("ls-tree", tree, "--", *paths)
        self._run(
            "checkout", "--quiet", tree, "--pathspec-from-file=-", input="\n".join(paths).encode()
        )

    def _run(self, *arguments, **options):
        command = [*self._git, *arguments]
        return subprocess.run(
            command, cwd=self._root, stdout=subprocess.PIPE, check=True, **options
        ).stdout
