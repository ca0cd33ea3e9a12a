"""A long CASE in parts, for Trino.

It compiles an expression to one Java method, which cannot exceed 64 KB. What is inside TRY() gets
a method of its own. No test can raise an error, so TRY() changes no answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from frametree.sql.dialects import Dialect


@dataclass
class _Part:
    tests: int = 0


@dataclass
class _OpenCase:
    part: _Part  # The one that is being written.
    openings: list[int] = field(default_factory=list)  # The lines at which its later parts begin.


def case_text(lines: Sequence[str], dialect: Dialect) -> str:
    """The text of a CASE, given with each CASE, WHEN, AND, ELSE and END starting a line."""
    if dialect.most_tests is not None:
        lines = _in_parts(lines, dialect.most_tests)
    return "\n".join(lines).lstrip()


def _in_parts(lines: Sequence[str], most_tests: int) -> list[str]:
    """Whenever a part is full, the remaining WHENs go on in another.

    Parts lie side by side in a COALESCE, since hundreds of WHENs in a row, or inside each other,
    overflow its stack. One that matches nothing gives NULL, and so passes the row to the next.
    """
    written: list[str] = []
    cases: list[_OpenCase] = []
    for line in lines:
        keyword = line.split(maxsplit=1)[0]
        indent = line[: line.index(keyword)]
        if keyword == "CASE":
            cases.append(_OpenCase(cases[-1].part if cases else _Part()))
        elif keyword == "END":
            _close(written, cases.pop().openings, indent + "  ")
        elif keyword in ("WHEN", "AND"):
            case = cases[-1]
            can_break = keyword == "WHEN" and written[-1].strip() != "CASE"
            if can_break and case.part.tests >= most_tests:
                case.part = _Part()
                case.openings.append(len(written))
                written.append(f"{indent}END), TRY(CASE")
            case.part.tests += 1
        written.append(line)
    return written


def _close(written: list[str], openings: list[int], indent: str) -> None:
    """Only now is it known whether there are the two parts that COALESCE needs."""
    if len(openings) == 1:
        written[openings[0]] = f"{indent}ELSE TRY(CASE"
        written.append(f"{indent}END)")
    elif openings:
        written[openings[0]] = f"{indent}ELSE COALESCE(TRY(CASE"
        written.append(f"{indent}END))")
