"""Values as bytes, and bytes as rows."""

import json
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, nested_dtypes
from scipy import sparse

from fairspark import FairsparkError, InputError
from fairspark.engine.encoding import decode, encode
from fairspark.engine.lookup import ExchangePlan
from fairspark.engine.spark import chunks


def round_trip(value):
    return decode(b"".join(encode(value)))


@given(arrays(nested_dtypes(max_leaves=3), array_shapes(min_dims=0, min_side=0)), st.booleans())
def test_arrays_keep_their_type_shape_and_bytes(array, transposed):
    array = array.T if transposed else array
    found = round_trip(array)
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    assert found.tobytes() == array.tobytes()


@pytest.mark.parametrize(
    "value",
    [
        {(1, "é"): [None, True, 2**70, float("inf"), slice(1, None)], 3: Counter(a=np.int16(2))},
        pa.table({"id": ["a", None], "n": [1.5, 2]}),
        pa.array(["x", "y", "z"]).dictionary_encode()[1:],
        pa.array([], pa.int64()),
        pa.schema({"m": pa.map_(pa.string(), pa.float64())}),
    ],
)
def test_plain_and_arrow_values(value):
    assert round_trip(value) == value
    assert type(round_trip(value)) is type(value)


def test_records_errors_matrices_and_text():
    plan, error, matrix, text = round_trip(
        (
            ExchangePlan(np.arange(2), [np.arange(3)], 3),
            InputError("why"),
            sparse.csr_array(np.eye(2)),
            np.array(["a", None], object),
        )
    )
    assert (plan.size, list(plan.exports[0]), list(text)) == (3, [0, 1, 2], ["a", None])
    assert (type(error), str(error)) == (InputError, "why")
    assert (matrix.toarray() == np.eye(2)).all()


@pytest.mark.parametrize(
    ("module", "name"),
    [("builtins", "print"), ("fairspark.__main__", "main"), ("fairspark.progress", "Stopwatch")],
)
def test_stored_bytes_can_name_only_our_records(module, name):
    outline = json.dumps(["record", module, name, ["tuple"]]).encode()
    with pytest.raises(FairsparkError, match="damaged"):
        decode(len(outline).to_bytes(8, "little") + outline)


@given(st.lists(st.integers(1, 90_000), min_size=1, max_size=5), st.randoms())
def test_chunks_come_together_in_any_order(sizes, random):
    sent = {sender: random.randbytes(7) * size for sender, size in enumerate(sizes)}
    parcels = [
        chunks.Parcel(3, 4, sender, [data[:3], b"", data[3:-2], data[-2:]])
        for sender, data in sent.items()
    ]
    rows = pa.Table.from_batches(chunks.pack(parcels)).to_batches(3)
    random.shuffle(rows)
    assert chunks.unpack(rows) == {3: {4: sent}}
