"""`python -m harness`."""

import sys
from pathlib import Path

from harness.cli import main

# `-m` puts the working folder first, where a user's `models.py` would hide this project's.
if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parent.parent:
    del sys.path[0]
main()
