"""Makes one report: a pickled job comes on stdin, and its page or the reason for none leaves on stdout."""

import os
import pickle
import sys
from contextlib import redirect_stdout

NICENESS = 5  # so that scoring comes first


def main() -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    from monitor.reporting import report_page  # it takes a second of CPU time to import

    open_log, name, options = pickle.load(sys.stdin.buffer)
    try:
        with redirect_stdout(sys.stderr), open_log() as log:  # a user's detector may print
            answer = report_page(log, name, **options), ""
    except ValueError as error:
        answer = "", str(error)
    pickle.dump(answer, sys.stdout.buffer)


if __name__ == "__main__":
    main()
