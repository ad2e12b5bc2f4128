"""Eight agents and three editors at once, on one daemon."""

import asyncio
import contextlib
import itertools
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.faults.scenes import do, settled
from tests.support.agent import Agent
from tests.support.editor import SERVER, Buffer, greet
from tests.support.project import Project, numbered, statuses
from tests.support.sandbox import start_daemon
from unturn.history.contents import blob_id


def work(project, name, with_shell, goes_on):
    """Returns how many turns it took. Each changes the agent's own file, and must own just that."""
    agent, chance, path = Agent(project), random.Random(name), f"agents/{name}"
    start = (project / path).read_text()
    for count in itertools.count(1):
        before, text = (project / path).read_text(), numbered(20, l5=f"{name} {count}")
        with agent.turn():
            agent.shell({path: text}) if with_shell else agent.edit(path, text)
        [turn] = do(project, "log", session=agent.session, limit=1)["turns"]
        assert (statuses(turn), turn["uncertain"]) == ({path: "modified"}, [])
        if chance.random() < 0.4:
            do(project, "undo", session=agent.session)
            assert (project / path).read_text() == before
            do(project, "redo", session=agent.session)
        assert (project / path).read_text() == text
        if not goes_on(count):
            do(project, "undo", session=agent.session, to=0)
            assert (project / path).read_text() == start
            return count
        time.sleep(chance.uniform(0, 0.2))
    return None


async def type_and_save(project, name, goes_on):
    editor = await SERVER.start()
    await greet(editor, project.root)
    own = await Buffer(editor, project / f"mine/{name}").open()
    theirs, saved = Buffer(editor, project / "agents/0"), []
    while goes_on(len(saved)):
        await own.change(f"{name} {len(saved)}\n")
        await own.save()
        saved.append(blob_id(own.path.read_bytes()))
        await theirs.hover(5)
        await asyncio.sleep(0.2)
    await editor.shutdown_session()
    await editor.stop()
    versions = do(project, "versions", path=f"mine/{name}")["versions"]
    # A capture can come between the editor's emptying the file and its writing.
    assert [version["blob"] for version in versions if version["size"]][::-1][1:] == saved
    assert {version["by"] for version in versions} <= {"user", None}
    assert own.path.read_text() == own.text
    return len(saved)


@contextlib.contextmanager
def sampled(pid):
    """The daemon's megabytes, threads and descriptors, twice a second."""
    process, samples, over = psutil.Process(pid), [], threading.Event()

    def sample():
        while not over.wait(0.5):
            samples.append(
                (process.memory_info().rss / 1e6, process.num_threads(), process.num_fds())
            )

    (thread := threading.Thread(target=sample)).start()
    try:
        yield samples
    finally:
        over.set()
        thread.join()


@pytest.mark.posix
@pytest.mark.parametrize("minutes", [0, pytest.param(10, marks=pytest.mark.endurance)])
async def test_sessions_and_editors_side_by_side(lone_project, record_figure, minutes):
    daemon, end = start_daemon(), time.monotonic() + minutes * 60
    # Two shell commands in one workspace would make each other's changes uncertain.
    shared, *apart = (Project(lone_project / name) for name in ("shared", "b", "c"))
    for project in (shared, *apart):
        project.write(
            {f"{kind}/{n}": numbered(20) for kind in ("agents", "mine") for n in range(8)}
        )
        project.agent_writes({})

    def goes_on(count):
        return count < 15 or time.monotonic() < end

    async def on_a_thread(*arguments):
        with ThreadPoolExecutor(1) as pool:
            return await asyncio.get_running_loop().run_in_executor(pool, work, *arguments)

    projects = enumerate([shared] * 6 + apart)
    agents = [on_a_thread(each, n, each is not shared, goes_on) for n, each in projects]
    editors = [type_and_save(shared, name, goes_on) for name in range(3)]
    with sampled(daemon.pid) as samples:
        counts = await asyncio.gather(*agents, *editors)
    for project in (shared, *apart):
        settled(project)
    assert daemon.poll() is None
    if minutes:
        record_figure("under load: turns", sum(counts[:8]))
        record_figure("under load: saves", sum(counts[8:]))
        each = len(samples) // minutes
        for at, name in enumerate(["MB", "threads", "descriptors"]):
            column = [sample[at] for sample in samples]
            curve = [statistics.median(column[n * each :][:each]) for n in range(minutes)]
            print(name, curve)
            record_figure(f"under load: {name} in the fifth minute", curve[4])
            record_figure(f"under load: {name} in the last minute", curve[-1])
            assert curve[-1] <= curve[4] + 5  # caches fill in the first minutes
