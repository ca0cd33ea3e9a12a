import pytest

from frametree.counting.blocks import protocols
from frametree.counting.lazy import source
from tests.counting.sources import Home
from tests.engines import ENGINES


@pytest.fixture
def streaming(monkeypatch):
    """Even a small LazyFrame is streamed, in several batches."""
    monkeypatch.setattr(source, "HELD_CELLS", 0)
    monkeypatch.setattr(protocols, "BATCH_CELLS", 6_000)


@pytest.fixture(params=["stream", *ENGINES])
def home(request, engine_named, streaming) -> Home:
    return Home(request.param, None if request.param == "stream" else engine_named(request.param))


@pytest.fixture(params=["frame", "stream", *ENGINES])
def anywhere(request, engine_named, streaming) -> Home:
    """The homes, and a frame in memory too."""
    return Home(request.param, engine_named(request.param) if request.param in ENGINES else None)
