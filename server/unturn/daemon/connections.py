"""Serve clients, each on a thread."""

import contextlib
import json
import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from unturn.daemon.command_lines import CommandLine
from unturn.daemon.decode import decode
from unturn.daemon.failures import as_failure
from unturn.daemon.hooks import Hooks
from unturn.daemon.listener import Door
from unturn.daemon.progress import Progress
from unturn.daemon.traffic import Traffic
from unturn.errors import Failure, Result
from unturn.protocol.channel import LARGEST_REQUEST, Channel, Message, encode, send
from unturn.protocol.requests import Release, Request, Run
from unturn.protocol.wire import COMMAND_LINE, HOOK, LARGEST_PAYLOAD
from unturn.workspace.commands import Workspaces

_SPARE_THREADS = 2

log = logging.getLogger(__name__)


class Connections:
    def __init__(self, workspaces: Workspaces, door: Door, traffic: Traffic) -> None:
        self._workspaces = workspaces
        self._hooks = Hooks(workspaces)
        self._door = door
        self._traffic = traffic
        self._accepting = threading.Lock()
        self._counting = threading.Lock()
        self._spare = 0

    def start(self) -> None:
        with self._counting:
            self._add_thread()

    def _take_calls(self) -> None:
        """Whoever accepts a client serves it, so that it does not wait for a thread to start."""
        while not self._traffic.stopping:
            try:
                with self._accepting:
                    connection = self._door.accept()
            except OSError:
                time.sleep(0.1)  # out of descriptors; its client tries again
                continue
            with self._counting:
                self._spare -= 1
                if not self._spare:
                    self._add_thread()
            try:
                self._talk(connection)
            except Exception:
                log.exception("Serving a client failed")
            with self._counting:
                if self._spare >= _SPARE_THREADS:
                    return
                self._spare += 1

    def _add_thread(self) -> None:
        with contextlib.suppress(RuntimeError):  # out of threads: clients wait for a busy one
            threading.Thread(target=self._take_calls, daemon=True).start()
            self._spare += 1

    def _talk(self, connection: Any) -> None:
        nonsense = ValueError, RecursionError, MemoryError
        with connection, contextlib.suppress(EOFError, OSError, *nonsense):
            data = self._door.first_message(connection, LARGEST_PAYLOAD)
            if data.startswith(HOOK):
                self._serve(connection, lambda _: [self._hooks.answer(data)], False)
            elif len(data) > LARGEST_REQUEST:
                return
            elif data.startswith(COMMAND_LINE):
                self._serve_line(connection, CommandLine(data))
            elif isinstance(message := json.loads(data), dict):
                self._serve_request(connection, message)

    def _serve_line(self, connection: Channel, line: CommandLine) -> None:
        def respond(progress: Progress) -> list[bytes]:
            return line.answer(lambda message: self._answer(message, progress))

        self._serve(connection, respond, line.wants_progress)

    def _serve_request(self, connection: Channel, message: Message) -> None:
        if message.get("command") == "stop":
            send(connection, {})
            self._traffic.stop()
            threading.Event().wait()  # the connection closes when the process has gone
        result: Result = {}

        def respond(progress: Progress) -> list[bytes]:
            result.update(self._answer(message, progress))
            return [encode({"result": result})]

        try:
            self._serve(connection, respond, bool(message.get("progress")))
        finally:
            if message.get("command") == Run.name and result.get("ok"):
                self._hold(connection, result)

    def _serve(
        self, connection: Channel, respond: Callable[[Progress], list[bytes]], with_progress: bool
    ) -> None:
        """Acknowledge, then act. A client that has given up by then is not acted for."""
        if not self._traffic.enter():
            return
        try:
            try:
                send(connection, {})
                self._hooks.replay_missed()
                answers = respond(progress := Progress(connection if with_progress else None))
            finally:
                self._traffic.leave()
            # From here on, a client that does not read holds up only this thread.
            progress.finish()
            for answer in answers:
                connection.send_bytes(answer)
        finally:
            self._traffic.answered()

    def _hold(self, connection: Any, begun: Result) -> None:
        """A `run` keeps its connection open. If it is killed, its turn ends here."""
        self._traffic.count_runs(1)
        with contextlib.suppress(EOFError, OSError):
            connection.poll(None)
            connection.recv_bytes()  # it says goodbye after ending the turn itself
            begun = {}
        self._traffic.count_runs(-1)
        if begun and self._traffic.enter():
            self._execute(Release(turn=begun["turn"]), begun["workspace"], Progress(None))
            self._traffic.leave()
            self._traffic.answered()

    def _answer(self, message: Message, progress: Progress) -> Result:
        if message.get("command") == "ping":
            return {"ok": True}
        try:
            request = decode(message.get("command"), message.get("options"))
        except Failure as failure:
            return failure.result()
        if isinstance(request, Run) and type(pid := message.get("pid")) is int:
            request.pid = pid
        return self._execute(request, str(message.get("directory")), progress)

    def _execute(self, request: Request, directory: str, progress: Progress) -> Result:
        try:
            return self._workspaces.execute(request, directory, progress)
        except Exception as error:
            return as_failure(error, request.name).result()
