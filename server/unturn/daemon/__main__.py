import argparse
import contextlib
import logging
import os
import sys

from unturn.daemon import memory
from unturn.daemon.server import serve
from unturn.protocol.wire import FAILED_START

if sys.platform != "win32":
    import resource

parser = argparse.ArgumentParser(prog="python -m unturn.daemon")
parser.add_argument("--idle", type=float, default=30 * 60, help="seconds until it exits unused")
idle = parser.parse_args().idle
os.umask(0o077)
logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
if sys.platform != "win32":
    with contextlib.suppress(OSError, ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
memory.tune()
try:
    serve(idle)
except OSError as error:
    logging.exception("The daemon cannot go on")
    os._exit(FAILED_START + (error.errno or 0))  # on a full disk, the log has stayed empty
# At once, so that a client which waits for its connection to close sees a process that is gone.
os._exit(0)
