"""A finished run: a folder of Parquet tables and its summary."""

from collections.abc import Callable
from os import PathLike, fspath
from typing import Any, Self

from pyspark.sql import DataFrame, SparkSession

from fairspark.api.session import session
from fairspark.errors import InputError
from fairspark.io.files import files_at
from fairspark.io.files.globs import literal
from fairspark.io.publishing.publication import publication, read_summary
from fairspark.io.publishing.summary import WRITTEN, table_names
from fairspark.report.page import summary_html


class Result:
    """Its tables are DataFrames that read from its folder.

    A run without `output` has a temporary folder, which goes at `close` or when Python exits.
    """

    def __init__(
        self,
        spark: SparkSession,
        folder: str,
        summary: dict[str, Any],
        discard: Callable[[], object] = lambda: None,
    ) -> None:
        self.summary = summary
        self.folder = files_at(spark, folder).qualified(folder)
        self._spark, self._discard = spark, discard

    @property
    def nodes(self) -> DataFrame:
        return self.table("nodes")

    @property
    def groups(self) -> DataFrame:
        return self.table("groups")

    @property
    def recommendations(self) -> DataFrame:
        return self.table("recommendations")

    def table(self, name: str) -> DataFrame:
        if name not in (names := table_names(self.summary)):
            raise InputError(
                f"This result has no table '{name}'. It has: {', '.join(names) or 'none'}."
            )
        return self._spark.read.parquet(literal(f"{self.folder}/{name}"))

    def graphframe(self, graph: Any) -> Any:
        """The GraphFrame with this result's node columns added to its vertices."""
        from graphframes import GraphFrame

        settings, vertices = self.summary["settings"], graph.vertices
        scores = self.nodes.drop("group").withColumnRenamed("id", settings["id_column"])
        kept = vertices.drop(*set(scores.columns) - {settings["id_column"]})
        return GraphFrame(kept.join(scores, settings["id_column"], "left"), graph.edges)

    def write(self, path: str | PathLike[str], overwrite: bool = False) -> "Result":
        """Publish a copy in another folder."""
        files, tables = files_at(self._spark, self.folder), table_names(self.summary)
        others = [name for name in self.summary[WRITTEN] if "/" not in name]
        with publication(
            self._spark, fspath(path), overwrite, [literal(self.folder)], tables + others
        ) as run:
            run.write_tables({name: self.table(name) for name in tables})
            for name in others:
                run.write_file(name, files.read_bytes(f"{self.folder}/{name}").decode())
            return Result(self._spark, fspath(path), run.commit(self.summary))

    def _repr_html_(self) -> str:
        return summary_html(self.summary)

    def close(self) -> None:
        self._discard()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def load(path: str | PathLike[str], spark: SparkSession | None = None) -> Result:
    """Open a stored result, after finishing its publication if that was cut off."""
    spark = spark or session()
    return Result(spark, fspath(path), read_summary(spark, fspath(path)))
