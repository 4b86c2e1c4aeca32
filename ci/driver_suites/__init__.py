"""Runs piglit's and dEQP's own programs on a Mesa driver, for ci/run-driver-suites."""
