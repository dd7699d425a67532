import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fairspark.results.conversion import from_plain, to_plain, to_table
from fairspark.results.declaration import KeepsNulls, metric
from scripts.metrics_page import PAGE, page


@dataclass(frozen=True, kw_only=True)
class Inner(KeepsNulls):
    low: float | None = metric("")


@dataclass(frozen=True, kw_only=True)
class Row:
    top_label: str = metric("")
    share: float | None = metric("")
    by_size: dict[int, float | None] | None = metric("")
    inner: list[Inner] | None = metric("")
    unused: int | None = metric("")


def test_plain_values_are_those_of_json_and_lead_back():
    row = Row(share=np.float32(0.5), by_size={10: np.nan, 100: 1.0}, inner=[Inner(low=2.0)])
    plain = {"share": 0.5, "by_size": {"10": None, "100": 1}, "inner": [{"low": 2}]}
    assert json.loads(json.dumps(to_plain(row), allow_nan=False)) == to_plain(row) == plain
    typed = Row(share=0.5, by_size={10: None, 100: 1.0}, inner=[Inner(low=2.0)])
    assert from_plain(Row, plain | {"unknown": 1}) == typed


def test_a_column_has_its_declared_type_whatever_its_name_and_values():
    rows = [Row(top_label="a", share=1, by_size={10: np.nan}), Row(inner=[Inner(low=np.nan)])]
    table = to_table(rows)
    assert table.schema == pa.schema(
        {
            "top_label": pa.string(),
            "share": pa.float64(),
            "by_size": pa.map_(pa.int64(), pa.float64()),
            "inner": pa.list_(pa.struct({"low": pa.float64()})),
        }
    )
    assert table["by_size"].to_pylist() == [[(10, None)], None]
    assert table["inner"].to_pylist() == [None, [{"low": None}]]


def test_a_section_that_keeps_nulls_stores_every_key():
    assert to_plain(Inner()) == {"low": None}
    assert to_table([Inner()]).schema == pa.schema({"low": pa.float64()})


def test_the_reference_is_current():
    assert PAGE.read_text() == page(), "run scripts/metrics_page.py"
