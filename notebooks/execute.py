"""Run the notebooks beside this file, or those named, and store their output in place."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

for path in [Path(name) for name in sys.argv[1:]] or sorted(Path(__file__).parent.glob("*.ipynb")):
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as scratch:  # For the files that a notebook writes.
        NotebookClient(notebook, record_timing=False).execute(cwd=scratch)
    nbformat.write(notebook, path)
    print(f"Ran {path.name}")
