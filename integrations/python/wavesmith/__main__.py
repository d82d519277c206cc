"""The `wavesmith` command."""

import os
import signal
import sys

from wavesmith._native import PROGRAM


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(PROGRAM, ["wavesmith", *sys.argv[1:]])


if __name__ == "__main__":
    main()
