import os
import shutil
from collections import Counter

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")

from tests.support import sandbox  # noqa: E402
from tests.support.project import Project, assert_no_false_alarm, in_process  # noqa: E402
from tests.support.trees import needs_posix  # noqa: E402
from unturn.protocol import client  # noqa: E402
from unturn.workspace.commands import Workspaces  # noqa: E402

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_common)
settings.register_profile("soak", max_examples=1000, derandomize=False, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix"):
        needs_posix()


def _live_in(home, patch):
    for name in [name for name in os.environ if name.startswith("GIT_")]:
        patch.delenv(name)
    for name, value in sandbox.environment(home).items():
        patch.setenv(name, value)
    yield home
    client.stop_daemon()


@pytest.fixture(scope="session", autouse=True)
def shared_home(tmp_path_factory):
    os.umask(0o022)
    with pytest.MonkeyPatch.context() as patch:
        yield from _live_in(tmp_path_factory.mktemp("home"), patch)


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    """For a test that changes the user's settings, or starts and stops daemons."""
    yield from _live_in(tmp_path / "home", monkeypatch)


@pytest.fixture
def root(tmp_path):
    """Where a project goes. Its folder is watched for strays, so nothing else is in there."""
    path = tmp_path / "around" / "project"
    path.mkdir(parents=True)
    yield path
    assert_no_false_alarm(path)
    # The shared daemon would otherwise go on watching the projects of all earlier tests.
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture
def project(watched_project):
    return watched_project


@pytest.fixture
def watched_project(root):
    """Served by a real daemon that, even under root, obeys file permissions."""
    if not client.daemon_status()["running"]:
        sandbox.start_daemon()
    return Project(root)


@pytest.fixture
def lone_project(own_home, root):
    """With a home of its own, and no daemon until a command starts one."""
    return Project(root)


@pytest.fixture
def inner_project(own_home, root):
    """Served in this process, so that a test can inject faults."""
    workspaces = Workspaces()
    yield Project(root, in_process(workspaces))
    workspaces.close()


@pytest.fixture
def record_figure(record_property):
    """Figures of the same name are added up, and shown at the end of the run."""
    return record_property


def pytest_terminal_summary(terminalreporter):
    figures = Counter()
    for report in terminalreporter.getreports("passed"):
        figures.update(dict(report.user_properties))
    for name, figure in sorted(figures.items()):
        terminalreporter.write_line(f"{name}: {round(figure, 2):,}")
