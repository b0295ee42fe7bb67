"""Trace, diagnose and profile a dataset without disturbing it."""
