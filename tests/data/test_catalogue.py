import functools
import hashlib
import http.server
import threading

import numpy as np
import pytest
from click.testing import CliRunner

from helpers import evaluate, failure, value
from shiftbench import builtin
from shiftbench.cli import main
from shiftbench.data import catalogue
from shiftbench.data.parts import mase_scale
from shiftbench.registry import Registry


def load(name):
    return Registry().find("dataset", name).value._load()


@pytest.mark.parametrize(
    ("name", "series", "season", "test_rows"),
    [
        ("m1_monthly", 617, 12, 18),
        ("m1_quarterly", 203, 4, 8),
        ("m1_yearly", 181, 1, 6),
        ("m3_monthly", 1428, 12, 18),
        ("m3_quarterly", 756, 4, 8),
        ("m3_yearly", 645, 1, 6),
        ("tourism_monthly", 366, 12, 24),
        ("tourism_quarterly", 427, 4, 8),
        ("tourism_yearly", 518, 1, 4),
        ("taylor", 1, 48, 672),
        ("seatbelts", 1, 12, 39),
    ],
)
def test_the_offline_datasets_load_whole(name, series, season, test_rows):
    loaded = load(name)
    assert (loaded.card.series, loaded.card.season, loaded.card.missing) == (series, season, 0)
    assert set(loaded.parts.test_end - loaded.parts.validation_end) == {test_rows}
    assert loaded.card.credit != "unknown"


def test_the_dates_of_seatbelts_agree_with_its_law_column():
    panel = load("seatbelts").panel
    assert panel.rows_before(np.datetime64("1983-01-31")) == panel.known[:, 0].argmax()


@pytest.mark.parametrize(
    ("name", "horizon", "mase"), [("tourism_monthly", 24, 1.630940), ("tourism_quarterly", 8, 1.698989)]
)
def test_seasonal_naive_has_its_published_mase(name, horizon, mase):
    results = evaluate(name, "seasonal_naive", horizon=horizon, context=512)
    assert value(results, "mase") == pytest.approx(mase, abs=5e-7)


@pytest.mark.parametrize(("name", "scale"), [("etth1", 2.55334), ("etth2", 3.03828)])
def test_the_mase_scales_of_ett(ett, name, scale):
    loaded = load(name)
    assert mase_scale(loaded.panel, loaded.parts, 24).item() == pytest.approx(scale, abs=5e-6)


CONTENT = b"date,OT\n2016-07-01,1\n"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The catalogue's two downloads, moved to loopback. It serves ETTh1.csv alone, and lists what it is asked for."""
    (served := tmp_path / "served").mkdir()
    (served / "ETTh1.csv").write_bytes(CONTENT)

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *args):
            server.asked.append(self.path)

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=served))
    server.asked, server.served, server.data = [], served, tmp_path / "new" / "data"
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(catalogue, "_ETT_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setitem(catalogue._ETT_SHA256, "ETTh1", hashlib.sha256(CONTENT).hexdigest())
    monkeypatch.setattr(builtin, "_catalogue", catalogue.catalogue)
    monkeypatch.setenv("SHIFTBENCH_DATA", str(server.data))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


def fetch(*names):
    result = CliRunner().invoke(main, ["fetch", *names], catch_exceptions=False)
    return result.exit_code, result.output


def test_fetch_downloads_once(server):
    path = server.data / "ETTh1.csv"
    assert fetch("etth1", "taylor") == (0, f"etth1: downloaded to {path}\ntaylor: needs no download\n")
    assert fetch("etth1") == (0, f"etth1: already at {path}\n")
    assert (path.read_bytes(), server.asked) == (CONTENT, ["/ETTh1.csv"])


def test_fetch_keeps_nothing_that_fails_the_hash(server):
    (server.served / "ETTh1.csv").write_bytes(b"<html>Please sign in</html>")
    code, output = fetch("etth1")
    assert (code, list(server.data.iterdir())) == (2, [])
    assert "nothing was saved" in output


def test_fetch_explains_a_failed_download(server):
    code, output = fetch("etth2")
    assert code == 2
    assert "404" in output
    assert f"save it as {server.data / 'ETTh2.csv'}" in output


def test_a_different_file_is_neither_overwritten_nor_scored(server):
    server.data.mkdir(parents=True)
    (server.data / "ETTh1.csv").write_bytes(b"my own edits")
    code, output = fetch("etth1")
    assert (code, (server.data / "ETTh1.csv").read_bytes(), server.asked) == (2, b"my own edits", [])
    assert "is not the published file" in output
    assert "is not the published file" in failure(evaluate("etth1"))


def test_a_wrong_name_stops_fetch_before_any_download(server):
    code, output = fetch("etth1", "etth3")
    assert (code, server.asked) == (2, [])
    assert "unknown dataset 'etth3'. Did you mean" in output


def test_a_run_never_downloads(server):
    assert "`shiftbench fetch etth1`" in failure(evaluate("etth1"))
    assert server.asked == []
