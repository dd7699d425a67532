"""The functions that Spark runs on the executors, through mapInArrow."""

import gc
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from zipimport import zipimporter

import pyarrow as pa
from pyspark import TaskContext

from fairspark.engine.encoding import decode, encode
from fairspark.engine.program import Partitioner
from fairspark.engine.spark import chunks
from fairspark.engine.spark.cache import Cache, CacheMiss, DiskCache, MemoryCache, remove_cache
from fairspark.engine.spark.checksum import checksum
from fairspark.engine.spark.chunks import Parcel
from fairspark.engine.spark.stages import HALT, Stage
from fairspark.engine.threads import slices
from fairspark.errors import FairsparkError

Batches = Iterator[pa.RecordBatch]

# Bytes, of which checking and cutting make a few copies. A single block's pieces can be larger,
# since all the input fits its worker, and they then repeat fewer ids.
_SCANNED_AT_ONCE, _SCANNED_FOR_ONE_BLOCK = 32 << 20, 256 << 20


@dataclass(frozen=True)
class Placement:
    """What a task must know to find its block and that block's cache."""

    addresses: list[int]  # the key of each block's rows
    run: str
    generation: int | None  # of the cache, or None to do without
    patience: float  # the seconds that a speculative attempt leaves to the first

    def cache(self, block: int) -> Cache:
        if self.generation is None:
            return MemoryCache()
        return DiskCache(self.run, self.generation, block)


def scan(partition: Partitioner, name: int, addresses: list[int], batches: Batches) -> Batches:
    _settle()
    first_sender = _context().partitionId() << 24
    bundles = _bundled(batches, _SCANNED_AT_ONCE if addresses[1:] else _SCANNED_FOR_ONE_BLOCK)
    try:
        for sender, bundle in enumerate(bundles, first_sender):
            rows = pa.Table.from_batches(bundle).combine_chunks()
            bundle.clear()
            pieces, mark = partition(rows, len(addresses)), checksum(rows)
            parcels = (
                Parcel(address, name, sender, encode((mark, piece)))
                for address, piece in zip(addresses, pieces, strict=True)
            )
            yield from chunks.pack(parcels, chunks.SMALL_CHUNK)
    except FairsparkError as error:
        yield from chunks.pack(Parcel(a, HALT, first_sender, encode(error)) for a in addresses)


def run_stage(stage: Stage, placement: Placement, chunk_size: int, batches: Batches) -> Batches:
    _settle()
    addresses = placement.addresses
    for address, mail in chunks.unpack(batches).items():
        block = addresses.index(address)
        parcels = stage.run(block, mail, placement.cache(block))
        yield from chunks.pack((_addressed(p, placement, block) for p in parcels), chunk_size)


def read_table(
    name: int, placement: Placement, label: str, part: int, parts: int, batches: Batches
) -> Batches:
    """One of `parts` equal parts of each block's rows of a stored table."""
    _settle()
    for address, mail in chunks.unpack(batches).items():
        own = placement.cache(placement.addresses.index(address))
        try:
            table = decode(mail[name][0] if name in mail else own.get(name))[label]
        except CacheMiss:
            _wait_if_speculative(placement)
            raise
        yield from table[slices(len(table), parts)[part]].to_batches(chunks.SCAN_BATCH_ROWS)


def clean_up(run: str, batches: Batches) -> Batches:
    _settle()
    remove_cache(run)
    return filter(lambda _: False, batches)


def _bundled(batches: Batches, limit: int) -> Iterator[list[pa.RecordBatch]]:
    bundle, size = [], 0
    for batch in batches:
        bundle.append(batch)
        if (size := size + batch.get_total_buffer_size()) >= limit:
            yield bundle
            bundle, size = [], 0
    if bundle:
        yield bundle


def _addressed(parcel: Parcel, placement: Placement, block: int) -> Parcel:
    if parcel.name == HALT and parcel.receiver == block:
        _wait_if_speculative(placement)
    return parcel._replace(receiver=placement.addresses[parcel.receiver])


def _wait_if_speculative(placement: Placement) -> None:
    """A second attempt, on an executor without the cache, would give up before the first ends."""
    if _context().attemptNumber():
        time.sleep(placement.patience)


def _context() -> TaskContext:
    context = TaskContext.get()
    assert context
    return context


@cache
def _settle() -> None:
    """Once in each worker: cut two chores that PySpark repeats for every task, at 30 and 150 ms.

    It collects garbage over all loaded modules, and on older Sparks it lists every archive on the
    path anew for each package that was imported from one.
    """
    gc.freeze()
    for finder in list(sys.path_importer_cache.values()):
        if isinstance(finder, zipimporter):
            finder.invalidate_caches = lambda: None  # type: ignore[method-assign]
