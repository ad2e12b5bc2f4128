import contextlib

import pytest

from tests.real_agents.model import Model
from tests.support.isolation import loopback_only


@pytest.fixture
def offline():
    with loopback_only():
        yield


@pytest.fixture
def launch(lone_project, own_home):
    """Makes a real agent for `lone_project`, by default after `unturn setup`."""
    with contextlib.ExitStack() as stack:

        def launch(kind, *, connected=True):
            kind.program()
            stack.enter_context(loopback_only())
            model = stack.enter_context(Model())
            stack.callback(model.shutdown)
            agent = kind(model, own_home, lone_project.root)
            stack.callback(agent.close)
            if connected:
                lone_project.cli("setup", agent.name)
                agent.trust_hooks()
            return agent

        yield launch
