"""Numerics on float arrays. Nothing here knows of HTTP, options or data frames."""

import os
import platform

# Machine code is tied to a CPU model, so an image names one that any server can run.
# numba reads these when it is first imported.
if os.environ.get("FITLINE_PORTABLE_KERNELS"):
    os.environ.setdefault(
        "NUMBA_CPU_NAME", "x86-64-v3" if platform.machine() == "x86_64" else "generic"
    )
    os.environ.setdefault("NUMBA_CPU_FEATURES", "")
