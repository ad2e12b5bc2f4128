"""Two agents and a person take turns at random, while events go missing or come twice."""

import os
import random

import pytest

from tests.support.agent import Agent
from tests.support.project import statuses

SEEDS = 500 if os.environ.get("HYPOTHESIS_PROFILE") == "soak" else 25


class Flaky(Agent):
    """Remembers what it wrote in each turn."""

    def __init__(self, project, chance):
        super().__init__(project, copies=chance.choice([1, 1, 2]))
        self.work = {}
        self.prompted = self.running = None
        self.lost_a_command = False


@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_change_is_ever_given_to_the_wrong_author(project, seed):
    chance = random.Random(seed)
    agents = [Flaky(project, chance) for _ in range(2)]
    beyond_doubt, excused = set(), set()

    for step in range(40):
        agent, name, roll = chance.choice(agents), f"f{step}", chance.random()
        rival = next(other for other in agents if other is not agent)
        if roll < 0.15:
            # The one limit: nothing tells a save during a command from the command's own.
            excused.update([name] if agent.running or rival.running else [])
            project.write({name: "the user's"})
        elif roll < 0.25:
            project.call("log", all=True)
        elif not agent.prompted:
            agent.prompt(name)
            agent.prompted, agent.work[name], agent.lost_a_command = name, set(), False
        elif agent.running and roll < 0.6:
            project.write({name: "by a command"})
            agent.work[agent.prompted].add(name)
            if not rival.running and not rival.lost_a_command:
                agent.running[1].append(name)
        elif agent.running:
            (call, alone), agent.running = agent.running, None
            if chance.random() < 0.8:
                agent.end(call)
                beyond_doubt.update(alone)
            else:
                agent.lost_a_command = True
        elif roll < 0.5:
            agent.edit(name, "by an edit")
            agent.work[agent.prompted].add(name)
            beyond_doubt.add(name)
        elif roll < 0.85:
            agent.running = agent.start_shell(f"./{name}"), []
        else:
            agent.prompted = None
            if chance.random() < 0.7:
                agent.stop()

    truth = agents[0].work | agents[1].work
    turns = project.call("log", all=True)["turns"]
    assert {turn["prompt"] for turn in turns} == truth.keys()
    for turn in turns:
        listed, own = {*statuses(turn)}, truth[turn["prompt"]]
        sure = listed - {*turn["uncertain"]}
        assert own <= listed, "a change was missed"
        assert sure <= own | excused, "a change was taken from somebody else"
        assert own & beyond_doubt <= sure, "a plain change was doubted"
