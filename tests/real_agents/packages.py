"""The agents' own npm packages."""

import subprocess

from tests.support.isolation import REPOSITORY

PACKAGES = {
    "@anthropic-ai/claude-code": "2.1.358",
    "@google/gemini-cli": "0.72.0",
    "@openai/codex": "0.177.4",
    "opencode-ai": "1.19.5",
    "@opencode/cli": "2.2.5",
}
_FOLDER = REPOSITORY / ".agents-under-test"


def installed(pattern):
    """The one file of the packages that matches `pattern`. Call this before `loopback_only`."""
    wanted = [f"{name}@{version}" for name, version in PACKAGES.items()]
    done = _FOLDER / "installed"
    if not done.exists() or done.read_text().split() != wanted:
        _FOLDER.mkdir(exist_ok=True)
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-package-lock", "--no-save"]
        subprocess.run(["npm", "install", "--prefix", _FOLDER, *options, *wanted], check=True)
        done.write_text("\n".join(wanted))
    [program] = (_FOLDER / "node_modules").glob(pattern)
    return str(program)
