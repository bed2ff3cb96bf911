import pytest
import requests


@pytest.fixture
def offline(monkeypatch, tmp_path):
    """Make every download fail as it does with no network, and every prompt fail the test."""

    def unreachable(*_, **__):
        raise requests.ConnectionError("no network")

    monkeypatch.setattr(requests, "get", unreachable)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache" / name)
    monkeypatch.setattr("builtins.input", lambda *_: pytest.fail("prompted"))
