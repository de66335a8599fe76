"""Compile functions with numba, and keep the machine code between runs."""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching
from numba.core.runtime import rtsys
from numba.extending import intrinsic
from numpy.typing import NDArray

from fitline.execution import work

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.uint8]
Halt = int  # the address of the current work's stop flag
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

KERNELS: list[Any] = []
_BYTE = ir.IntType(8)


def _cache_folder() -> Path:
    # numba misses edits to a callee in another file, so the folder is named for all of them.
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(os.environ.get("FITLINE_CACHE_DIR") or Path(home, "fitline"), digest[:16])


CACHE = _cache_folder()


def release() -> str:
    """A name for the code, to tell whether two machines run the same."""
    return CACHE.name


class _Locator(caching.UserWideCacheLocator):
    """Unlike numba's own locators, this one also accepts a read-only folder."""

    @classmethod
    def from_function(cls, py_func: Any, py_file: str) -> "_Locator":
        return cls(py_func, py_file)

    def get_cache_path(self) -> str:
        return str(CACHE)


class _Store(caching.CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(caching.FunctionCache):
    _impl_class = _Store
    announced = False

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import its whole compiler, which loading machine code does not need.
        rtsys.initialize(target_context)
        found = None
        with contextlib.suppress(OSError):
            found = self._load_overload(sig, target_context)
        if found is None and not _Cache.announced:
            _Cache.announced = True
            logging.getLogger("fitline").warning(
                "First run: compiling for this CPU, about half a minute. Kept in %s", CACHE.parent
            )
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # read-only: compile again at the next start
            super().save_overload(sig, data)


def kernel(function: F) -> F:
    """A function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    compiled._cache = _Cache(function)
    KERNELS.append(compiled)
    return cast(F, compiled)


def inner(function: F) -> F:
    """A function that only compiled code calls. It cannot allocate, so its slices cost nothing."""
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", forceinline=False, **options)(function))


@intrinsic
def stopped(_: Any, halt: Any) -> Any:
    """Whether the work has been stopped. The load is atomic, so no loop can keep an old value."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flag = builder.load_atomic(builder.inttoptr(args[0], _BYTE.as_pointer()), "monotonic", 1)
        return builder.icmp_unsigned("!=", flag, _BYTE(0))

    return numba.types.boolean(numba.types.int64), emit


def watched(function: Callable[..., R], *arguments: Any) -> R:
    """Call a kernel that takes a `Halt` last, and raise if it gave up because of that."""
    job = work.current.get()
    result = function(*arguments, job.halt)
    job.check()
    return result
