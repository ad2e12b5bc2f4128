import subprocess
import sys


def test_the_demo_shows_what_was_and_was_not_touched(pytestconfig):
    shown = subprocess.check_output(
        [sys.executable, pytestconfig.rootpath / "docs/demo.py"], text=True
    )
    assert shown.count("# touched: client.py, helpers.py, test_retry.py, util.py\n") == 3
    assert shown.count("(same inode, mtime and ctime): 300 files\n") == 3
    assert shown.index('retries = 0; host = "my-server"') < shown.index(
        'retries = 3; host = "my-server"'
    )
