"""`python run.py [-m] KEY=VALUE ...` is `untrained run` for a checkout."""

import sys

from untrained.cli import main

if __name__ == "__main__":
    sys.exit(main(["run", *sys.argv[1:]]))
