"""What this process may use."""

import os
import sys


def cores() -> int:
    """Return the number of CPU cores, which a cluster may have set below the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
