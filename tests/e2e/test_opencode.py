"""OpenCode's own `/undo` and `/redo`, with and without the plugin."""

import subprocess
import urllib.error

import pytest

from tests.real_agents.opencode import OpenCode1, OpenCode2
from tests.support.project import numbered, statuses
from tests.support.sandbox import wait_until
from tests.support.screen import Screen

pytestmark = pytest.mark.e2e

both = pytest.mark.parametrize("kind", [OpenCode1, OpenCode2])


def stamps(project, names):
    statuses = {name: (project / name).stat() for name in names}
    return {name: (s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for name, s in statuses.items()}


def settled(project, states):
    wait_until(lambda: project.states() == states)


@pytest.mark.parametrize(
    ("kind", "connected"), [(OpenCode1, False), (OpenCode1, True), (OpenCode2, True)]
)
def test_redo_leaves_other_files_untouched(lone_project, launch, kind, connected):
    project = lone_project
    old = {f"old{number}.txt": f"{number}\n" for number in range(99)}
    project.commit(old | {"a.txt": "a\n"})
    before = stamps(project, old)
    agent = launch(kind, connected=connected)
    agent.prompt("edit one", agent.shell("echo edited > a.txt"), "Edited.")

    agent.rewind(agent.prompts[0])
    wait_until(lambda: project.tree() == old | {"a.txt": "a\n"})
    agent.rewind(None)
    wait_until(lambda: project.tree() == old | {"a.txt": "edited\n"})

    rewritten = [name for name, stamp in stamps(project, old).items() if stamp != before[name]]
    assert len(rewritten) == (0 if connected else 99)


@pytest.mark.parametrize(
    ("kind", "connected"), [(OpenCode1, False), (OpenCode1, True), (OpenCode2, True)]
)
def test_undo_takes_back_a_rename(lone_project, launch, kind, connected):
    project = lone_project
    project.commit({"a": numbered(20)})
    agent = launch(kind, connected=connected)
    agent.prompt("rename", agent.shell("mv a b"), "Renamed.")

    agent.rewind(agent.prompts[0])
    if connected:
        settled(project, {1: "undone"})

    assert project.tree() == ({"a": numbered(20)} if connected else {})


@both
def test_files_follow_the_conversation_back_and_forth(lone_project, launch, kind):
    project = lone_project
    project.commit()
    agent = launch(kind)
    for name in "abc":
        agent.prompt(f"write {name}", agent.write(name, name), "Written.")
    first, second, third = agent.prompts

    for message, left in ((third, "ab"), (first, ""), (second, "a"), (None, "abc"), (second, "a")):
        agent.rewind(message)
        settled(project, {n: "applied" if n <= len(left) else "undone" for n in (1, 2, 3)})
        assert project.tree() == {name: name for name in left}

    # A new prompt drops the hidden ones, which must not look like a redo, even after a restart.
    agent.close()
    agent.serve()
    agent.prompt("write d", agent.write("d", "d"), "Written.")
    settled(project, {1: "applied", 2: "undone", 3: "undone", 4: "applied"})
    agent.rewind(first)
    settled(project, dict.fromkeys((1, 2, 3, 4), "undone"))
    agent.rewind(None)
    wait_until(lambda: project.states()[4] == "applied")
    assert project.tree() == {"a": "a", "d": "d"}


@both
def test_a_subagent_belongs_to_its_parents_turn(lone_project, launch, kind):
    project = lone_project
    project.commit()
    agent = launch(kind)

    script = agent.subagent("help"), agent.write("sub", "s"), "Helped.", agent.write("top", "t")
    agent.prompt("delegate", *script, "Done.")

    settled(project, {1: "applied"})
    [turn] = project.call("log", all=True)["turns"]
    assert (statuses(turn), turn["reply"]) == ({"sub": "added", "top": "added"}, "Done.")


@both
def test_in_the_terminal_a_conflict_is_shown_and_both_stay_in_step(lone_project, launch, kind):
    project = lone_project
    project.commit()
    agent = launch(kind)
    agent.prompt("write it", agent.write("a", "a\n"), "All written.")
    asked = len(agent.model.requests)
    with Screen(agent.command(*agent.attach()), project.root) as screen:
        screen.wait_for("All written.")
        screen.enter("/undo")
        screen.wait_for("Undid turn 1", "1 message reverted")
        assert project.tree() == {}
        screen.enter("/redo")
        screen.wait_for("Redid turn 1", "All written.")

        project.write({"a": "mine\n"})
        screen.enter("/undo")
        screen.wait_for("Cannot undo turn 1: a was edited afterwards")
        wait_until(lambda: not agent.rewound())
        assert project.tree() == {"a": "mine\n"}

        screen.enter("unturn undo --force")
        screen.wait_for("overwritten by force")
        assert project.tree() == {}
    assert len(agent.model.requests) == asked


def test_without_its_terminal_2_x_takes_no_prompt_until_the_files_can_follow(lone_project, launch):
    project = lone_project
    project.commit()
    agent = launch(OpenCode2)
    agent.prompt("write it", agent.write("a", "a\n"), "Written.")
    settled(project, {1: "applied"})
    project.write({"a": "mine\n"})
    agent.rewind(agent.prompts[0])

    with pytest.raises(urllib.error.HTTPError):
        agent.prompt("go on")

    assert agent.rewound() == agent.prompts[0]
    project.undo("a", force=True)
    agent.prompt("go on", "Going on.")
    assert not agent.rewound()


@both
def test_a_single_run_from_the_shell_ends_its_turn(lone_project, launch, kind):
    project = lone_project
    project.commit()
    agent = launch(kind)
    agent.model.script += [agent.shell("echo a > a"), "Written."]

    command = agent.command("run", *["--standalone"] * (kind is OpenCode2), "write it")
    subprocess.run(command, cwd=project.root, stdin=subprocess.DEVNULL, timeout=120, check=True)

    settled(project, {1: "applied"})
    project.undo("a")
