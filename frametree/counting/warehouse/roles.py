"""The role columns of a table as SQL, and the aggregates that report their facts."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from frametree.counting.role_checks import LARGEST_TARGET, RoleFacts, check_types
from frametree.counting.warehouse.columns import SqlColumn
from frametree.counting.warehouse.phrases import HUGE, double, first_of, only_if
from frametree.frames.columns import Kind, Level
from frametree.sql.dialects import Dialect
from frametree.sql.reading.schema import Schema
from frametree.targets.families import TargetFamily
from frametree.targets.summary import Label
from frametree.tree.roles import Roles


@dataclass(frozen=True, eq=False)
class RoleColumns:
    dialect: Dialect
    labels: SqlColumn | None  # A target with classes.
    numeric_target: SqlColumn | None
    sample_weight: SqlColumn | None
    groups: SqlColumn | None
    frequency: SqlColumn | None
    exposure: SqlColumn | None

    @classmethod
    def of(cls, schema: Schema, roles: Roles, family: TargetFamily) -> "RoleColumns":
        check_types(roles, family, schema.column)

        def read(alias: str, name: str | None, categorical: bool = False) -> SqlColumn | None:
            if name is None:
                return None
            found = schema.column(name)
            wanted = replace(found, name=name, categorical=categorical)
            return SqlColumn.of(alias, found, wanted, schema.dialect)

        target = read("y", roles.target, categorical=family.has_classes)
        return cls(
            schema.dialect,
            labels=target if family.has_classes else None,
            numeric_target=None if family.has_classes else target,
            sample_weight=read("w", roles.weight),
            groups=read("g", roles.groups),
            frequency=read("f", roles.frequency),
            exposure=read("e", roles.exposure),
        )

    @property
    def target(self) -> SqlColumn | None:
        return self.labels or self.numeric_target

    @property
    def columns(self) -> list[SqlColumn]:
        columns = (self.target, self.sample_weight, self.groups, self.frequency, self.exposure)
        return [column for column in columns if column is not None]

    def _is_finite(self, column: SqlColumn, sign: str) -> str:
        """True where the value is finite, and compares with zero as `sign` says."""
        x = column.if_present(column.number)
        return f"{x} {sign} 0 AND {x} <= {double(HUGE, self.dialect)}"

    @cached_property
    def is_kept(self) -> str | None:
        """True where the weight and the frequency are positive. None if there is neither."""
        columns = [column for column in (self.sample_weight, self.frequency) if column]
        return " AND ".join(self._is_finite(column, ">") for column in columns) or None

    def counted(self, value: str = "1") -> str:
        """A value as many times over as its row stands for."""
        return value if self.frequency is None else f"{self.frequency.number} * {value}"

    @property
    def usable_exposure(self) -> str | None:
        """NULL where it is not positive, which is then refused."""
        if self.exposure is None:
            return None
        return only_if(self._is_finite(self.exposure, ">"), self.exposure.number)

    def weight(self, unit: float | None = 1.0) -> str | None:
        """The exposure, times the sample weight as a share of `unit` if there is one."""
        factors = []
        if self.sample_weight is not None and unit is not None:
            factors.append(f"{self.sample_weight.number} / {double(unit, self.dialect)}")
        if self.usable_exposure is not None:
            factors.append(self.usable_exposure)
        return " * ".join(factors) or None

    @cached_property
    def rate(self) -> str:
        """A numeric target over its exposure, or by itself without one. NULL is missing."""
        assert self.numeric_target is not None
        target = self.numeric_target.if_present(self.numeric_target.number)
        return target if self.exposure is None else f"({target} / {self.usable_exposure})"

    @property
    def bounded_rate(self) -> str:
        """NULL where the rate is too large to be squared, which is then refused."""
        return only_if(f"ABS({self.rate}) <= {double(LARGEST_TARGET, self.dialect)}", self.rate)

    def as_label(self, value: Level) -> Label:
        """A class as a frame would hold it."""
        assert self.labels is not None
        return bool(value) if self.labels.column.kind is Kind.BOOLEAN else value

    @cached_property
    def aggregates(self) -> dict[str, str]:
        """By the names under which `facts` reads their answers."""

        def kept(value: str) -> str:
            return only_if(self.is_kept, value)

        def rows_unless(test: str) -> str:
            return first_of([(test, "0")], "1")

        found = {"stored_rows": "COUNT(*)", "kept_rows": f"COUNT({kept('1')})"}
        if weight := self.sample_weight:
            found["bad_weight"] = f"SUM({rows_unless(self._is_finite(weight, '>='))})"
            found["lightest"] = f"MIN({kept(weight.number)})"
            found["heaviest"] = f"MAX({kept(weight.number)})"
        if frequency := self.frequency:
            is_whole = f"{frequency.number} = FLOOR({frequency.number})"
            is_usable = f"{self._is_finite(frequency, '>=')} AND {is_whole}"
            found["bad_frequency"] = f"SUM({rows_unless(is_usable)})"
            found["counted_rows"] = f"SUM({kept(frequency.number)})"
            found["largest_frequency"] = f"MAX({kept(frequency.number)})"
        if groups := self.groups:
            found["bad_groups"] = f"COUNT({kept(only_if(groups.is_missing, '1'))})"
        if exposure := self.exposure:
            found["bad_exposure"] = f"SUM({kept(rows_unless(self._is_finite(exposure, '>')))})"
        if target := self.target:
            found["missing_targets"] = f"COUNT({kept(only_if(target.is_missing, '1'))})"
        if self.numeric_target:
            huge = double(HUGE, self.dialect)
            finite = first_of([(f"ABS({self.rate}) > {huge}", huge)], self.rate)
            found["least_target"] = f"MIN({kept(finite)})"
            found["greatest_target"] = f"MAX({kept(finite)})"
        return found

    def facts(self, answer: Mapping[str, Any]) -> RoleFacts:
        """From one row of answers, by name. It holds no classes, which no aggregate lists."""

        def number(name: str, otherwise: float = 0.0) -> float:
            return otherwise if answer.get(name) is None else float(answer[name])

        roles = ("weight", "frequency", "groups", "exposure")
        return RoleFacts(
            stored_rows=int(number("stored_rows")),
            unusable=Counter({role: int(number(f"bad_{role}")) for role in roles}),
            kept_rows=int(number("kept_rows")),
            rows=int(number("counted_rows" if self.frequency else "kept_rows")),
            largest_frequency=int(number("largest_frequency", 1)),
            lightest=number("lightest", math.inf),
            heaviest=number("heaviest"),
            missing_targets=int(number("missing_targets")),
            least=number("least_target", math.inf),
            greatest=number("greatest_target", -math.inf),
            total=number("target_total"),
            squares=number("target_squares"),
            exposure=number("exposure_total"),
        )
