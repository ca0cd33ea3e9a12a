"""Do the main job with an installed frametree, where nothing but its own requirements exists."""

import sqlite3
import sys
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import polars as pl

import frametree

assert Path(frametree.__file__).is_relative_to(sys.prefix), frametree.__file__
assert not any(map(find_spec, ["pandas", "matplotlib", "duckdb"]))
assert files("frametree").joinpath("py.typed").is_file()

loans = pl.DataFrame({"age": [*range(18, 77), None] * 10, "job": ["fixed", "none"] * 300})
loans = loans.with_columns(bad=(pl.col("age").fill_null(0) <= 25) & (pl.col("job") == "none"))
tree = frametree.FrameTreeClassifier().fit(loans, "bad")
assert tree.score(loans, "bad") == 1
assert tree.predict_frame(loans.to_arrow())["prediction"].to_pylist() == loans["bad"].to_list()
assert tree.verify_sql(sqlite3.connect(":memory:"))

rules = tree.rules(loans)
assert "age <= 25" in str(rules)
assert "age &lt;= 25" in rules.to_html()
rules.to_excel("rules.xlsx")
tree.edit(loans).read_review("rules.xlsx").finish().save("tree.json")
assert frametree.load("tree.json").to_sql("postgres") == tree.to_sql("postgres")

try:
    tree.plot()
except ImportError as error:
    assert "pip install matplotlib" in str(error)
else:
    raise AssertionError("plot() ran without matplotlib")
print(f"frametree works from {sys.prefix}")
