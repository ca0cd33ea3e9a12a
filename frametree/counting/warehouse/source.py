"""A table in a database as a source."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, Final

from frametree.counting.plan import Plan
from frametree.counting.preview import Preview
from frametree.counting.progress import Progress
from frametree.counting.sampling.drawing import SampleRequest
from frametree.counting.source import CountSource, InDatabase
from frametree.counting.tallies import Tally, TallyRequest
from frametree.counting.warehouse.engines import engine_for, types_need_a_scan
from frametree.counting.warehouse.phrases import select
from frametree.counting.warehouse.previewing import preview
from frametree.counting.warehouse.relation import Relation
from frametree.counting.warehouse.restating import case_writer
from frametree.counting.warehouse.sampling import SqlSampler
from frametree.counting.warehouse.survey import survey_table
from frametree.counting.warehouse.table import SqlTable
from frametree.counting.warehouse.tally import TallyQuery
from frametree.errors import ColumnError
from frametree.frames.columns import Kind
from frametree.sql.reading.schema import Schema, describe
from frametree.sql.reading.table_types import confuses_texts
from frametree.sql.writing.names import identifier, name_key, output_names
from frametree.tree.model import Tree
from frametree.tree.outputs import Output

_GLANCE: Final = 1_000  # Rows, from whose values SQLite's types are read.


class SqlSource(InDatabase):
    def __init__(self, table: SqlTable, glancing: bool = False) -> None:
        """When `glancing`, not even the columns' types may cost a scan."""
        self._glancing = glancing
        self._dialect = table.connection.dialect
        self._spellings: dict[str, str] = {}  # The user's, by the table's own.
        self.table = table

    @cached_property
    def _schema(self) -> Schema:
        source = self.table.as_sql()
        if self._glancing and types_need_a_scan(self._dialect):
            source = f"(SELECT * FROM {source} LIMIT {_GLANCE}) AS src"
        schema = describe(self.table.connection, source)
        if self.table.columns is None:
            return schema
        return replace(schema, names=tuple(dict.fromkeys(map(schema.resolve, self.table.columns))))

    @property
    def names(self) -> Sequence[str]:
        return [self._spellings.get(name, name) for name in self._schema.names]

    def adopt_spellings(self, names: Iterable[str]) -> None:
        """Know columns by these names, where the engine takes them for its own.

        A frame's `status` is `STATUS` in Snowflake, and its `Status` is `status` in Trino.
        """
        for name in names:
            with suppress(ColumnError):
                self._spellings.setdefault(self._schema.resolve(name), name)

    def with_collations(self, tree: Tree) -> Tree:
        """The tree, remembering which of its text columns need an exact comparison here."""
        collated = {
            column.name
            for column in tree.used_columns
            if column.kind is Kind.TEXT
            and confuses_texts(
                self.table.connection, self.table.as_sql(), self._schema.resolve(column.name)
            )
        }
        columns = (replace(c, collated=True) if c.name in collated else c for c in tree.columns)
        return replace(tree, columns=tuple(columns))

    def sampler(self, request: SampleRequest) -> SqlSampler:
        return SqlSampler(self.table, self._schema, request)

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
        own = [f"src.{identifier(name, self._dialect)}" for name in self._schema.names]
        query = select(
            [*own, *self._output_columns(tree, outputs, "src")], self.table.as_sql("src")
        )
        return SqlTable(self.table.connection, query=query)

    def _output_columns(
        self, tree: Tree, outputs: Sequence[Output], alias: str | None = None
    ) -> list[str]:
        dialect = self._dialect
        taken = {name_key(name, dialect): name for name in self._schema.names}
        names = output_names([output.name for output in outputs], dialect)
        for name in names:
            if other := taken.get(name_key(name, dialect)):
                raise ColumnError(
                    f"Scoring adds {name!r}, which {dialect.name} cannot tell from {other!r}. "
                    "Rename that column, or pass prefix='tree_'."
                )
        writer = case_writer(tree, self._schema, alias)
        return [
            f"{writer.write(output, 1)} AS {identifier(name, dialect)}"
            for output, name in zip(outputs, names, strict=True)
        ]
