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
from fairspark.engine.local import LocalBlocks
from fairspark.engine.spark.chunks import dump
from fairspark.engine.spark.lazy import LazyBlocks
from fairspark.engine.spark.stages import ancestry, plan
from fairspark.graph.partitioning import partition_edges, partition_nodes, partition_rows
from fairspark.settings.parsing import parse


class StagedBlocks(LazyBlocks):
    """Runs the stages that Spark would, pickled as for Spark, with dictionaries for DataFrames."""

    stages = jobs = 0

    def compute(self, wanted):
        values = {value.name: value for value in ancestry(wanted)}
        mail = [defaultdict(dict) for _ in range(self.count)]
        self.jobs += 1
        for stage in plan(wanted, self.count):
            self.stages += 1
            stage = pickle.loads(cloudpickle.dumps(stage))
            sent = [defaultdict(dict) for _ in mail]
            for block, own in enumerate(mail):
                for name in stage.loads:
                    own[name] = dict(values[name].home[block][name])
                for name in stage.scans:
                    own[name] = dict(enumerate(map(dump, values[name].home[block])))
                for receiver, name, sender, data in stage.run(block, dict(own)):
                    sent[receiver][name][sender] = data
            mail = sent
        return mail

    def fetch(self, stored):
        return [[pickle.loads(own[value.name][0]) for own in value.home] for value in stored]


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
    job = getattr(jobs, job.upper())
    side = {name: table for name, table in keywords.items() if isinstance(table, pd.DataFrame)}
    if "weight" in edges:
        keywords["weight_column"] = "weight"
    settings = parse(job.settings, keywords | dict.fromkeys(side, "given"))
    runner = StagedBlocks(blocks) if staged else LocalBlocks(blocks)

    def scan(frame, deal):
        table = pa.Table.from_pandas(frame, preserve_index=False)
        parts = (
            [
                table.take(list(range(p, len(table), partitions)))
                for p in range(min(partitions, len(table)))
            ]
            if partitions > 1
            else [table]
        )
        dealt = [deal(part, blocks) for part in parts if len(part)]
        pieces = [[by_block[block] for by_block in dealt] for block in range(blocks)]
        return runner.note("scan", home=pieces) if staged else Distributed(runner, pieces)

    inputs = {"edges": scan(edges, partial(partition_edges, settings.undirected))}
    if nodes is not None:
        labels = [name for name in settings.group_column if nodes[name].dtype.kind not in "iuf"]
        nodes = nodes[["id", *settings.node_columns]].astype(dict.fromkeys(labels, "string"))
        inputs["nodes"] = scan(nodes, partition_nodes)
    inputs |= {name: scan(table, partition_rows) for name, table in side.items()}
    outcome = program(job.analysis, settings, job.side_tables, inputs)
    tables = {
        name: pa.concat_tables(gather(table)[0]) if isinstance(table, Distributed) else table
        for name, table in outcome.tables.items()
    }
    return Run(
        plain(outcome.summary.given()),
        {name: t.to_pandas(maps_as_pydicts="strict") for name, t in tables.items()},
    )
