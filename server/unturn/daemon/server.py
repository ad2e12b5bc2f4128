"""The daemon's life: a thread for each connection, and one that does what is left for later."""

import contextlib
import gc
import json
import logging
import signal
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import filelock

from unturn.daemon.command_lines import CommandLine
from unturn.daemon.decode import decode
from unturn.daemon.failures import as_failure
from unturn.daemon.listener import Door, listening
from unturn.daemon.memory import Trimmer
from unturn.daemon.progress import Progress
from unturn.errors import Failure, Result
from unturn.home import daemon_file, secure_folders
from unturn.protocol.channel import LARGEST_REQUEST, Channel, Message, encode, send
from unturn.protocol.requests import Release, Request, Run
from unturn.protocol.wire import COMMAND_LINE, HOOK, LARGEST_PAYLOAD

if TYPE_CHECKING:
    from unturn.daemon.hooks import Hooks
    from unturn.workspace.commands import Workspaces

_QUIET_SECONDS = 0.03
"""Background work starts this long after a command, so that it does not slow the answer."""
_SPARE_THREADS = 2
_ROUND_SECONDS = 2.0
_TIDY_SECONDS = 20.0
_LAST_WORDS_SECONDS = 3.0
"""How long a daemon that is stopping waits for clients to read their answers."""

log = logging.getLogger(__name__)


def serve(idle: float) -> None:
    """Returns when stopped or long idle, or at once if another daemon is running."""
    secure_folders()
    with contextlib.suppress(filelock.Timeout), filelock.FileLock(daemon_file("lock"), timeout=0):
        # Imported only by the daemon that got the lock: many may have been started at once.
        from unturn.daemon.hooks import Hooks
        from unturn.workspace.commands import Workspaces

        gc.freeze()
        gc.set_threshold(20_000)  # few of our objects are in cycles
        with listening() as door:
            workspaces = Workspaces()
            _Server(workspaces, Hooks(workspaces), door, idle).run()


class _Server:
    def __init__(self, workspaces: "Workspaces", hooks: "Hooks", door: Door, idle: float) -> None:
        self._hooks = hooks
        self._workspaces = workspaces
        self._door = door
        self._idle = idle
        self._state = threading.Condition()
        self._accepting = threading.Lock()
        self._spare = 0
        self._working = 0
        self._answering = 0
        self._runs = 0
        self._last_request = time.monotonic()
        self._stopping = False
        self._tidying: threading.Thread | None = None
        self._tidied_after = 0.0
        self._trimmer = Trimmer()

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._stop())
        with self._state:
            self._add_thread()
        settling: dict[str, threading.Thread] = {}
        while self._wait_for_work():
            settling = {root: thread for root, thread in settling.items() if thread.is_alive()}
            for root, used in self._workspaces.unsettled().items():
                if time.monotonic() - used >= _QUIET_SECONDS and root not in settling:
                    settling[root] = threading.Thread(target=self._settle, args=[root], daemon=True)
                    settling[root].start()
            if not self._working:
                self._trimmer.after_heavy_work()
            self._tidy_if_idle()
            self._workspaces.close_unused(self._idle)
        with self._state:
            self._state.wait_for(lambda: not self._working)
            self._state.wait_for(lambda: not self._answering, _LAST_WORDS_SECONDS)
        for root in self._workspaces.unsettled():
            self._settle(root)
        self._workspaces.close()

    def _wait_for_work(self) -> bool:
        with self._state:
            pause = _QUIET_SECONDS if self._workspaces.unsettled() else _ROUND_SECONDS
            if not self._stopping and self._state.wait(min(pause, self._idle)):
                self._state.wait_for(lambda: self._stopping, _QUIET_SECONDS)
            unused = not (self._working or self._runs)
            if unused and time.monotonic() - self._last_request > self._idle:
                self._stopping = True
            self._stopping |= not self._door.reachable()
            return not self._stopping

    def _tidy_if_idle(self) -> None:
        """Once for each pause between requests. The daemon may exit at any point of it."""
        last, running = self._last_request, self._tidying and self._tidying.is_alive()
        idle = not self._working and time.monotonic() - last > _TIDY_SECONDS
        if idle and not running and self._tidied_after != last:
            self._tidied_after = last
            self._tidying = threading.Thread(target=self._workspaces.tidy, daemon=True)
            self._tidying.start()

    def _stop(self) -> None:
        with self._state:
            self._stopping = True
            self._state.notify()

    def _settle(self, root: str) -> None:
        try:
            self._workspaces.settle(root)
        except Exception:
            # What is owed stays owed: the next command tries again, and reports the cause.
            log.exception("Background work in %s failed", root)

    def _take_calls(self) -> None:
        """Whoever accepts a client serves it, so that it does not wait for a thread to start."""
        while not self._stopping:
            try:
                with self._accepting:
                    connection = self._door.accept()
            except OSError:
                time.sleep(0.1)  # out of descriptors; its client tries again
                continue
            with self._state:
                self._spare -= 1
                if not self._spare:
                    self._add_thread()
            try:
                self._talk(connection)
            except Exception:
                log.exception("Serving a client failed")
            with self._state:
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
            self._stop()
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
        if not self._enter():
            return
        try:
            try:
                send(connection, {})
                self._hooks.replay_missed()
                answers = respond(progress := Progress(connection if with_progress else None))
            finally:
                self._leave()
            # From here on, a client that does not read holds up only this thread.
            progress.finish()
            for answer in answers:
                connection.send_bytes(answer)
        finally:
            self._answered()

    def _enter(self) -> bool:
        with self._state:
            self._working += not self._stopping
            self._answering += not self._stopping
            return not self._stopping

    def _answered(self) -> None:
        with self._state:
            self._answering -= 1
            self._state.notify()

    def _leave(self) -> None:
        with self._state:
            self._working -= 1
            self._last_request = time.monotonic()
            if self._stopping:
                self._state.notify()

    def _hold(self, connection: Any, begun: Result) -> None:
        """A `run` keeps its connection open. If it is killed, its turn ends here."""
        with self._state:
            self._runs += 1
        with contextlib.suppress(EOFError, OSError):
            connection.poll(None)
            connection.recv_bytes()  # it says goodbye after ending the turn itself
            begun = {}
        with self._state:
            self._runs -= 1
        if begun and self._enter():
            self._execute(Release(turn=begun["turn"]), begun["workspace"], Progress(None))
            self._leave()
            self._answered()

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
