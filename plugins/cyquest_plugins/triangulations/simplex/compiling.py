"""How this package's functions are compiled."""

import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numba import njit

_compile = partial(njit, nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})
# What Python never calls compiles sooner without the wrappers for that.
_private = partial(_compile, no_cpython_wrapper=True, no_cfunc_wrapper=True)

allocating = _private(_nrt=True)
# Reference counts would cost more than a small solve. A kernel without them cannot allocate.
kernel = _private(_nrt=False)
small = _private(_nrt=False, forceinline=True)
# Each level of calls makes LLVM compile everything below it again, and this adds no level.
part_of_caller = njit(inline="always")


def entry_point(function: Callable[..., Any], allocates: bool = False) -> Any:
    """Compile a kernel that Python calls, and cache it with all that it calls in its folder.

    numba notices edits to the kernel's own file only, so the folder's checksum goes into its name.
    """
    files = sorted(Path(function.__code__.co_filename).parent.glob("*.py"))
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, files))):x}"
    return _compile(cache=True, _nrt=allocates)(function)
