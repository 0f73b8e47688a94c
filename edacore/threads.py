"""Linear algebra rounds differently with another number of threads, so every backend uses one."""

import contextlib
import functools
import sys
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """threadpoolctl's own `limit` takes longer than a small request to an `Optimizer`."""
    libraries = _libraries("scipy.linalg" in sys.modules)
    wide = [(library, count) for library in libraries if (count := library.num_threads) != 1]
    for library, _ in wide:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in wide:
            library.set_num_threads(count)


@functools.cache
def _libraries(with_scipy: bool) -> list[Any]:
    """Finding them takes milliseconds. SciPy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
