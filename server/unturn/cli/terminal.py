"""Standard output and error."""

import os
import sys


def describe() -> str:
    """For `report.printout.Screen`."""
    wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    # The old Windows console shows escape codes as text; Windows Terminal sets this variable.
    able = sys.platform != "win32" or "WT_SESSION" in os.environ
    terminal = "colour" if wanted and able else "terminal"
    return " ".join(
        f"{terminal if stream.isatty() else 'file'} {stream.encoding}" if stream else "file ascii"
        for stream in (sys.stdout, sys.stderr)
    )


def write(output: bytes, errors: bytes) -> None:
    for stream, data in ((sys.stdout, output), (sys.stderr, errors)):
        try:
            if stream and data:
                stream.flush()
                stream.buffer.write(data)
                stream.buffer.flush()
        except BrokenPipeError:
            return  # as with `| head`; the command itself was done
