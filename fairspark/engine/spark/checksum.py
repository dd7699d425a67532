"""A checksum of an input, to tell whether a second reading of it gives the same rows."""

import numpy as np
import pyarrow as pa

MODULUS = 2**64


def checksum(rows: pa.Table) -> int:
    """That of several tables adds up to that of their rows together, in whatever order."""
    arrays = (chunk.drop_null() for column in rows.columns for chunk in column.chunks)
    return (len(rows) + sum(int(_words(array).sum(dtype=np.uint64)) for array in arrays)) % MODULUS


def _words(array: pa.Array) -> np.ndarray:
    """The memory of its values as unsigned integers; nothing, for a type that no job reads."""
    kind, rows = array.type, slice(array.offset, array.offset + len(array))
    if len(array) and pa.types.is_boolean(kind):
        return array.to_numpy(zero_copy_only=False)
    if len(array) and pa.types.is_primitive(kind):
        return np.frombuffer(array.buffers()[1], f"u{kind.byte_width}", rows.stop)[rows]
    if len(array) and kind in (pa.string(), pa.binary()):
        _, offsets, text = array.buffers()
        start, stop = np.frombuffer(offsets, np.int32, rows.stop + 1)[[rows.start, rows.stop]]
        return np.frombuffer(text or b"", np.uint8)[start:stop]
    return np.zeros(0, np.uint8)
