"""Every request here goes to a server that the test starts on loopback."""

import functools
import hashlib
import http.server
import threading
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from monitor.cli.main import build_app
from monitor.errors import InputError
from monitor.files import download
from monitor.files.download import download_night

FILES = {
    "SC4001EC-Hypnogram.edf": b"stages",
    "SC4001E0-PSG.edf": b"signal" * 50_000,
    "SC4002E0-PSG.edf": b"another",
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    root, asked = tmp_path / "site", []
    (root / "sleep-cassette").mkdir(parents=True)
    for name, data in FILES.items():
        (root / "sleep-cassette" / name).write_bytes(data)
    sums = [f"{hashlib.sha256(d).hexdigest()} sleep-cassette/{n}" for n, d in FILES.items()]
    (root / "SHA256SUMS.txt").write_text("\n".join(sums))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *arguments):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=root)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "PHYSIONET", url)
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield SimpleNamespace(root=root, url=url, asked=asked)
        server.shutdown()
        thread.join()


def test_a_night_is_fetched_once_and_again_if_damaged(site, private_home):
    progress = []
    paths = download_night("sc4001", mirror=site.url, progress=lambda *step: progress.append(step))
    assert [path.name for path in paths] == ["SC4001E0-PSG.edf", "SC4001EC-Hypnogram.edf"]
    assert private_home.resolve() in paths[0].parents
    assert ("SC4001E0-PSG.edf", 300_000, 300_000) in progress
    site.asked.clear()
    paths[1].write_bytes(b"damaged")
    assert download_night("SC4001E0", mirror=site.url) == paths
    assert site.asked == ["/sleep-cassette/SC4001EC-Hypnogram.edf"]
    assert [path.read_bytes() for path in paths] == [FILES[path.name] for path in paths]


def test_a_wrong_checksum_keeps_nothing(site, tmp_path):
    (site.root / "sleep-cassette" / "SC4001E0-PSG.edf").write_bytes(b"other")
    with pytest.raises(InputError, match="checksum"):
        download_night("SC4001", tmp_path / "out", mirror=site.url)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["SHA256SUMS.txt"]


def test_a_login_page_is_not_kept_as_the_list(site):
    listing = site.root / "SHA256SUMS.txt"
    true = listing.read_text()
    listing.write_text("<html>Please log in</html>")
    with pytest.raises(InputError, match="no list of checksums"):
        download_night("SC4001", mirror=site.url)
    listing.write_text(true)
    assert len(download_night("SC4001", mirror=site.url)) == 2


@pytest.mark.parametrize(
    ("night", "cause"),
    [("tonight", "such as SC4001"), ("SC4009", "has SC4001, SC4002"), ("SC4002", "answered 404")],
)
def test_a_night_that_is_not_there_gets_a_message(site, night, cause):
    (site.root / "sleep-cassette" / "SC4002E0-PSG.edf").unlink()
    with pytest.raises(InputError, match=cause):
        download_night(night, mirror=site.url)


def test_the_command_prints_only_the_recordings_path(site, tmp_path):
    arguments = ["download", "SC4001", "--mirror", site.url, "--out", str(tmp_path)]
    result = CliRunner().invoke(build_app(["download"]), arguments, catch_exceptions=False)
    assert result.stdout == f"{tmp_path.resolve() / 'SC4001E0-PSG.edf'}\n"
