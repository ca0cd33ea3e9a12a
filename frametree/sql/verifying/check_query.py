"""The check as one query to paste into a warehouse that Python cannot reach."""

from frametree.frames.columns import Column, Kind
from frametree.sql.verifying.probes import probe_rows, row_texts, rows_query
from frametree.sql.verifying.verification import Check, as_frame, expected_rules
from frametree.sql.writing.literals import label_literal
from frametree.sql.writing.names import identifier, stored_name
from frametree.tree.outputs import Output


def check_query(check: Check) -> str:
    """A query that needs no table, and returns the probe rows on which the engine differs."""
    writer = check.writer
    tree, dialect, columns = writer.tree, writer.dialect, writer.tree.used_columns

    def name(text: str) -> str:
        return identifier(stored_name(check.fresh(text), dialect), dialect)

    rows = probe_rows(tree, dialect)
    rules = expected_rules(tree, as_frame(rows, columns), len(rows))
    rule = name("expected_rule")
    with_rule = [*columns, Column("rule", Kind.INTEGER)]
    texts = row_texts([(*row, n) for row, n in zip(rows, rules, strict=True)], with_rule, dialect)
    names = [name("probe"), *writer.references.values(), rule]
    probes = rows_query(list(texts), with_rule, names, dialect)

    def expected(output: Output) -> str:
        cases = (f"WHEN {n} THEN {label_literal(v, dialect)}" for n, v in output.by_rule.items())
        return f"CASE {rule} {' '.join(cases)} END"

    items, differs = ["*"], []
    for output, expression in zip(check.outputs, check.expressions, strict=True):
        wanted, given = name(f"expected_{output.name}"), name(f"sql_{output.name}")
        if wanted != rule:
            items.append(f"{expected(output)} AS {wanted}")
        items.append(f"{expression} AS {given}")
        differs.append(f"{given} IS NULL OR {given} <> {wanted}")
    scored = "SELECT\n  " + ",\n  ".join(items) + f"\nFROM (\n{probes}\n) AS probes"
    return (
        f"-- Scores {len(rows):,} made-up rows and returns those that differ from the model.\n"
        "-- No rows means that this engine agrees with it.\n"
        f"SELECT * FROM (\n{scored}\n) AS scored\nWHERE " + "\n  OR ".join(differs)
    )
