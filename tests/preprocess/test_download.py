"""Against a server on this machine only."""

import hashlib
import http.server
import random
import re
import threading

import pytest
from packs import write

CONTENT = random.Random(0).randbytes(300_000)
MD5 = f"md5:{hashlib.md5(CONTENT).hexdigest()}"
NAME = "cifar-100-python.tar.gz"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path == "/expired":
            return self.send_error(403)
        if self.path.startswith(("/cached", "/stale")):
            self.send_response(302)
            self.send_header(
                "Location", "/file" if re.match("/cached.*[?&]fresh=", self.path) else "/expired"
            )
            return self.end_headers()
        if self.path != "/file":
            self.send_response(302 if self.path == "/moved" else 404)
            self.send_header("Location", "/file")
            return self.end_headers()
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if self.server.resumes else 0
        self.server.starts.append(start)
        if start >= len(CONTENT):
            return self.send_error(416)
        self.send_response(206 if start else 200)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(CONTENT) - 1}/{len(CONTENT)}")
        self.send_header("Content-Length", str(len(CONTENT) - start))
        self.end_headers()
        return self.wfile.write(CONTENT[start : self.server.breaks_at])


@pytest.fixture
def server():
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths, server.starts, server.resumes, server.breaks_at = [], [], True, None
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(kshot, server, tmp_path):
    def run(*options, name="cifar100", path="/file", code=0):
        url = f"http://127.0.0.1:{server.server_port}{path}"
        return kshot(
            "download", name, "--out", tmp_path, "--url", url, *options, code=code, env={"no_proxy": "*"}
        )

    return run


@pytest.mark.parametrize("checksum", [MD5, f"sha256:{hashlib.sha256(CONTENT).hexdigest()[:8]}"])
def test_a_file_is_fetched_once(download, server, tmp_path, checksum):
    assert download("--checksum", checksum, path="/moved").stdout == f"{tmp_path / NAME}\n"
    assert "there already" in download("--checksum", checksum).stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {NAME: CONTENT}
    assert server.starts == [0]


@pytest.mark.parametrize(("resumes", "starts"), [(True, [0, 100_000]), (False, [0, 0, 0])])
def test_a_broken_download_carries_on(download, server, tmp_path, resumes, starts):
    server.breaks_at, server.resumes = 100_000, resumes
    assert "the same command carries on" in download("--checksum", MD5, code=75).stderr
    assert not (tmp_path / NAME).exists()
    server.breaks_at = None
    download("--checksum", MD5)
    assert ((tmp_path / NAME).read_bytes(), server.starts) == (CONTENT, starts)


def test_other_content_is_never_kept(download, tmp_path):
    assert "doesn't match md5:eb9058c3" in download(code=1).stderr
    assert "404" in download(path="/gone", code=1).stderr
    write(tmp_path / f"{NAME}.part", CONTENT + b"more")
    assert "was removed" in download("--checksum", MD5, code=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_users_file_is_never_overwritten(download, tmp_path):
    write(tmp_path / NAME, "mine")
    assert "move it away" in download("--checksum", MD5, code=2).stderr
    assert (tmp_path / NAME).read_text() == "mine"


def test_bad_usage_asks_the_server_nothing(download, server):
    assert "did you mean 'cifar100'" in download(name="cifar10", code=2).stderr
    assert "hexadecimal" in download("--checksum", "md5:", code=2).stderr
    assert server.starts == []


@pytest.mark.parametrize(
    ("path", "again"), [("/cached", "/cached?fresh="), ("/cached?a=1", "/cached?a=1&fresh=")]
)
def test_an_expired_redirect_is_asked_for_again(download, server, tmp_path, path, again):
    write(tmp_path / f"{NAME}.part", CONTENT[:1000])
    download("--checksum", MD5, path=path)
    assert ((tmp_path / NAME).read_bytes(), server.starts) == (CONTENT, [1000])
    assert [path.rstrip("0123456789") for path in server.paths[1:]] == ["/expired", again, "/file"]


@pytest.mark.parametrize(("path", "tries"), [("/stale", 3), ("/expired", 1)])
def test_a_lasting_refusal_ends_the_download(download, server, tmp_path, path, tries):
    assert "403" in download("--checksum", MD5, path=path, code=1).stderr
    assert server.paths.count("/expired") == tries
    assert not list(tmp_path.iterdir())
