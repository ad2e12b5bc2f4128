import argparse
import logging
import os
import warnings

from unturn.daemon.server import serve

parser = argparse.ArgumentParser(prog="python -m unturn.daemon")
parser.add_argument("--idle", type=float, default=30 * 60, help="seconds until it exits unused")
idle = parser.parse_args().idle
os.umask(0o077)
logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
warnings.filterwarnings("ignore", "Callback with id", module="watchdog")  # a folder seen twice
serve(idle)
# At once, so that a client which waits for its connection to close sees a process that is gone.
os._exit(0)
