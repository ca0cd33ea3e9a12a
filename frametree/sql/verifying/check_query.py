"""The check as one query to paste into a warehouse that Python cannot reach."""

from collections.abc import Sequence

import numpy as np

from frametree.errors import ParameterError, warn
from frametree.frames.columns import Column, Kind
from frametree.sql.verifying.inline_rows import row_texts, rows_query
from frametree.sql.verifying.probes import probe_rows
from frametree.sql.verifying.verification import Check, as_frame, expected_rules, without_categories
from frametree.sql.writing.literals import label_literal
from frametree.sql.writing.names import identifier, output_names
from frametree.tree.outputs import Output

_RULE = Column("rule", Kind.INTEGER)


def check_query(check: Check) -> str:
    """A query that needs no table, and returns the probe rows on which the engine differs."""
    tree, dialect = check.writer.tree, check.writer.dialect
    rows = probe_rows(tree, dialect)
    rules = expected_rules(without_categories(tree), as_frame(rows, tree.used_columns), len(rows))
    with_rules = [(*row, rule) for row, rule in zip(rows, rules, strict=True)]
    texts = list(row_texts(with_rules, [*tree.used_columns, _RULE], dialect))
    query = _query(check, texts, f"{len(texts):,}")
    if not dialect.refuses_longer or len(query.encode()) <= dialect.query_bytes:
        return query
    return _thinned(check, texts, dialect.query_bytes)


def _thinned(check: Check, texts: Sequence[str], most_bytes: int) -> str:
    """The query with as many of the rows as the engine takes."""
    dialect = check.writer.dialect
    advice = (
        "Check one output, as with output='rule', or use verify_sql, which sends them in parts."
    )
    room = most_bytes - len(_query(check, [], f"{len(texts):,} of {len(texts):,}").encode())
    # Shuffled, since rows at even steps could all be of one sort, such as NULL.
    order = np.random.default_rng(0).permutation(len(texts))
    sizes = np.array([len(text.encode()) + len(dialect.between_rows) for text in texts])
    kept = np.sort(order[sizes[order].cumsum() <= room])
    limit = f"A {dialect.name} query may have to be under {most_bytes:,} bytes"
    if not len(kept):
        raise ParameterError(f"{limit}, which leaves no room for made-up rows. {advice}")
    count = f"{len(kept):,} of {len(texts):,}"
    warn(f"{limit}, so this one holds only {count} made-up rows. {advice}")
    return _query(check, [texts[at] for at in kept], count)


def _query(check: Check, texts: Sequence[str], count: str) -> str:
    writer = check.writer
    dialect = writer.dialect
    wanted = ["probe", "expected_rule"]
    wanted += [f"{side}_{output.name}" for output in check.outputs for side in ("expected", "sql")]
    wanted = list(dict.fromkeys(wanted))
    legal = output_names([check.fresh(name) for name in wanted], dialect)
    names = {name: identifier(own, dialect) for name, own in zip(wanted, legal, strict=True)}
    rule = names["expected_rule"]

    def by_rule(output: Output) -> str:
        cases = (f"WHEN {n} THEN {label_literal(v, dialect)}" for n, v in output.by_rule.items())
        return f"CASE {rule} {' '.join(cases)} END"

    items = ["*"]
    differs = []
    for output, expression in zip(check.outputs, check.expressions, strict=True):
        expected = names[f"expected_{output.name}"]
        given = names[f"sql_{output.name}"]
        if not output.is_rule_number:
            items.append(f"{by_rule(output)} AS {expected}")
        items.append(f"{expression} AS {given}")
        differs.append(f"{given} IS NULL OR {given} <> {expected}")
    inputs = [names["probe"], *writer.references.values(), rule]
    probes = rows_query(texts, [*writer.tree.used_columns, _RULE], inputs, dialect)
    scored = (
        "SELECT\n  " + ",\n  ".join(items) + f"\nFROM (\n{probes}\n) AS {check.fresh('probes')}"
    )
    return (
        f"-- Scores {count} made-up rows and returns those that differ from the model.\n"
        "-- No rows means that this engine agrees with it.\n"
        f"SELECT * FROM (\n{scored}\n) AS scored\nWHERE " + "\n  OR ".join(differs)
    )
