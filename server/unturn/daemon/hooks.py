"""Answer agents' hooks."""

import os
import threading
from concurrent.futures import Future

from unturn.agents import answers, payloads, traces, typed
from unturn.agents.table import AGENTS
from unturn.daemon.decode import decode
from unturn.daemon.failures import as_failure
from unturn.errors import Failure, Result
from unturn.protocol.events import Answer, Event
from unturn.protocol.requests import Travel
from unturn.protocol.wire import HOOK
from unturn.report.render import render, rewound
from unturn.report.words import plain
from unturn.workspace.bindings import workspace_of
from unturn.workspace.commands import Workspaces
from unturn.workspace.lookup import relative_to

_ECHO = 10 * 10**9
"""For so long, a typed command with the same id is the same one, sent to two hooks."""


class Hooks:
    def __init__(self, workspaces: Workspaces) -> None:
        self._workspaces = workspaces
        self._replaying = threading.Lock()
        self._typing = threading.Lock()
        self._typed: dict[str, tuple[Event, Future[str]]] = {}

    def answer(self, message: bytes) -> bytes:
        """What the hook is to print."""
        *head, payload = message.removeprefix(HOOK).split(b"\0", 4)
        agent, time, directory, inside = map(os.fsdecode, head)
        event = None
        try:
            event = payloads.parse(agent, payload, directory, int(time), inside)
            answer = self._act(event) if event else Answer()
            problem = "" if event and event.kind == "prompt" else None
        except Exception as error:
            failure = as_failure(error, "hook")
            problem, answer = failure.message, answers.unprotected(failure)
            if event and event.kind == "rewind":
                answer = Answer(message="\n".join(rewound("undo", failure.result())), blocks=True)
            elif event and not _is_news(event, failure):
                answer = Answer()
        if agent in AGENTS:
            traces.note_heard(event.agent if event else agent, problem)
        return answers.output(agent, event, answer)

    def replay_missed(self) -> None:
        """Record what hooks could not deliver, ahead of anything newer."""
        with self._replaying:
            for event in traces.take_missed():
                try:
                    self._workspaces.hear(event, workspace_of(event))
                except Exception as error:
                    as_failure(error, "hook")  # the user was told at the time

    def _act(self, event: Event) -> Answer:
        if typed.is_command(event):
            return self._obey_once(event)
        root = workspace_of(event)
        answer = self._workspaces.hear(event, root)
        if answer.restore:
            answer.message = "\n".join([*rewound(*answer.restore), answer.message]).strip()
        elif (
            event.kind == "prompt" and relative_to(root, os.path.realpath(event.directory)) is None
        ):
            where = f"unturn: this session protects {root}, where it began, and nothing else."
            answer.message = plain(where)
        return answer

    def _obey_once(self, event: Event) -> Answer:
        with self._typing:
            self._typed = {s: t for s, t in self._typed.items() if event.time - t[0].time < _ECHO}
            last, outcome = self._typed.get(event.session, (None, Future()))
            echo = last and _identity(last) == _identity(event) and any(_identity(event)[1:])
            if not echo:
                self._typed[event.session] = event, (outcome := Future())
        if not echo:
            outcome.set_result(self._obey(event))
        return Answer(message=outcome.result(), blocks=True)

    def _obey(self, event: Event) -> str:
        command = ""
        options: Result = {}
        try:
            command, options = typed.command_in(event.prompt)
            options["paths"] = [os.path.join(event.directory, p) for p in options["paths"] or ()]
            request, root = decode(command, options), workspace_of(event)
            assert isinstance(request, Travel)
            if not request.session and not request.turn:
                request.session = self._workspaces.session_of(event, root)
            result = self._workspaces.execute(request, root)
        except Exception as error:
            result = as_failure(error, "hook").result()
        return _worded(command, options, result)


def _identity(event: Event) -> tuple[str, str, str]:
    return event.prompt, event.prompt_id, event.stamp


def _is_news(event: Event, failure: Failure) -> bool:
    """A workspace is refused for the whole turn, and its prompt has said so."""
    repeated = failure.code == "refused-workspace" and event.kind != "prompt"
    return (answers.worth_telling(event) or event.writes) and not repeated


def _worded(command: str, options: Result, result: Result) -> str:
    return "\n".join(render(command, options, result))
