"""A table in a database as a source."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Final

from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.progress import Progress
from frametree.counting.source import CountSource
from frametree.counting.tallies import Tally, TallyRequest
from frametree.counting.warehouse.engines import engine_for
from frametree.counting.warehouse.phrases import select
from frametree.counting.warehouse.previewing import preview
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.restating import case_writer
from frametree.counting.warehouse.survey import survey_table
from frametree.counting.warehouse.table import SqlTable
from frametree.counting.warehouse.tally import TallyQuery
from frametree.errors import ColumnError
from frametree.sql.reading.schema import Schema, describe
from frametree.sql.writing.names import identifier, name_key
from frametree.tree.model import Tree
from frametree.tree.outputs import Output

_GLANCE: Final = 1_000  # Rows, from whose values SQLite's types are read.


class SqlSource:
    def __init__(self, table: SqlTable, glancing: bool = False) -> None:
        """When `glancing`, not even the columns' types may cost a scan."""
        self._glancing = glancing
        self._dialect = table.connection.dialect
        self.table = table

    @cached_property
    def _schema(self) -> Schema:
        source = self.table.as_sql()
        if self._glancing and engine_for(self._dialect).types_need_a_scan:
            source = f"(SELECT * FROM {source} LIMIT {_GLANCE}) AS src"
        schema = describe(self.table.connection, source)
        if self.table.columns is None:
            return schema
        return replace(schema, names=tuple(dict.fromkeys(map(schema.resolve, self.table.columns))))

    @property
    def names(self) -> Sequence[str]:
        return self._schema.names

    def _relation(self, plan: Plan) -> Relation:
        engine = engine_for(self._dialect)
        return Relation.of(self.table.as_sql("src"), self._schema, plan, engine)

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return self.table.connection.fetch(sql)

    def prepare(self, plan: Plan) -> CountSource:
        progress = Progress()

        def scan(sql: str, purpose: str) -> list[tuple[Any, ...]]:
            with progress.scan(purpose):
                return self._fetch(sql)

        return survey_table(self._relation(plan), plan, scan)

    def close(self) -> None:
        """Nothing is stored in the database."""

    def tally(self, request: TallyRequest) -> Tally:
        query = TallyQuery(self.table.as_sql("src"), self._schema, request)
        with Progress().scan("measuring"):
            return query.read(self._fetch(query.sql()))

    def preview(self, plan: Plan) -> Preview:
        return preview(self._relation(plan), plan)

    def scored(self, tree: Tree, outputs: Sequence[Output]) -> Any:
        own = [f"src.{identifier(name, self._dialect)}" for name in self.names]
        query = select(
            [*own, *self._output_columns(tree, outputs, "src")], self.table.as_sql("src")
        )
        return SqlTable(self.table.connection, query=query)

    def _output_columns(
        self, tree: Tree, outputs: Sequence[Output], alias: str | None = None
    ) -> list[str]:
        dialect = self._dialect
        taken = {name_key(name, dialect): name for name in self.names}
        for out in outputs:
            if (other := taken.setdefault(name_key(out.name, dialect), out.name)) != out.name:
                raise ColumnError(
                    f"Scoring adds {out.name!r}, which {dialect.name} cannot tell from {other!r}. "
                    "Rename that column or class, or pass prefix='tree_'."
                )
        writer = case_writer(tree, self._schema, alias)
        return [f"{writer.write(out, 1)} AS {identifier(out.name, dialect)}" for out in outputs]
