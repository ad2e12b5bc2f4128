"""A project on disk, and the ways in which a user drives unturn in it."""

import contextlib
import json
import os
import subprocess
import sys
import zlib

import pygit2

from tests.support import trees
from tests.support.sandbox import UNTURN, git
from unturn.daemon.decode import decode
from unturn.daemon.failures import as_failure
from unturn.errors import Failure
from unturn.history.contents import blob_id
from unturn.protocol import client
from unturn.store.database import JOURNAL
from unturn.store.salvage import fault_of
from unturn.workspace.locate import has_history, store_of


def numbered(count, **replaced):
    """`count` distinct lines. `l2="x"` replaces line 2, and `l2=None` drops it."""
    lines = (replaced.get(f"l{number}", f"line {number}") for number in range(1, count + 1))
    return "".join(f"{line}\n" for line in lines if line is not None)


def in_process(workspaces):
    """As `client.call`, but without the daemon, for tests that reach inside."""

    def call(command, options, directory):
        try:
            result = workspaces.execute(decode(command, options), directory)
        except (Failure, OSError) as error:
            result = as_failure(error, command).result()
        return json.loads(json.dumps(result))

    call.workspaces = workspaces
    return call


class Project:
    def __init__(self, root, call=client.call):
        self.root = root
        self.send = call
        self._guarded = False
        root.mkdir(parents=True, exist_ok=True)

    def __truediv__(self, name):
        return self.root / name

    def write(self, files):
        trees.write(self.root, files)

    def move(self, old, new):
        (self / new).parent.mkdir(parents=True, exist_ok=True)
        os.replace(self / old, self / new)

    def tree(self):
        return trees.read(self.root)

    def exact(self):
        return trees.exact(self.root)

    def mode(self, name):
        return (self / name).lstat().st_mode & 0o7777

    def git(self, *arguments, **options):
        return git(self.root, *arguments, **options)

    def commit(self, files=None):
        """Write `files` and commit everything, making this a repository if it is none."""
        self.write(files or {})
        if sys.platform == "win32":  # there is no git for Wine to run
            repository = pygit2.init_repository(self.root, initial_head="main")
            repository.index.add_all()
            repository.index.write()
            who, tree = (
                pygit2.Signature("tests", "tests@unturn.invalid"),
                repository.index.write_tree(),
            )
            parents = [] if repository.head_is_unborn else [repository.head.target]
            repository.create_commit("HEAD", who, who, "commit", tree, parents)
            return
        if not (self / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message=commit")

    def call(self, command, *, fails=None, **options):
        """The result of a command, which must succeed, or fail with the code `fails`."""
        restoring = command in ("undo", "redo", "restore")
        assert self._guarded or not restoring, "every restore is tested under touching_only"
        result = self.send(command, options, str(self.root))
        assert result.get("error", {}).get("code") == fails, result
        assert result["ok"] == (fails is None)
        return result

    def cli(self, *arguments, status=0, cwd=".", **options):
        done = subprocess.run(
            [UNTURN, *map(str, arguments)],
            cwd=self / cwd,
            capture_output=True,
            check=False,
            **{"encoding": "locale" if sys.platform == "win32" else "utf-8", "timeout": 60}
            | options,
        )
        assert done.returncode == status, (done.stdout, done.stderr)
        return done

    @contextlib.contextmanager
    def turn(self, prompt="", **options):
        """Yields what, after the block, holds the result of `end`."""
        ended = {}
        self.call("begin", prompt=prompt, **options)
        yield ended
        ended.update(self.call("end", session=options.get("session")))

    def agent_writes(self, files, prompt="", **options):
        with self.turn(prompt, **options) as ended:
            self.write(files)
        return ended

    @contextlib.contextmanager
    def touching_only(self, *paths):
        with trees.touching_only(self.root, paths):
            self._guarded = True
            try:
                yield
            finally:
                self._guarded = False

    def undo(self, *touching, **options):
        with self.touching_only(*touching):
            return self.call("undo", **options)

    def redo(self, *touching, **options):
        with self.touching_only(*touching):
            return self.call("redo", **options)

    def restore(self, *touching, version=None, **options):
        with self.touching_only(*touching):
            return self.call("restore", **options, **{"from": version})

    def states(self):
        return {turn["id"]: turn["state"] for turn in self.call("log", all=True)["turns"]}

    @property
    def store(self):
        return store_of(str(self.root.resolve()))

    def blob_file(self, data):
        key = blob_id(data)
        return self.store / "objects" / key[:2] / key[2:]

    def stores(self, data):
        """Whether `data` is in the store as a loose blob."""
        path = self.blob_file(data)
        return path.exists() and zlib.decompress(path.read_bytes()).endswith(data)


def assert_no_false_alarm(root):
    """A journal that is wrongly taken for damaged would lose its turns."""
    if has_history(str(root)):
        with contextlib.suppress(Failure):  # of a newer format
            assert fault_of(store_of(str(root)) / JOURNAL) is None


def actions(result):
    return {change["path"]: change["action"] for change in result["changed"]}


def reasons(result, key="conflicts"):
    return {entry["path"]: entry["reason"] for entry in result[key]}


def statuses(result):
    return {entry["path"]: entry["status"] for entry in result["files"]}
