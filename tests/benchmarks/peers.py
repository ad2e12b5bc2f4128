"""Other ways to take snapshots. Each keeps its store in a folder of its own."""

import os
import shutil
import subprocess

from tests.support.sandbox import git


class ShadowGit:
    """OpenCode 2's commands: a private git folder that borrows the project's objects and index."""

    name = "Shadow git"

    def __init__(self, root, folder):
        self._root = root
        self._git = ["git", "--git-dir", folder, "--work-tree", root, "--literal-pathspecs"]
        subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
        (folder / "objects/info/alternates").write_text(f"{root}/.git/objects\n")
        (folder / "info/exclude").write_text("/.jj\n")
        shutil.copy2(root / ".git/index", folder / "index")
        self._configure()
        self._tree = self._run("write-tree").decode().strip()
        self.snapshot()

    def snapshot(self):
        if paths := self._changed():
            check_ignore = [*self._git[:-1], "check-ignore", "--no-index", "--stdin", "-z"]
            subprocess.run(
                check_ignore, cwd=self._root, input=paths, stdout=subprocess.PIPE, check=False
            )
            self._run(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", input=paths
            )
            self._tree = self._run("write-tree").decode().strip()
        return self._tree

    def close(self):
        pass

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

    def _configure(self):
        pass

    def _changed(self):
        listings = [
            subprocess.Popen([*self._git, *command], cwd=self._root, stdout=subprocess.PIPE)
            for command in (
                ["diff-files", "--name-only", "-z"],
                ["ls-files", "--others", "--exclude-standard", "-z"],
            )
        ]
        return b"".join(listing.communicate()[0] for listing in listings)


class Fsmonitor(ShadowGit):
    name = "With fsmonitor"

    def close(self):
        self._run("fsmonitor--daemon", "stop")

    def _configure(self):
        self._run("config", "core.bare", "false")
        self._run("config", "core.fsmonitor", "true")
        self._run("config", "core.untrackedCache", "true")
        self._run("config", "status.showUntrackedFiles", "all")
        # With no HEAD, `status` would list every file.
        self._run("update-ref", "HEAD", git(self._root, "rev-parse", "HEAD").decode().strip())
        self._run("fsmonitor--daemon", "start")

    def _changed(self):
        entries = self._run("status", "--porcelain", "-z", "--no-renames").split(b"\0")[:-1]
        return b"".join(entry[3:] + b"\0" for entry in entries if entry[1:2] != b" ")


class Jujutsu:
    name = "jj"

    def __init__(self, root, folder, *, borrowing=True):
        """On a clone that borrows the project's objects, which leaves the project's git alone."""
        self._root = root
        self.close()
        if borrowing:
            git(root, "clone", "--quiet", "--bare", "--shared", ".", folder)
            self._run("git", "init", "--git-repo", folder)
        else:
            self._run("git", "init", "--no-colocate")
            self._run("--config=snapshot.max-new-file-size=64MiB", "util", "snapshot")

    def snapshot(self):
        return self._run("log", "--no-graph", "-r@", "-Tcommit_id").decode()

    def undo(self, commit, paths):
        self._run("restore", "--from", commit, "--", *(f'file:"{path}"' for path in paths))

    redo = undo

    def close(self):
        shutil.rmtree(self._root / ".jj", ignore_errors=True)

    def _run(self, *arguments):
        who = {"JJ_USER": "unturn tests", "JJ_EMAIL": "tests@unturn.invalid"}
        return subprocess.run(
            ["jj", *arguments],
            cwd=self._root,
            env=os.environ | who,
            capture_output=True,
            check=True,
        ).stdout


PEERS = (ShadowGit, Fsmonitor, Jujutsu)
