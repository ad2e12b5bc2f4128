"""pygls's own reader goes to a thread and back for each line, which is a fifth of a command."""

import asyncio
import contextlib
import os
import sys
import threading

from pygls.io_ import StdoutWriter, run_async
from pygls.lsp.server import LanguageServer


def serve_on_stdio(server: LanguageServer) -> None:
    server.protocol.set_writer(StdoutWriter(sys.stdout.buffer))
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt, SystemExit):
        asyncio.run(_serve(server))


async def _serve(server: LanguageServer) -> None:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(sys.maxsize)

    def feed() -> None:
        with contextlib.suppress(RuntimeError):  # the loop has ended
            with contextlib.suppress(OSError):
                while data := os.read(sys.stdin.fileno(), 1 << 16):
                    loop.call_soon_threadsafe(reader.feed_data, data)
            loop.call_soon_threadsafe(reader.feed_eof)

    threading.Thread(target=feed, daemon=True).start()
    with contextlib.suppress(asyncio.IncompleteReadError):
        await run_async(
            threading.Event(), reader, server.protocol, None, server.report_server_error
        )
