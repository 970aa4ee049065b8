"""The `parquetry` command."""

import os
import signal
import sys

from parquetry import _core


def main() -> int:
    # Python's own handler would run only after the command had finished.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.run_command([os.fsencode(argument) for argument in sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
