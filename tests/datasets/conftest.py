import pooch
import pytest


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Make every download fail as it does with no network, and every prompt fail the test."""

    def unreachable(*_, **__):
        raise ConnectionError("no network")

    monkeypatch.setattr(pooch.HTTPDownloader, "__call__", unreachable)
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("prompted"))
