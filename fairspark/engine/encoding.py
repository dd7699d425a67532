"""Values as bytes, for messages, the executors' cache and checkpoints.

An encoded value is a JSON outline followed by the raw memory of its arrays, which are read back
without a copy. Unlike a pickle it cannot run code: it holds only data, and the only classes that it
can name are this package's own records and errors.
"""

import json
from collections import Counter
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from datetime import date
from importlib import import_module
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from scipy import sparse

from fairspark.errors import FairsparkError

Buffer = Any  # bytes, or anything else that exposes its memory

_ALIGNMENT = 16
_HEADER_SIZE = 8  # bytes, which give the length of the outline


def encode(value: Any) -> list[Buffer]:
    """Buffers that `decode` reads once they are joined."""
    body: list[Buffer] = []
    size = 0

    def place(buffer: Buffer) -> list[int]:
        nonlocal size
        start, length = size, len(buffer)
        body.extend([buffer, bytes(-length % _ALIGNMENT)])
        size += length + len(body[-1])
        return [start, start + length]

    outline = json.dumps(_outline(value, place)).encode()
    outline += b" " * (-(_HEADER_SIZE + len(outline)) % _ALIGNMENT)
    return [len(outline).to_bytes(_HEADER_SIZE, "little") + outline, *body]


def decode(data: Buffer) -> Any:
    """The value, whose arrays are read-only views of the data."""
    view = memoryview(data).toreadonly()
    start = _HEADER_SIZE + int.from_bytes(view[:_HEADER_SIZE], "little")
    body = view[start:]

    def built(node: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, *parts = node
        return body[slice(*parts)] if kind == "bytes" else _BUILDERS[kind](*map(built, parts))

    return built(json.loads(bytes(view[_HEADER_SIZE:start])))


def _outline(value: Any, place: Callable[[Buffer], list[int]]) -> Any:
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, bytes | memoryview | pa.Buffer):
        return ["bytes", *place(value)]
    kind, *parts = _taken_apart(value)
    return [kind, *(_outline(part, place) for part in parts)]


def _taken_apart(value: Any) -> list[Any]:
    """The name of the value's builder, and then the builder's arguments."""
    match value:
        case np.ndarray() if value.dtype == object:
            return ["objects", pa.array(value.ravel()), value.shape]
        case np.ndarray():
            order: Any = "F" if np.isfortran(value) else "C"
            memory = np.ascontiguousarray(value.ravel(order)).view(np.uint8).data
            return ["array", memory, dtype_to_descr(value.dtype), value.shape, order]
        case np.generic():
            return ["scalar", np.asarray(value)]
        case pa.Table():
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), value.schema) as stream:
                stream.write_table(value)
            return ["table", sink.getvalue()]
        case pa.Array() | pa.ChunkedArray():
            return [
                "column" if isinstance(value, pa.ChunkedArray) else "arrow",
                pa.table([value], [""]),
            ]
        case pa.Schema():
            return ["schema", value.empty_table()]
        case pa.DataType():
            return ["type", pa.nulls(0, value)]
        case sparse.csr_array() | sparse.csc_array():
            return [value.format, (value.data, value.indices, value.indptr), value.shape]
        case slice():
            return ["slice", value.start, value.stop, value.step]
        case date():
            return ["date", value.isoformat()]
        case dict():
            return ["counter" if isinstance(value, Counter) else "dict", *value.items()]
        case list() | tuple() | set() if type(value) in (list, tuple, set):
            return [type(value).__name__, *value]
    kind = type(value)
    if not _is_ours(kind):
        raise TypeError(f"A step returned a {kind.__name__}, which cannot pass between blocks.")
    if is_dataclass(value):
        content: Any = {field.name: getattr(value, field.name) for field in fields(value)}
    else:
        content = tuple(value.args if isinstance(value, FairsparkError) else value)
    return ["record", kind.__module__, kind.__name__, content]


def _is_ours(kind: Any) -> bool:
    if not isinstance(kind, type) or not kind.__module__.startswith("fairspark."):
        return False
    return is_dataclass(kind) or issubclass(kind, tuple | FairsparkError)


def _record(module: str, name: str, content: Any) -> Any:
    is_library = module.startswith("fairspark.") and "__" not in module
    kind: Any = getattr(import_module(module), name, None) if is_library else None
    if not _is_ours(kind):
        raise FairsparkError(f"A scratch file is damaged: it names {module}.{name}.")
    if not is_dataclass(kind):
        return kind(*content)
    record = object.__new__(kind)  # type: ignore[arg-type]
    for field in fields(record):
        object.__setattr__(record, field.name, content[field.name])
    return record


def _array(memory: memoryview, dtype: Any, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(memory, descr_to_dtype(dtype)).reshape(shape, order=order)


def _arrow_array(table: pa.Table) -> pa.Array:
    column = table.column(0)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


_BUILDERS: dict[str, Callable[..., Any]] = {
    "array": _array,
    "objects": lambda array, shape: array.to_numpy(zero_copy_only=False).reshape(shape),
    "scalar": lambda array: array[()],
    "table": lambda memory: pa.ipc.open_stream(pa.py_buffer(memory)).read_all(),
    "column": lambda table: table.column(0),
    "arrow": _arrow_array,
    "schema": lambda table: table.schema,
    "type": lambda array: array.type,
    "csr": sparse.csr_array,
    "csc": sparse.csc_array,
    "slice": slice,
    "date": date.fromisoformat,
    "dict": lambda *items: dict(items),
    "counter": lambda *items: Counter(dict(items)),
    "list": lambda *items: list(items),
    "tuple": lambda *items: items,
    "set": lambda *items: set(items),
    "record": _record,
}
