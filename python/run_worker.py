"""Hosts the worker library in this interpreter: `python run_worker.py libattndiff_worker.so`."""

import sys

from attndiff.worker import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
