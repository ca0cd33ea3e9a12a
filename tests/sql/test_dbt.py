"""A generated model passes through Jinja unharmed, and real dbt runs it."""

import json
import os
import shutil
import subprocess

import duckdb
import jinja2
import pytest

from frametree.errors import ParameterError
from frametree.frames.columns import Column, Kind
from frametree.sql.dialects import DIALECTS
from frametree.sql.writing.names import table_name
from frametree.tree.splits import InSet
from tests.random_trees import TEXTS, random_rows, random_tree, stump
from tests.sql.scoring import Model, predicted


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", ["{{ a }}", "{{{", "{% endraw %}", "{# a #}", "a\r\nb", "{\r"])
def test_rendering_gives_the_plain_select(dialect, name):
    column = Column(name, Kind.TEXT, categorical=True)
    model = Model(stump(column, InSet(name, frozenset(TEXTS), True), ("{{ 1 }}", "{#")))
    select = model.to_select(dialect, "t")
    template = jinja2.Template(model.to_dbt(dialect, "t"))
    assert template.render(ref={"t": table_name("t", DIALECTS[dialect])}.get) == select


def test_names_of_a_source_stay_names():
    source = ("it's", 'a") }} {{ 1 + 1 }} \\')
    template = jinja2.Template(Model(random_tree(0)).to_dbt("duckdb", source=source))
    assert template.render(source=lambda *names: repr(names)).endswith(repr(source))


@pytest.mark.parametrize(
    "options", [{}, {"ref": "a", "source": ("b", "c")}, {"source": "ab"}, {"ref": ""}]
)
def test_a_model_reads_from_one_place(options):
    with pytest.raises(ParameterError, match="either ref="):
        Model(random_tree(0)).to_dbt("duckdb", **options)


@pytest.mark.skipif(not shutil.which("dbt"), reason="dbt-duckdb is not installed: no dbt on PATH")
def test_dbt_builds_what_predict_gives(tmp_path):
    frame, database = random_rows(seed=2).with_row_index("id"), str(tmp_path / "bank.duckdb")
    with duckdb.connect(database) as connection:
        connection.from_arrow(frame.to_arrow()).create("loans")
    # Their roots test the text with every awkward value, and the column named like a Jinja tag.
    trees = {"by_ref": random_tree(6), "by_source": random_tree(7)}
    output = {"type": "duckdb", "path": database}
    files = {
        "dbt_project.yml": json.dumps({"name": "bank", "profile": "bank"}),
        "profiles.yml": json.dumps({"bank": {"target": "test", "outputs": {"test": output}}}),
        "models/sources.yml": json.dumps(
            {"sources": [{"name": "main", "tables": [{"name": "loans"}]}]}
        ),
        "models/staged.sql": "SELECT * FROM {{ source('main', 'loans') }}",
        "models/by_ref.sql": Model(trees["by_ref"]).to_dbt("duckdb", "staged"),
        "models/by_source.sql": Model(trees["by_source"]).to_dbt(
            "duckdb", source=("main", "loans")
        ),
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    offline = {**os.environ, "DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    done = subprocess.run(["dbt", "run"], cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    with duckdb.connect(database) as connection:
        for name, tree in trees.items():
            built = connection.sql(f"SELECT * FROM {name} ORDER BY id").pl()
            assert built[:, frame.width :].rows() == predicted(tree, frame)
