"""What this machine has for a model: cores, memory and llama.cpp."""

import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from fovtui.errors import FovtuiError

_MOST_THREADS = 16
_LEAST_LEFT, _SHARE_LEFT = 2 * 10**9, 0.2  # of main memory, for everything else that runs


def usable_memory() -> int:
    """Bytes. It follows from the total, not from what is free now, so that a run and its resume get the same."""
    total = int(psutil.virtual_memory().total)
    return total - max(_LEAST_LEFT, int(_SHARE_LEFT * total))


def default_threads() -> int:
    """The fast physical cores that this process may use: llama.cpp's threads all wait for the slowest of them."""
    if sys.platform == "linux":
        cores = linux_cores(set(psutil.Process().cpu_affinity()))
    elif sys.platform == "darwin":
        query = ["/usr/sbin/sysctl", "-n", "hw.perflevel0.physicalcpu"]
        cores = int(subprocess.run(query, capture_output=True, check=False).stdout or 0)
    else:
        cores = min(psutil.cpu_count(logical=False) or 1, len(psutil.Process().cpu_affinity()))
    return min(cores or psutil.cpu_count(logical=False) or 1, _MOST_THREADS)


def linux_cores(allowed: set[int], devices: Path = Path("/sys/devices")) -> int:
    """The physical cores among these processors, without Intel's efficiency cores unless there are no others."""
    fast = allowed - _processors(devices / "cpu_atom/cpus") or allowed
    siblings = (_processors(devices / f"system/cpu/cpu{cpu}/topology/thread_siblings_list") | {cpu} for cpu in fast)
    return len(set(map(min, siblings)))


def _processors(listing: Path) -> set[int]:
    """From a list such as `0-3,8`. Empty if the kernel has no such file."""
    with suppress(OSError):
        spans = (span.split("-") for span in listing.read_text().replace(",", " ").split())
        return {cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)}
    return set()


def has_llama_cpp() -> bool:
    """It may be left out of an installation, since it has to be compiled."""
    return find_spec("llama_cpp") is not None


def require_llama_cpp() -> None:
    if not has_llama_cpp():
        raise FovtuiError(
            "A local model needs llama.cpp, which this installation left out. Add it with `uv sync`, which compiles"
            " for some minutes. The baselines, such as ideal, and models behind a server work without it."
        )
