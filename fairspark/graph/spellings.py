"""Find ids that look like damaged copies of others, as 17.0 does of 17."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from fairspark.engine.array import Distributed, exchange, map_blocks
from fairspark.graph.ids import split_by_owner

Repair = Callable[[pa.Array], pa.Array]


def same_text(ids: pa.Array) -> pa.Array:
    """Without what no one means to set ids apart: `.0`, outer spaces, and how é is encoded."""
    ids = pc.replace_substring_regex(pc.utf8_trim_whitespace(ids), r"^(-?\d+)[.,]0+$", r"\1")
    return pc.utf8_normalize(ids, "NFD")


def similar_text(ids: pa.Array) -> pa.Array:
    """Also without case, accents and leading zeros."""
    ids = pc.utf8_normalize(same_text(ids), "NFKD")
    return pc.utf8_lower(pc.replace_substring_regex(ids, r"\p{Mn}|^0+(\d)", r"\1"))


def look_alikes(
    strays: Distributed[pa.Array], known: Distributed[pa.Array], repair: Repair
) -> Distributed[tuple[int, list[str]]]:
    """For each block: how many strays equal another, known id once repaired, and one such pair."""
    count = known.blocks.count
    sent = (exchange(map_blocks(_by_repaired, ids, repair, count)) for ids in (strays, known))
    return map_blocks(_matches, *sent)


def _by_repaired(ids: pa.Array, repair: Repair, blocks: int) -> list[pa.Table]:
    repaired = repair(ids)
    rows = pa.table({"id": ids, "repaired": repaired})
    return [rows.take(own) for own in split_by_owner(repaired, blocks)]


def _matches(stray_parts: list[pa.Table], known_parts: list[pa.Table]) -> tuple[int, list[str]]:
    strays, known = pa.concat_tables(stray_parts), pa.concat_tables(known_parts)
    twins = known["id"].take(pc.index_in(strays["repaired"], known["repaired"].combine_chunks()))
    pairs = pa.table({"id": strays["id"], "twin": twins}).filter(pc.not_equal(strays["id"], twins))
    return len(pairs), [id for pair in pairs[:1].to_pylist() for id in pair.values()]
