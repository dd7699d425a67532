"""A finished run: a folder of Parquet tables and its summary."""

from __future__ import annotations

from collections.abc import Callable
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fairspark.api.engines import session_for
from fairspark.api.keywords import in_keywords, naming_keywords
from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.files.globs import literal
from fairspark.io.files.parquet import decode
from fairspark.io.publishing.publication import publication, read_summary
from fairspark.io.publishing.summary import WRITTEN, table_names
from fairspark.report.finding import finding
from fairspark.report.page import summary_html

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession


class _Table:
    """An attribute that gives the result's table of the same name."""

    def __init__(self, description: str) -> None:
        self.__doc__ = f"{description} A Spark DataFrame."

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, result: Result | None, owner: type) -> DataFrame:
        return result.table(self._name) if result else self  # type: ignore[return-value]


class Result:
    """A run's `summary`, and the tables in its `folder`.

    `to_pandas(name)` and `to_arrow(name)` read a table into memory, and need no Java. As an
    attribute, such as `result.nodes`, a table is a Spark DataFrame, and asking starts Spark.

    `print(result)` shows the finding in a few lines.

    A run without `output` has a temporary folder, which goes at `close` or when Python exits.
    """

    nodes = _Table("Each node's group and scores.")
    groups = _Table("Each group's size, share and ratio.")
    recommendations = _Table("The edges to add, remove or rewire.")
    edge_effects = _Table("The existing edges that help and harm the group most.")
    weights = _Table("The edges' new probabilities, from `action='reweight'`.")
    fair_list = _Table("The top of the ranking, fair at every position.")
    comparison = _Table("The fair methods side by side.")
    personalized = _Table("Each seed's top nodes.")
    transition = _Table("The edge probabilities of a locally fair walk.")
    residuals = _Table("What each node of that walk hands to the group that it lacks.")
    rejected = _Table("The rows that were dropped, and why.")
    edges = _Table("The edges of a generated graph.")
    study = _Table("A row for each graph of a study.")

    def __init__(
        self,
        spark: SparkSession | None,
        folder: str,
        summary: dict[str, Any],
        discard: Callable[[], object] = lambda: None,
    ) -> None:
        self._spark, self._files, self._discard = spark, files_at(spark, folder), discard
        self.summary = summary
        self.folder = self._files.qualified(folder)

    @property
    def table_names(self) -> list[str]:
        """The tables that this run wrote."""
        return table_names(self.summary)

    def table(self, name: str) -> DataFrame:
        """A table as a Spark DataFrame. This starts Spark if it is not running."""
        self._check_table(name)
        spark = session_for(self._spark, engine="spark")
        assert spark
        return spark.read.parquet(literal(f"{self.folder}/{name}"))

    def to_arrow(self, name: str) -> pa.Table:
        """A whole table, read into this process."""
        self._check_table(name)
        paths = (path for path in self.summary[WRITTEN] if path.startswith(f"{name}/part-"))
        parts = (self._files.read_bytes(f"{self.folder}/{path}") for path in paths)
        return pa.concat_tables(map(decode, parts))

    def to_pandas(self, name: str) -> pd.DataFrame:
        """A whole table, read into this process. A map, such as `mass_to`, becomes a dict."""
        # As floats, which pandas makes of integers with nulls, large ids would be rounded.
        return self.to_arrow(name).to_pandas(integer_object_nulls=True, maps_as_pydicts="strict")

    def graphframe(self, graph: Any) -> Any:
        """The GraphFrame with this result's node columns added to its vertices."""
        from graphframes import GraphFrame

        settings, vertices = self.summary["settings"], graph.vertices
        scores = self.nodes.drop("group").withColumnRenamed("id", settings["id_column"])
        kept = vertices.drop(*set(scores.columns) - {settings["id_column"]})
        return GraphFrame(kept.join(scores, settings["id_column"], "left"), graph.edges)

    @naming_keywords()
    def write(self, path: str | PathLike[str], overwrite: bool = False) -> Result:
        """Publish a copy in another folder."""
        folder, tables = fspath(path), self.table_names
        others = [name for name in self.summary[WRITTEN] if "/" not in name]
        spark = session_for(self._spark, [folder])
        # Spark's tables may be too large for this process, and a cluster cannot see our disk.
        read = self.table if self._spark else self.to_arrow
        with publication(spark, folder, overwrite, [literal(self.folder)], tables + others) as run:
            run.write_tables({name: read(name) for name in tables})
            for name in others:
                run.write_file(name, self._files.read_bytes(f"{self.folder}/{name}").decode())
            return Result(spark, folder, run.commit(self.summary))

    def close(self) -> None:
        """Delete the folder, if it is a temporary one."""
        self._discard()

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        return in_keywords(finding(self.summary))

    def __repr__(self) -> str:
        return f"<Result of {self.summary['job']} in {self.folder}>"

    def _repr_html_(self) -> str:
        return summary_html(self.summary)

    def _check_table(self, name: str) -> None:
        if name not in self.table_names:
            names = ", ".join(self.table_names) or "none"
            raise InputError(f"This result has no table '{name}'. It has: {names}.")
        if not self._files.exists(self.folder):
            raise InputError(
                f"This result's folder {self.folder} is gone. Without `output` it is deleted at "
                "`close`, or at the end of a `with` block: read the tables before that."
            )


@naming_keywords()
def load(path: str | PathLike[str], spark: SparkSession | None = None) -> Result:
    """Open a stored result, after finishing its publication if that was cut off."""
    folder = fspath(path)
    spark = session_for(spark, [folder])
    return Result(spark, folder, read_summary(spark, folder))
