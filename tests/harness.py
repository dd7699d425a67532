"""Run a job's analysis on any number of blocks with no JVM."""

import pickle
from collections import defaultdict
from dataclasses import dataclass, is_dataclass
from functools import partial

import pandas as pd
import pyarrow as pa
from pyspark import cloudpickle

from fairspark.analyses.program import program
from fairspark.api import jobs
from fairspark.engine.array import Distributed, gather
from fairspark.engine.encoding import encode
from fairspark.engine.local import LocalBlocks
from fairspark.engine.spark.cache import MemoryCache
from fairspark.engine.spark.checksum import checksum
from fairspark.engine.spark.lazy import LazyBlocks
from fairspark.graph.partitioning import partition_edges, partition_rows
from fairspark.settings.parsing import parse


class StagedBlocks(LazyBlocks):
    """Runs the stages that Spark would, with dictionaries for DataFrames and disks."""

    stages = jobs = shuffled_bytes = 0

    def __init__(self, blocks):
        super().__init__(blocks)
        self.caches, self.scans = defaultdict(MemoryCache), []

    def collect(self, job):
        mail = [defaultdict(dict) for _ in range(self.count)]
        self.jobs += 1
        for stage in job.stages:
            self.stages += 1
            stage = pickle.loads(cloudpickle.dumps(stage))
            sent = [defaultdict(dict) for _ in mail]
            for block, own in enumerate(mail):
                for name in stage.from_checkpoints:
                    own[name] = dict(job.values[name].checkpoint[block][name])
                for name in stage.scans:
                    pieces = job.values[name].source[block]
                    own[name] = {n: b"".join(encode(piece)) for n, piece in enumerate(pieces)}
                cache = self.cache(block) if job.uses_cache else MemoryCache()
                for receiver, name, sender, buffers in stage.run(block, dict(own), cache):
                    sent[receiver][name][sender] = data = b"".join(buffers)
                    self.shuffled_bytes += len(data)
            mail = sent
        return mail

    def write_checkpoint(self, job):
        mail = self.collect(job)
        return mail, mail

    def cache(self, block):
        return self.caches[self.generation, block]


def plain(value):
    """The summary's sections as dictionaries."""
    if is_dataclass(value):
        value = vars(value)
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return list(map(plain, value)) if isinstance(value, list) else value


@dataclass
class Run:
    summary: dict
    tables: dict

    @property
    def nodes(self):
        return self.tables["nodes"].set_index("id").sort_index()

    @property
    def groups(self):
        return self.tables["groups"].set_index("group")

    @property
    def recommendations(self):
        return self.tables["recommendations"]


def run(job, edges, nodes=None, *, blocks=1, partitions=1, staged=False, **keywords):
    """Tables are pandas frames: edges of src, dst and perhaps weight; nodes of id and labels."""
    job = jobs.graph_job(job)
    side = {name: table for name, table in keywords.items() if isinstance(table, pd.DataFrame)}
    if "weight" in edges:
        keywords["weight_column"] = "weight"
    settings = parse(job.settings, keywords | dict.fromkeys(side, "given"))
    runner = (
        staged
        if isinstance(staged, StagedBlocks)
        else StagedBlocks(blocks)
        if staged
        else LocalBlocks(blocks)
    )

    def scan(frame, partition):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        parts = (
            [
                table.take(list(range(p, len(table), partitions)))
                for p in range(min(partitions, len(table)))
            ]
            if partitions > 1
            else [table]
        )
        cut = [partition(part, blocks) for part in parts if len(part)]
        pieces = [[by_block[block] for by_block in cut] for block in range(blocks)]
        if not staged:
            return Distributed(runner, pieces)
        marked = [[(checksum(table), piece) for piece in own] for own in pieces]
        runner.scans.append(marked)
        return runner.pieces_of(runner.note("scan", source=marked))

    inputs = {"edges": scan(edges, partial(partition_edges, settings.undirected))}
    if nodes is not None:
        labels = [name for name in settings.group_column if nodes[name].dtype.kind not in "iuf"]
        nodes = nodes[["id", *settings.node_columns]].astype(dict.fromkeys(labels, "string"))
        inputs["nodes"] = scan(nodes, partition_rows)
    inputs |= {name: scan(table, partition_rows) for name, table in side.items()}
    outcome = program(job.analysis, settings, job.side_tables, inputs)
    tables = {
        name: pa.concat_tables(gather(table)[0]) if isinstance(table, Distributed) else table
        for name, table in outcome.tables.items()
    }
    return Run(
        plain({name: own for name, own in vars(outcome.summary).items() if own is not None}),
        {name: t.to_pandas(maps_as_pydicts="strict") for name, t in tables.items()},
    )
