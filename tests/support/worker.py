"""The daemon's work in a process that starts at once, with each request on its main thread.

So a test can kill it a thousand times, and `strace` can count its system calls.
"""

import json
import multiprocessing
import os
import socket
import time

from tests.support.project import in_process
from unturn.daemon.hooks import Hooks
from unturn.protocol.wire import HOOK
from unturn.workspace.commands import Workspaces

DIED = {"ok": False, "error": {"code": "daemon"}}


def _heard(answer):
    told = json.loads(answer or "{}").get("systemMessage")
    return {"ok": False, "error": {"code": "told", "message": told}} if told else {"ok": True}


def _work(connection, environment, code):
    os.environ.clear()
    os.environ.update(environment)
    os.umask(0o077)
    exec(code, {})
    workspaces = Workspaces()
    call, hooks = in_process(workspaces), Hooks(workspaces)
    connection.sendall(b"ready\n")
    for line in connection.makefile():
        command, options, directory = json.loads(line)
        hooks.replay_missed()
        if command == "hook":
            head = f"claude\0{time.time_ns()}\0{directory}\0\0"
            result = _heard(hooks.answer(HOOK + (head + json.dumps(options)).encode()))
        else:
            result = call(command, options, directory)
        try:
            for root in workspaces.unsettled():
                workspaces.settle(root)
        except Exception as error:
            result["background"] = repr(error)
        connection.sendall(json.dumps(result).encode() + b"\n")
    workspaces.close()


class Worker:
    """Call it as `client.call`. Once it has died or been stopped, the next call starts another.

    The command `hook` takes an event of Claude Code's as its options.
    """

    def __init__(self, code=""):
        self._code = code
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def pid(self):
        if not self._process:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload([__name__, "dulwich.pack", "dulwich.index"])
            self._socket, theirs = socket.socketpair()
            self._socket.settimeout(120)
            with theirs:
                arguments = theirs, dict(os.environ), self._code
                self._process = context.Process(target=_work, args=arguments)
                self._process.start()
            self._answers = self._socket.makefile()
            assert self._answers.readline()
        return self._process.pid

    def __call__(self, command, options, directory):
        assert self.pid
        self._socket.sendall(json.dumps([command, options, directory]).encode() + b"\n")
        if line := self._answers.readline():
            return json.loads(line)
        self.kill()
        return DIED

    def stop(self):
        if self._process:
            self._socket.shutdown(socket.SHUT_WR)
            self._process.join(60)
            assert self._process.exitcode == 0
        self.kill()

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.join()
            self._process.close()
            self._answers.close()
            self._socket.close()
            self._process = None
