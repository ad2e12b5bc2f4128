"""Ask the daemon, starting it if need be."""

import os
import sys
import time
from collections.abc import Callable

from unturn import __version__
from unturn.errors import Failure, Result, io_failure
from unturn.home import daemon_file, home, secure_folders
from unturn.protocol.channel import (
    LARGEST_REQUEST,
    Address,
    Channel,
    Message,
    encode,
    read_address,
    receive,
)
from unturn.protocol.wire import FAILED_START, offer

OnProgress = Callable[[Message], None]

_START_SECONDS = 60
_LONGEST_LOG = 1 << 20


def call(
    command: str, options: Message, directory: str, on_progress: OnProgress | None = None
) -> Result:
    result, channel = call_and_hold(command, options, directory, on_progress)
    if channel:
        channel.close()
    return result


def call_and_hold(
    command: str, options: Message, directory: str, on_progress: OnProgress | None = None
) -> tuple[Result, Channel | None]:
    """As `call`, but the connection is left for the caller to close."""
    request = {
        "command": command,
        "options": options,
        "directory": directory,
        "progress": bool(on_progress),
        "pid": os.getpid(),
    }
    try:
        channel = deliver(encode(request))
    except Failure as failure:
        return failure.result(), None
    except OSError as error:
        return io_failure(error).result(), None
    try:
        while "result" not in (message := receive(channel)):
            if on_progress:
                on_progress(message)
    except (EOFError, OSError):
        channel.close()
        return no_answer(), None
    return message["result"], channel


def no_answer() -> Result:
    hint = "Check `unturn status`: a restore that was cut short is rolled back."
    return Failure("daemon", "The daemon stopped before it answered.", hint).result()


def daemon_status() -> Result:
    """Never starts one."""
    address = read_address()
    if address and (channel := offer(address.socket, encode({"command": "ping"}))):
        channel.close()
        return {"ok": True, "running": True, "pid": address.pid, "version": address.version}
    return {"ok": True, "running": False, "pid": None}


def stop_daemon(address: Address | None = None) -> Result:
    """Returns once it has finished what it was doing, and is gone."""
    address = address or read_address()
    if address and (channel := offer(address.socket, encode({"command": "stop"}))):
        try:
            receive(channel)
        except (EOFError, OSError):
            channel.close()
    return {"ok": True, "running": False, "pid": None}


def deliver(request: bytes, limit: int = LARGEST_REQUEST) -> Channel:
    if len(request) > limit:
        raise Failure("too-large", f"A request can have {limit >> 20} MiB at most.")
    deadline = time.monotonic() + _START_SECONDS
    exit_status: Callable[[], int | None] | None = None
    while time.monotonic() < deadline:
        address = read_address()
        if address and _release(address.version) < _release(__version__):
            stop_daemon(address)
        elif address and (channel := offer(address.socket, request)):
            return channel
        status = exit_status() if exit_status else 0
        if status and FAILED_START < status < 256:
            cause = os.strerror(status - FAILED_START)
            raise Failure("daemon", f"The daemon does not start in {home()}: {cause}.")
        if status:
            break
        if status == 0:
            # Not started yet, or ours gave way to one that is still starting or stopping.
            time.sleep(0.2 if exit_status else 0)
            if not (exit_status and daemon_status()["running"]):
                exit_status = _spawn()
        time.sleep(0.005)
    raise Failure("daemon", "The daemon does not start.", f"See {daemon_file('log')}.")


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]


def _spawn() -> Callable[[], int | None]:
    import subprocess
    import threading

    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
    secure_folders()
    log = os.open(daemon_file("log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        if os.fstat(log).st_size > _LONGEST_LOG:
            os.ftruncate(log, 0)
        process = subprocess.Popen(
            [sys.executable, "-X", "utf8", "-P", "-m", "unturn.daemon"],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            cwd=os.path.dirname(sys.executable),
            env=os.environ | ({"UNTURN_HOME": home()} if os.environ.get("UNTURN_HOME") else {}),
            start_new_session=True,
            creationflags=flags,
        )
    finally:
        os.close(log)
    threading.Thread(target=process.wait, daemon=True).start()
    return lambda: process.returncode
