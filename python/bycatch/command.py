"""The `bycatch` command, which comes with the package."""

import os
import signal
import sys
from pathlib import Path

COMMAND = Path(__file__).with_name("bin") / "bycatch"


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(COMMAND, ["bycatch", *sys.argv[1:]])
