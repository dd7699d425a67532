"""Summaries of real runs, made without a JVM."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from fairspark.results.conversion import to_plain
from fairspark.settings.parsing import parse
from fairspark.settings.synthetic import StudySettings
from fairspark.synthetic import sweep
from tests.harness import run

AWKWARD = {
    "$5 to $10k": 150,
    "<script>alert(1)</script>": 120,
    "日本語を話す人": 100,
    "العربية": 80,
    "Prefer not to say, or was never asked the question at all": 60,
    "R&D {{ 7*7 }}": 40,
}
FIRST_ID = 987_650_000


def graph(sizes, seed=0, columns=("group",)):
    """Groups of these sizes, or with tuples for keys, cells. Earlier ones get fewer links."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    labels = [key if isinstance(key, tuple) else (key,) for key in sizes]
    nodes = pd.DataFrame([labels[code] for code in codes], columns=list(columns))
    nodes["id"] = FIRST_ID + nodes.index
    appeal = rng.lognormal(0, 1, len(codes)) * (1 + codes)
    src = rng.integers(0, len(codes), 16 * len(codes))
    dst = rng.choice(len(codes), len(src), p=appeal / appeal.sum())
    kept = (codes[src] == codes[dst]) | (rng.random(len(src)) < 0.3)
    return pd.DataFrame({"src": FIRST_ID + src[kept], "dst": FIRST_ID + dst[kept]}), nodes


def summary_of(job, edges, nodes=None, **settings):
    facts = run(job, edges, nodes, **settings).summary
    stored = {k: "given" if isinstance(v, pd.DataFrame) else v for k, v in settings.items()}
    return {"format_version": 1, "job": job, "verdict": "none", "settings": stored} | facts


def audit_of(sizes, columns=("group",), **settings):
    first = next(iter(sizes))
    usual = {
        "protected": first[0] if isinstance(first, tuple) else first,
        "group_column": list(columns),
        "intersect": len(columns) > 1,
        "top_k": 20,
    }
    return summary_of("audit", *graph(sizes, columns=columns), **usual | settings)


def study_of(**keywords):
    settings = parse(StudySettings, keywords)
    points = to_plain(sweep.summarised(sweep.trials(settings), settings.repeats))
    return {"job": "study", "verdict": "none", "settings": asdict(settings), "study": points}


def with_every_section(summary):
    """With made-up figures for the sections that a plain audit does not have."""
    before, phi = summary["pagerank_share"], summary["phi"]
    curve = [{"edges": e, "share": before + e * 1e-4, "mean_acceptance": 0.4} for e in (5, 10, 20)]
    method = {"phi": phi, "total_variation": 0.2, "wasserstein": 0.0, "mean_absolute_gap": 0.01}
    method |= {"top_overlap": {10: 0.7, 100: 0.8}, "top_share": {10: 0.3, 100: 0.4}}
    ratios = [0.95, 0.9, None, 0.84, 0.7, summary["ratio"]]
    return summary | {
        "verdict": "fail",
        "gate": {"fail_below": 0.8, "warn_below": 0.9, "reasons": ["The ratio is below 0.8."]},
        "graph_name": "<b>follows</b>",
        "run_date": "2026-06-01",
        "history": [
            {"run_date": f"2026-0{month}-01", "ratio": ratio, "phi": ratio and phi}
            | {"pagerank_share": ratio and ratio * phi, "verdict": "pass" if month < 5 else "fail"}
            for month, ratio in enumerate(ratios, 1)
        ],
        "comparison": [
            {"method": "lfpr-n", "utility_loss": 2e-3, "loss_over_bound": 31.3, **method},
            {"method": "projection", "utility_loss": 9e-5, "loss_over_bound": 1.0, **method},
            {"method": "fspr", "phi": phi, "refused": "No jump vector reaches the target."},
        ],
        "recommendations": summary["recommendations"]
        | {"baselines": {"jaccard": curve}, "acceptance_model": {"auc": 0.83}}
        | {"expected_share": before + 0.01},
    }
