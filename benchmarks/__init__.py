"""Timings and measured figures. Each module takes paths to real mail; docs/benchmarks.md has the results."""
