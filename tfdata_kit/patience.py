"""The former name of `time_limit`."""

from .time_limit import within

__all__ = ["within"]
