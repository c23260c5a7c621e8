"""Limits for a process that loads an opponent's file."""

import sys


def confine(gigabytes: float) -> None:
    """Caps private memory. Address space is left alone, since torch's libraries reserve far more than they use."""
    if sys.platform != "win32":
        import resource

        hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
        limit = int(gigabytes * 2**30) if hard == resource.RLIM_INFINITY else min(int(gigabytes * 2**30), hard)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
