"""Runs test suites that were written for other OpenCL implementations."""
