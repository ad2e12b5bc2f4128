"""Tab, in a real bash."""

import json
import os
import subprocess

from tests.support.sandbox import UNTURN

ASK = """
eval "$(unturn completion bash)"
COMP_LINE=$1 COMP_POINT=${#1} COMP_TYPE=9
$(complete -p unturn | sed 's/.*-F //; s/ .*//') unturn
printf '%s\\n' "${COMPREPLY[@]}"
"""


def test_commands_options_sessions_turns_and_files(project):
    def offered(line):
        script = f"PATH={os.path.dirname(UNTURN)}:$PATH; {ASK}"
        command = ["bash", "-c", script, "bash", f"unturn {line}"]
        done = subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)
        return sorted(done.stdout.split())

    project.agent_writes({"out.json": "1"}, "one")
    for name in ("spike", "s$(touch planted)"):
        project.agent_writes({}, session=name)
    assert offered("s") == ["sessions", "setup", "share", "status", "switch"]
    assert offered("undo --dr") == ["--dry-run"]
    assert offered("switch s") == offered("log --session ") == ["s1", "spike"]
    assert offered("redo ") == ["1", "2", "3"]
    assert offered("export --format ") == ["json", "md"]
    assert offered("import ou") == ["out.json"]


def test_it_takes_json_like_the_other_commands(project):
    result = json.loads(project.cli("completion", "fish", "--json").stdout)
    assert result == {"ok": True, "script": project.cli("completion", "fish").stdout[:-1]}
