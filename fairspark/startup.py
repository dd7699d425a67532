"""A quicker start for the command. These change the whole process, so only its owner may call them.

A graph of ten million edges takes about a second, and importing could take half as long again.
"""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import LazyLoader, find_spec, module_from_spec
from typing import Any


@contextmanager
def without_collector() -> Iterator[None]:
    """Libraries live until the end, so the collector need not search them, now or at exit."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def put_off_unused_imports() -> None:
    """For the local engine. Each of them can still be imported, by whatever needs it."""
    import numpy as np
    import pyarrow as pa

    # SciPy copies all of NumPy's names, which would load these two: 35 ms.
    for name in ("f2py", "testing"):
        spec: Any = find_spec(f"numpy.{name}")
        sys.modules[spec.name] = vars(np)[name] = module_from_spec(spec)
        LazyLoader(spec.loader).exec_module(sys.modules[spec.name])

    class NoPandas:
        def find_spec(self, name: str, *_: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    # pyarrow imports pandas, in 200 ms, to see if a value is pandas'. It tries only once, and the
    # command never gives it one.
    sys.meta_path.insert(0, finder := NoPandas())
    pa.array([None], from_pandas=True)
    sys.meta_path.remove(finder)
