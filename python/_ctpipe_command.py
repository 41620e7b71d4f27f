"""The wheel's `ctpipe` command. It stands outside the package, whose import would load NumPy."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "ctpipe", "native", "bin", "ctpipe")
    os.execv(program, ["ctpipe", *sys.argv[1:]])
