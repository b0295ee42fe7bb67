"""Delimited text: its dialect, its rows, and those rows as a table or as images."""
