"""Whole runs in this process, on graphs whose groups have given sizes."""

import numpy as np
import pandas as pd

import fairspark


def graph(sizes, seed=0, columns=("group",), appeal=None):
    """Groups of these sizes, or with tuples for keys, cells. `appeal` weighs them as targets."""
    rng = np.random.default_rng(seed)
    keys = [key for key, size in sizes.items() for _ in range(size)]
    nodes = pd.DataFrame(keys, columns=list(columns))
    nodes["id"] = nodes.index
    weights = np.array([(appeal or {}).get(key, 1.0) for key in keys])
    src = np.repeat(nodes.index, 8)
    dst = rng.choice(len(keys), len(src), p=weights / weights.sum())
    return pd.DataFrame({"src": src, "dst": dst}).drop_duplicates(), nodes


def summary_of(job, tables, **settings):
    if job == "audit":
        settings = {"top_k": 0} | settings
    with getattr(fairspark, job)(*tables, **settings) as result:
        return result.summary


def arguments(tables, folder, **settings):
    """The same for the command, with the tables as files."""
    flags = []
    for name, table in zip(("edges", "nodes"), tables, strict=True):
        table.to_parquet(path := folder / f"{name}.parquet", index=False)
        flags += [f"--{name}", str(path)]
    for name, value in settings.items():
        flags += [f"--{name.replace('_', '-')}", str(value)]
    return flags
