"""`make demo`: a turn, an undo and a redo on a scratch project, and what each touched."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

AGENT = """
from pathlib import Path
client = Path("client.py")
client.write_text(client.read_text().replace("retries = 0", "retries = 3"))
Path("util.py").rename("helpers.py")
Path("test_retry.py").write_text("from client import retries\\nassert retries == 3\\n")
"""


def identities(project):
    statuses = {path.name: path.stat() for path in project.iterdir()}
    return {name: (s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses.items()}


def unturn(project, *arguments):
    print(f"\n$ unturn {shlex.join(arguments)}", flush=True)
    before = identities(project)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    subprocess.run(["unturn", *arguments], cwd=project, env=os.environ | {"PATH": path}, check=True)
    after = identities(project)
    touched = sorted(name for name in before | after if before.get(name) != after.get(name))
    print(f"# touched: {', '.join(touched)}")
    print(f"# untouched (same inode, mtime and ctime): {len(after.keys() - touched)} files")


def main(scratch):
    project = scratch / "project"
    project.mkdir()
    for number in range(300):
        (project / f"module_{number}.py").write_text(f"value = {number}\n")
    client = project / "client.py"
    client.write_text('retries = 0\n\nhost = "localhost"\n')
    (project / "util.py").write_text("def double(x):\n    return 2 * x\n")
    (scratch / "agent.py").write_text(AGENT)

    print("# A project of 302 files. A script plays the agent: it edits, renames and creates.")
    unturn(project, "run", "-m", "Add retries", "--agent", "demo", "--", "python", "../agent.py")
    print("\n# Now you edit another line of client.py yourself.")
    client.write_text(client.read_text().replace("localhost", "my-server"))
    for command in ("undo", "redo"):
        unturn(project, command)
        print(f"# client.py: {'; '.join(filter(None, client.read_text().splitlines()))}")


with tempfile.TemporaryDirectory() as folder:
    os.environ["UNTURN_HOME"] = os.path.join(folder, "unturn")
    try:
        main(Path(folder))
    finally:
        stop = [sys.executable, "-m", "unturn", "daemon", "stop"]
        subprocess.run(stop, stdout=subprocess.DEVNULL, check=True)
