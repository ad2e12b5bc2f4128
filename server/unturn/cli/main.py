"""Have a running daemon parse, act and word the answer. Importing all that takes longer."""

import os
import sys

from unturn.cli import terminal
from unturn.protocol.wire import COMMAND_LINE, RELAYED, offer_by_shortcut

TYPE_CHECKING = False
if TYPE_CHECKING:
    from unturn.protocol.channel import Channel

_OURS = {"-h", "--help", "--pause"}


def main() -> None:
    arguments, status = sys.argv[1:], None
    try:
        if (status := _relay(arguments)) is not None:
            os._exit(status)
        from unturn.cli.local import carry_out

        status = carry_out(arguments)
    except KeyboardInterrupt:
        terminal.write(
            b"", b"Interrupted. The daemon finishes what it began; see `unturn status`.\n"
        )
    from unturn.cli.local import pause_if_asked

    pause_if_asked(arguments)
    # Everything is flushed, and tearing down the interpreter would take a tenth of our time.
    os._exit(130 if status is None else status)


def _relay(arguments: list[str]) -> int | None:
    """The exit status, or None if nothing has been done."""
    named = arguments[:1] == ["-C"] and len(arguments) > 1
    directory, *words = arguments[1:] if named else [os.curdir, *arguments]
    if not words or words[0] not in RELAYED or _OURS.intersection(words):
        return None
    try:
        fields = [os.path.realpath(directory), terminal.describe(), *words]
        request = COMMAND_LINE + "\0".join(fields).encode(errors="surrogatepass")
        channel = offer_by_shortcut(request) if os.path.isdir(directory) else None
    except OSError:
        return None
    if not channel:
        return None
    try:
        if not (status := _past_progress(channel)):
            return None
        output, errors = channel.recv_bytes(), channel.recv_bytes()
    except (EOFError, OSError):
        from unturn.cli.local import report_no_answer

        return report_no_answer(arguments)
    terminal.write(output, errors)
    return int(status)


def _past_progress(channel: "Channel") -> bytes:
    if (message := channel.recv_bytes()).startswith(b"{"):
        import json

        from unturn.cli.progress import ProgressBar

        with ProgressBar() as bar:
            while message.startswith(b"{"):
                bar.update(json.loads(message))
                message = channel.recv_bytes()
    return message
