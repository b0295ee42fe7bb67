"""The rules of `diagnose`. Each takes a `Probe` and yields findings."""
