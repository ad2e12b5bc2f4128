"""What the entries of Notepad++'s Run menu must do, however they are started."""

FILE = "my & file é.txt"


def check_run_menu(project, pick):
    """`pick` runs the entry of that name with `FILE` as the current tab, and returns its output."""
    project.agent_writes({FILE: "1"}, "first")
    project.agent_writes({"b": "2"}, "second")

    assert "Nothing to redo" in pick("redo")
    with project.touching_only(FILE):
        assert "Undid turn 1" in pick("undo in this file")
    with project.touching_only("b"):
        assert "Undid turn 2" in pick("undo")
    with project.touching_only("b"):
        assert "Redid turn 2" in pick("redo")
    assert "2 turns in all sessions" in pick("history")
