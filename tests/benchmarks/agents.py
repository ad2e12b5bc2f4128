"""What unturn costs an agent."""

import contextlib
import itertools
import json
import shlex
import shutil
import subprocess
import sys
import time
import uuid

from tests.benchmarks.clients import CommandLine
from tests.benchmarks.measure import Timings, table, times
from tests.benchmarks.turns import BOTH
from tests.real_agents.model import Model
from tests.real_agents.opencode import OpenCode1, OpenCode2
from tests.support.isolation import confined, loopback_only
from tests.support.sandbox import UNTURN, git

OLD_LAUNCHER = """import re, sys
from unturn.__main__ import main
sys.argv[0] = re.sub(r"(-script[.]pyw|[.]exe)?$", "", sys.argv[0])
main()"""


def hooks(bench):
    columns = {tree.label: _hooks(tree) for tree in bench.trees("small", "large")}
    rows = [
        [row, *(cells[row] for cells in columns.values())] for row in next(iter(columns.values()))
    ]
    table("`unturn hook` as a whole process, and against `python -c pass`", ["", *columns], rows)


def _hooks(tree):
    root, timings, session = tree.root, Timings(0.05), str(uuid.uuid4())

    def send(row, event, program=(UNTURN,), **fields):
        payload = {"session_id": session, "cwd": str(root), "hook_event_name": event} | fields
        options = {"input": json.dumps(payload).encode(), "capture_output": True, "check": True}
        timings.time((row, "python"), subprocess.run, [sys.executable, "-c", "pass"], **options)
        done = timings.time(row, subprocess.run, [*program, "hook", "claude"], **options)
        assert not done.stdout, done.stdout

    def call(tool, **arguments):
        return {"tool_name": tool, "tool_input": arguments, "tool_use_id": str(uuid.uuid4())}

    CommandLine(root)("begin")
    CommandLine(root)("end")
    for _ in range(tree.rounds):
        CommandLine(root)("status")  # a person's pause
        send("Prompt", "UserPromptSubmit", prompt="go", prompt_id=str(uuid.uuid4()))
        CommandLine(root)("status")
        time.sleep(tree.pause)  # and the model's
        send("A tool that reads", "PreToolUse", **call("Read", file_path="README"))
        send("The turn's first command", "PreToolUse", **(shell := call("Bash", command="true")))
        send("After a command, no change", "PostToolUse", **shell)
        send("Before a command, no change", "PreToolUse", **(shell := call("Bash", command="x")))
        tree.edit(paths := tree.pick(10))
        send("After a command, ten files changed", "PostToolUse", **shell)
        send("Before an edit", "PreToolUse", **(edit := call("Edit", file_path=paths[0])))
        tree.edit(paths[:1])
        send("After an edit", "PostToolUse", **edit)
        old, row = (sys.executable, "-c", OLD_LAUNCHER), "No change, launcher of pip before 25.2"
        send(row, "PreToolUse", old, **(shell := call("Bash", command="y")))
        send(row, "PostToolUse", old, **shell)
        send("Stop", "Stop")
    names = [row for row in timings.samples if (row, "python") in timings.samples]
    return {row: f"{timings.cell(row)}, {timings.ratio(row, (row, 'python'))}" for row in names}


def rewind(bench):
    """OpenCode's own undo and redo of a command that edits ten files."""
    rows = []
    for tree in bench.trees("small", "medium", "large"):
        for kind, version in ((OpenCode1, "1.x"), (OpenCode2, "2.x")):
            kind.program()
            timings = Timings(0.2)
            with loopback_only(), Model() as model:
                with contextlib.closing(kind(model, bench.folder() / "home", tree.root)) as agent:
                    for _ in range(1 if tree.root.name == "large" else 3):
                        _rewind(tree, agent, timings)
                model.shutdown()
            timings.add_up(BOTH, "undo", "redo")
            ours = bench.paused.get(tree.label)
            ratio = times(timings.median(BOTH) / ours.median(("LSP", BOTH))) if ours else ""
            rows.append([tree.label, version, timings.cell("undo"), timings.cell("redo"), ratio])
    table("OpenCode's own undo", ["", "", "Undo", "Redo", "LSP is faster at both by"], rows)


def _rewind(tree, agent, timings):
    before = tree.read(paths := tree.pick(10))
    agent.prompt("go", agent.shell(f"echo edit | tee -a {shlex.join(paths)}"), "Done.")
    after = tree.read(paths)
    timings.time("undo", agent.rewind, agent.prompts[-1])
    assert tree.read(paths) == before != after
    timings.time("redo", agent.rewind, None)
    assert tree.read(paths) == after


def opencode(bench):
    for tree in bench.trees("medium"):
        _ten_tools(tree.root, bench.scratch, 10, tree.pause)


def _ten_tools(root, scratch, rounds, pause):
    """A turn of five edits and five commands, with a model that answers at once."""
    rows = []
    for kind, version in ((OpenCode1, "1.x"), (OpenCode2, "2.x")):
        kind.program()
        timings, serial = Timings(pause), itertools.count()
        with loopback_only(), Model() as model, contextlib.ExitStack() as stack:
            agents = {
                name: stack.enter_context(_opencode(kind, name, model, root, scratch))
                for name in ("bare", "snapshots", "unturn")
            }
            for round_number in range(rounds + 1):
                for name, agent in agents.items():
                    script = []
                    for number in itertools.islice(serial, 5):
                        script.append(agent.write(f"new-{number}.txt", f"{number}\n"))
                        script.append(agent.shell(f"echo {number} >> index.rst"))
                    agent.session = agent.process and agent.new_session()
                    key = name if round_number else "warming up"
                    timings.time(key, agent.prompt, "go", *script, "Done.")
            model.shutdown()
        own, ours = (timings.median(k) - timings.median("bare") for k in ("snapshots", "unturn"))
        cells = [timings.cell(name) for name in agents]
        rows.append([version, *cells, f"{own:,.0f}", f"{ours:,.0f}", f"{ours / own:.2f}"])
    header = ["", "Neither", "Own snapshots", "unturn", "They add", "unturn adds", "Share"]
    table("A ten-tool turn in OpenCode, 10,000 files", header, rows)


@contextlib.contextmanager
def _opencode(kind, name, model, source, scratch):
    place = scratch / f"{kind.__name__}-{name}"
    root = shutil.copytree(source, place / "project", symlinks=True)
    tracked = git(root, "ls-files", "-z").decode().split("\0")[:-1]
    for path in tracked[: 10_000 - len(tracked)]:
        shutil.copy(root / path, root / f"{path}.copy", follow_symlinks=False)
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "--message=more")
    agent = kind(model, place / "home", root)
    if name == "bare":
        agent.settings.write_text(
            json.dumps(json.loads(agent.settings.read_text()) | {"snapshot": False})
        )
    if name == "unturn":
        subprocess.run(
            confined([UNTURN, "setup", "opencode"], agent.home, {}), check=True, capture_output=True
        )
    try:
        yield agent
    finally:
        agent.close()
        subprocess.run(
            confined([UNTURN, "daemon", "stop"], agent.home, {}), check=True, capture_output=True
        )
