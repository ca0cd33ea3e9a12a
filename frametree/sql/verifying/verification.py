"""Having an engine score rows, and comparing its answers with those of `predict`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral
from typing import Any, Final

import numpy as np
import polars as pl

from frametree.errors import ParameterError, warn
from frametree.frames.columns import Column, Kind
from frametree.frames.tables import as_table
from frametree.sql.dialects import Dialect
from frametree.sql.reading.connections import Connection
from frametree.sql.reading.fetching import as_series, decode, decode_all, fetch_expression
from frametree.sql.reading.table_types import table_columns, type_risks
from frametree.sql.verifying.inline_rows import row_texts, rows_query
from frametree.sql.verifying.probes import Row, probe_rows
from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.names import (
    TableName,
    identifier,
    name_key,
    output_names,
    split_table_name,
    table_name,
)
from frametree.targets.summary import Label
from frametree.tree.model import Tree
from frametree.tree.outputs import Output, all_outputs, choose_output, output_that_gives
from frametree.tree.routing.rows import leaf_indices

MAX_ROWS: Final = 500_000
_SMALLEST_BATCH: Final = 20_000  # Bytes of rows in one query.
_SHOWN_ROWS: Final = 10
_FLOAT: Final = Column("answer", Kind.FLOAT)


@dataclass(frozen=True, eq=False)
class Verification:
    """What a check found. It is true if no row differs.

    Attributes:
        dialect: The dialect that was run.
        rows: How many rows the engine scored.
        differences: The used columns of each row that differs, with `expected_<output>` and
            `sql_<output>`.
        notes: The limits of this check, and risks that these rows did not show.
    """

    dialect: str
    rows: int
    differences: pl.DataFrame
    notes: tuple[str, ...] = ()

    @property
    def mismatches(self) -> int:
        """How many rows differ."""
        return self.differences.height

    def __bool__(self) -> bool:
        return not self.mismatches

    def __repr__(self) -> str:
        lines = [f"{self.dialect}: {self.mismatches:,} of {self.rows:,} rows differ from predict."]
        if self.mismatches:
            lines.append(str(self.differences.head(_SHOWN_ROWS)))
        return "\n".join([*lines, *self.notes])


@dataclass(frozen=True)
class Check:
    """The expressions under test, and the output that each should equal."""

    writer: CaseWriter
    outputs: Sequence[Output]
    own_sql: str | None = None  # The user's text for the one output.

    @classmethod
    def of(
        cls,
        writer: CaseWriter,
        output: str | None = None,
        positive: Label | None = None,
        sql: str | None = None,
    ) -> "Check":
        """Every output, or the one named; `sql` is the user's own text for that one."""
        if output is None and positive is None and sql is None:
            outputs = all_outputs(writer.tree)
        else:
            outputs = [choose_output(writer.tree, output or "prediction", positive)]
        if sql is None:
            return cls(writer, outputs)
        if not isinstance(sql, str) or not sql.strip():
            raise ParameterError(f"sql={sql!r} is not SQL. Pass one expression, as from to_sql.")
        return cls(writer, outputs, sql)

    @property
    def expressions(self) -> list[str]:
        if self.own_sql is not None:
            return [f"({self.own_sql}\n)"]  # It may end in a comment.
        return [self.writer.write(output, depth=1) for output in self.outputs]

    def fresh(self, name: str) -> str:
        """A name for a column of the check, unlike that of any column tested."""
        taken = {own.lower() for pair in self.writer.names.items() for own in pair}
        while name.lower() in taken:
            name = f"_{name}"
        return name


def expected_rules(tree: Tree, frame: pl.DataFrame, height: int) -> list[int]:
    """The rule that `predict` gives each row. A frame with no columns has no height of its own."""
    leaves = leaf_indices(tree, as_table(frame)) if frame.width else np.zeros(height, int)
    return np.array([node.rule for node in tree.nodes])[leaves].tolist()


def without_categories(tree: Tree) -> Tree:
    """It routes rows as before, but does not warn of values that are misspelt on purpose."""
    return replace(tree, columns=tuple(replace(column, levels=()) for column in tree.columns))


def as_frame(rows: Sequence[Row], columns: Sequence[Column]) -> pl.DataFrame:
    return pl.DataFrame(
        [as_series([row[at] for row in rows], column) for at, column in enumerate(columns)]
    )


def verify_probes(check: Check, connection: Connection) -> Verification:
    """Check the rows most likely to go wrong. They travel inside the query."""
    writer, dialect = check.writer, connection.dialect
    columns = writer.tree.used_columns
    body = _select_list(check, columns)
    names = [identifier(check.fresh("probe"), dialect), *writer.references.values()]
    texts = row_texts(probe_rows(writer.tree, dialect), columns, dialect)
    overhead = len(body.encode()) + len(rows_query([], columns, names, dialect).encode()) + 100
    room = dialect.query_bytes - overhead
    fetched = []
    for batch in _batches(texts, max(room, _SMALLEST_BATCH), dialect):
        source = rows_query(batch, columns, names, dialect)
        fetched += connection.fetch(f"SELECT {body} FROM ({source}) AS {check.fresh('probes')}")
    return _compare(check, without_categories(writer.tree), columns, fetched, [])


def verify_table(
    check: Check, connection: Connection, table: TableName, max_rows: int | None = MAX_ROWS
) -> Verification:
    """Check a table's column types, and its first `max_rows` rows."""
    if max_rows is not None and (
        isinstance(max_rows, bool) or not isinstance(max_rows, Integral) or max_rows < 1
    ):
        raise ParameterError(f"max_rows={max_rows!r} is not a count. Pass 1 or more, or None.")
    writer, dialect = check.writer, connection.dialect
    source = table_name(table, dialect)
    columns = table_columns(writer, connection, source)
    notes = list(type_risks(writer, connection, source, columns))
    notes += _hidden_by_table(writer, source)
    for note in notes:
        warn(note)
    if dialect.table_hides_column:
        # The user's own text must meet the table under the name that it will be run with.
        own_name = identifier(_last_part(source, dialect), dialect)
        alias = "src" if check.own_sql is None else own_name
        check = replace(check, writer=replace(writer, options=replace(writer.options, alias=alias)))
        source = f"{source} AS {alias}"
    body = f"{_select_list(check, columns)} FROM {source}"
    if max_rows is None:
        fetched = connection.fetch(f"SELECT {body}")
    else:
        fetched = connection.fetch(dialect.first_rows.format(body=body, count=max_rows + 1))
        if len(fetched) > max_rows:
            del fetched[max_rows:]
            notes.append(f"Only {max_rows:,} rows were read. Pass max_rows=None to read them all.")
    if not fetched:
        notes.append("The table is empty, so only its column types were checked.")
    return _compare(check, writer.tree, columns, fetched, notes)


def _last_part(table: str, dialect: Dialect) -> str:
    return split_table_name(table, dialect)[-1]


def _hidden_by_table(writer: CaseWriter, source: str) -> Iterator[str]:
    dialect = writer.dialect
    if not dialect.table_hides_column:
        return
    table = name_key(_last_part(source, dialect), dialect)
    for column in writer.tree.used_columns:
        if name_key(writer.names[column.name], dialect) == table:
            yield (
                f"Column {column.name!r} has the name of its table, so in {dialect.name} that name "
                "alone means the whole row. Use to_select or to_dbt, or pass alias= to to_sql."
            )


def _select_list(check: Check, columns: Sequence[Column]) -> str:
    """The used columns' values, and then the outputs under the names that `to_select` gives."""
    writer, dialect = check.writer, check.writer.dialect
    values = [fetch_expression(writer.references[c.name], c, dialect) for c in columns]
    answers = [
        fetch_expression(expression, _FLOAT, dialect)
        if _comes_as_text(output, dialect)
        else expression
        for output, expression in zip(check.outputs, check.expressions, strict=True)
    ]
    names = [f"value{at}" for at in range(len(values))]
    names += output_names([output.name for output in check.outputs], dialect)
    return ", ".join(
        f"{x} AS {identifier(check.fresh(name), dialect)}"
        for x, name in zip(values + answers, names, strict=True)
    )


def _comes_as_text(output: Output, dialect: Dialect) -> bool:
    """Whether it is a float, in an engine that would otherwise send too few of its digits."""
    return dialect.float64.fetch != "{x}" and isinstance(next(iter(output.by_rule.values())), float)


def _with_whole_floats(
    check: Check, first: int, fetched: list[tuple[Any, ...]]
) -> list[tuple[Any, ...]]:
    """The rows, with those answers that came as text turned back into floats."""
    as_text = [_comes_as_text(output, check.writer.dialect) for output in check.outputs]
    if not any(as_text):
        return fetched
    decoded = {
        answers: tuple(
            decode(answer, _FLOAT) if is_text else answer
            for answer, is_text in zip(answers, as_text, strict=True)
        )
        for answers in {row[first:] for row in fetched}
    }
    return [row[:first] + decoded[row[first:]] for row in fetched]


def _batches(texts: Iterator[str], most_bytes: int, dialect: Dialect) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        cost = len(text.encode()) + len(dialect.between_rows)
        if batch and size + cost > most_bytes:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += cost
    yield batch


def _compare(
    check: Check,
    routing_tree: Tree,
    columns: Sequence[Column],
    fetched: list[tuple[Any, ...]],
    notes: list[str],
) -> Verification:
    """Route the values as the engine holds them, and keep the rows where its answers differ."""
    fetched = _with_whole_floats(check, len(columns), fetched)
    frame = pl.DataFrame(
        as_series(decode_all((row[at] for row in fetched), column), column)
        for at, column in enumerate(columns)
    )
    tree = check.writer.tree
    rules = expected_rules(routing_tree, frame, len(fetched))
    right = {rule: tuple(output.by_rule[rule] for output in check.outputs) for rule in tree.leaves}
    first = len(columns)
    wrong = [
        at
        for at, (row, rule) in enumerate(zip(fetched, rules, strict=True))
        if row[first:] != right[rule] and tuple(map(_plain, row[first:])) != right[rule]
    ]
    differences = [series.gather(wrong) for series in frame]
    for place, output in enumerate(check.outputs, start=first):
        expected = [output.by_rule[rules[at]] for at in wrong]
        given = [_plain(fetched[at][place]) for at in wrong]
        differences.append(pl.Series(check.fresh(f"expected_{output.name}"), expected))
        differences.append(pl.Series(check.fresh(f"sql_{output.name}"), given, strict=False))
    if wrong and check.own_sql is not None:
        answers = [_plain(row[first]) for row in fetched]
        notes = [*notes, *_other_output_notes(tree, rules, answers)]
    if 0 < (reached := len(set(rules))) < len(tree.leaves):
        notes = [*notes, f"These rows reach {reached:,} of the {len(tree.leaves):,} rules."]
    name = check.writer.dialect.name
    return Verification(name, len(fetched), pl.DataFrame(differences), tuple(notes))


def _other_output_notes(tree: Tree, rules: Sequence[int], answers: Sequence[Any]) -> list[str]:
    """SQL that seems wrong may be right about something else, such as a policy's actions."""
    if not all(isinstance(answer, Label) for answer in answers):
        return []
    name = output_that_gives(tree, zip(rules, answers, strict=True))
    if name is None:
        return []
    return [f"The SQL gives each row's {name}. If that is meant, pass output={name!r}."]


def _plain(answer: Any) -> Any:
    """In SQL that was edited by hand, a probability is often a decimal."""
    return float(answer) if isinstance(answer, Decimal) else answer
