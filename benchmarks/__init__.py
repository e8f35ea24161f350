"""Timings and measured figures. Each module takes paths to real mail; docs/benchmarks.md has the results."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))  # the tests' servers and clients serve here too
