"""Installed outside the checkout, the main job runs."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.e2e


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_an_installed_copy(lone_project, tmp_path, pytestconfig, source):
    project, checkout = lone_project, pytestconfig.rootpath
    requirement = f"git+{checkout.as_uri()}"
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, checkout], check=True)
        [requirement] = tmp_path.glob("*.whl")
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "--quiet", requirement], check=True)
    installed = {"executable": programs / "unturn"}

    project.write({"a": "1", "b": "1"})
    project.cli("run", "--", "sh", "-c", "printf 2 > a", **installed)
    for command, text in (("undo", "1"), ("redo", "2")):
        with project.touching_only("a"):
            project.cli(command, **installed)
        assert project.tree() == {"a": text, "b": "1"}

    project.cli("setup", "opencode", "--project", **installed)
    assert str(programs / "unturn") in (project / ".opencode/plugins/unturn.js").read_text()

    for editor in ("neovim", "notepad++"):
        assert "created" in project.cli("setup", editor, **installed).stdout

    hello = '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}'
    message = f"Content-Length: {len(hello)}\r\n\r\n{hello}"
    assert "unturn.undo" in project.cli("lsp", input=message, **installed).stdout
