"""Users' ids, which are 64-bit integers or strings. They are never replaced by hashes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Distributed, exchange, map_blocks
from fairspark.engine.lookup import cuts_between, fetch, group_by_owner, inverse, joined
from fairspark.graph.numbering import GOLDEN_RATIO, number_in_order


def owners(ids: pa.Array, blocks: int) -> np.ndarray:
    """Each id's block. It depends on the id alone, so a recomputed task agrees with the first."""
    if blocks == 1:
        return np.zeros(len(ids), np.uint16)
    # A null among integers would make NumPy turn them all into floats, which hash differently.
    if pa.types.is_integer(ids.type):
        hashes = _scrambled(ids.fill_null(0).to_numpy().astype(np.uint64))
    else:
        from pandas.util import hash_array  # slow to import, and one block does without

        hashes = hash_array(ids.fill_null("").to_numpy(zero_copy_only=False), categorize=False)
    return (hashes.astype(np.uint32) % np.uint32(blocks)).astype(np.uint16)


def _scrambled(values: np.ndarray) -> np.ndarray:
    """So that ids which count in steps still fall evenly on the blocks."""
    values ^= values >> np.uint64(31)
    values *= np.uint64(GOLDEN_RATIO)
    return values >> np.uint64(32)


def split_by_owner(ids: pa.Array, blocks: int) -> list[np.ndarray]:
    """For each block, where its ids stand."""
    return np.split(*group_by_owner(owners(ids, blocks), blocks))


def encode_in_order(parts: list[pa.Array], likely: int = 0) -> tuple[pa.Array, list[np.ndarray]]:
    """The distinct ids, sorted, and each part as places among them.

    The first `likely` parts probably hold all the ids.
    """
    if pa.types.is_integer(kind := parts[0].type):
        integers = [part.to_numpy().astype(np.int64, copy=False) for part in parts]
        distinct, places = number_in_order(integers, likely)
        return pa.array(distinct, kind), places
    encoded = pc.dictionary_encode(pa.chunked_array(parts))
    if not len(encoded):
        return parts[0], [np.zeros(0, np.int32) for _ in parts]
    ids = encoded.chunks[-1].dictionary
    order = pc.sort_indices(sort_keys(ids)).to_numpy().astype(np.int64)
    codes = joined([chunk.indices.to_numpy() for chunk in encoded.chunks])
    places = np.split(inverse(order).astype(np.int32).take(codes), cuts_between(parts))
    return ids.take(order), places


def sort_keys(ids: pa.Array) -> pa.Array:
    """Digits sort as numbers, so that ties fall the same way in a text file as in Parquet."""
    if pa.types.is_integer(ids.type) or not pc.any(digits := pc.ascii_is_decimal(ids)).as_py():
        return ids
    nothing = pa.scalar("", ids.type)
    padded = pc.binary_join_element_wise(pc.utf8_lpad(ids, 20, "0"), ids, nothing)
    return pc.if_else(
        digits, pc.binary_join_element_wise(pa.scalar("\0", ids.type), padded, nothing), ids
    )


def places_in(known: pa.Array, ids: pa.Array) -> np.ndarray:
    """Where each id stands among the known ones, or -1."""
    return pc.index_in(ids, value_set=known).fill_null(-1).to_numpy().astype(np.int64)


def keys_for(known: Distributed[pa.Array], ids: Distributed[pa.Array]) -> Distributed[np.ndarray]:
    """The engine's key of each id, whichever block owns it. It is negative for an unknown id."""
    blocks = known.blocks
    parts = map_blocks(split_by_owner, ids, blocks.count)
    asked = exchange(map_blocks(lambda wanted, by: [wanted.take(part) for part in by], ids, parts))
    answers = exchange(map_blocks(_answers, known, asked, blocks.numbers()))
    return map_blocks(lambda found, by: joined(found)[inverse(joined(by))], answers, parts)


def ids_for(known: Distributed[pa.Array], keys: Distributed[np.ndarray]) -> Distributed[pa.Array]:
    found = fetch(keys, map_blocks(lambda ids: ids.to_numpy(zero_copy_only=False), known))
    return map_blocks(lambda values, ids: pa.array(values, ids.type), found, known)


def _answers(known: pa.Array, asked: list[pa.Array], block: int) -> list[np.ndarray]:
    keys = places_in(known, pa.concat_arrays(asked)) * len(asked) + block
    return np.split(keys, cuts_between(asked))
