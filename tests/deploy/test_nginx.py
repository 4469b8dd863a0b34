import hashlib
import io
import socket
import subprocess
from contextlib import closing, contextmanager

import httpx
import numpy as np

from tests.harness import ROOT, eventually, free_port, program, quick_job

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server { listen 127.0.0.1:%d; %s }
}
"""


def listens(port):
    with closing(socket.socket()) as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def behind_nginx(server, folder):
    """A client of `server` through nginx, set up as deploy/nginx.conf says."""
    port = free_port()
    location = (ROOT / "deploy/nginx.conf").read_text().replace(":8000", f":{server.port}")
    (folder / "nginx.conf").write_text(CONFIGURATION % (port, location))
    with subprocess.Popen([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(lambda: listens(port), seconds=20)
            # nginx closes a connection whose body was refused unread, so none is used twice.
            options = {
                "timeout": 120,
                "trust_env": False,
                "limits": httpx.Limits(max_keepalive_connections=0),
            }
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", **options) as client:
                yield client
        finally:
            nginx.terminate()


def test_the_service_works_under_a_root_path(start, tmp_path):
    server = start("serve", "--root-path", "/svm", admin_keys="secret")
    np.savez(
        file := io.BytesIO(), X=np.random.default_rng(0).random((100_000, 125)), y=np.arange(100_000) % 2
    )
    with behind_nginx(server, tmp_path) as client:
        assert client.get("/svm/readyz").status_code == 200
        assert client.post("/svm/v1/datasets", content=bytes(5_000_000)).status_code == 401
        client.headers["Authorization"] = "Bearer secret"
        uploaded = client.post("/svm/v1/datasets", content=file.getvalue())  # 100 MB
        described = client.get(uploaded.headers["Location"]).json()
        assert (described["rows"], described["sha256"]) == (
            100_000,
            hashlib.sha256(file.getvalue()).hexdigest(),
        )
        location = client.post("/svm/v1/jobs", json=quick_job("m")).headers["Location"]
        eventually(lambda: client.get(location).json()["state"] == "succeeded")
        answer = client.post("/svm/v1/models/m:predict", json={"instances": [[4, 4]]})
        assert answer.json()["predictions"] == ["yes"]


def test_a_keyless_service_refuses_what_nginx_forwards(start, tmp_path):
    with behind_nginx(start(no_trainer=True, root_path="/svm"), tmp_path) as client:
        assert client.get("/svm/v1/models").json()["code"] == "forwarded_request"
