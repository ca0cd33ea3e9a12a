"""A policy as one CASE expression, with a WHEN for each line."""

from collections.abc import Sequence

from frametree.sql.writing.case import CaseWriter
from frametree.sql.writing.literals import label_literal
from frametree.sql.writing.parts import case_text
from frametree.tree.policy.lines import Line


def policy_case(lines: Sequence[Line], writer: CaseWriter) -> str:
    """CASE takes the first WHEN that is true, as a policy takes the first line that is met."""
    _ = writer.references  # A wrong mapping is an error even if no column is tested.
    text = ["CASE"]
    for number, line in enumerate(lines, start=1):
        value = f"{label_literal(line.outcome, writer.dialect)}  -- line {number}"
        if not line.conditions and number > 1:
            text.append(f"  ELSE {value}")
            continue
        several = len(line.conditions) > 1
        tests = [writer.test(condition, beside_and=several) for condition in line.conditions]
        first, *rest = tests or ["1 = 1"]
        text += [f"  WHEN {first}", *(f"    AND {test}" for test in rest)]
        text[-1] += f" THEN {value}"
    return case_text([*text, "END"], writer.dialect)
