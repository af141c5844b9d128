import socket
import subprocess

import pytest
from pydantic import ValidationError

from shark_service.access import check_exposure
from shark_service.app import create_app
from shark_store.errors import SetupError
from shark_store.settings import Settings
from tests.samples import three_groups
from tests.servers import SHARK, variables

KEYS = {"api_keys": "red:red-key, red:second:key,blue:blue-key"}
RED, BLUE = ({"Authorization": f"Bearer {name}-key"} for name in ("red", "blue"))
PATHS = create_app().openapi()["paths"]
ROUTES = [(method, path) for path, operations in PATHS.items() for method in operations]
ROWS = [[0], [1], [8], [9]]


@pytest.fixture
def store(store, settings):
    store.settings = store.settings.model_copy(update=settings)
    return store


@pytest.mark.slow
@pytest.mark.parametrize("settings", [KEYS])
def test_every_route_but_the_probes_needs_a_key(api):
    for wrong in (
        None,
        "Bearer",
        "Bearer red",
        "Bearer red-key2",
        "Basic red-key",
        "red-key",
        b"Bearer \xff",
    ):
        for method, path in ROUTES:
            answer = api.request(method, path, headers={"Authorization": wrong} if wrong else {})
            assert (answer.status_code == 401) == (path not in ("/healthz", "/readyz")), path
    refusal = api.get("/v1/jobs", headers={"Authorization": "Bearer guess"})
    assert (refusal.json()["code"], refusal.headers["WWW-Authenticate"]) == ("unauthorized", "Bearer")
    assert "guess" not in refusal.text
    for path in ("/docs", "/docs/assets/swagger-ui.css", "/openapi.json"):
        assert api.get(path).status_code == 200
    assert api.get("/metrics", headers=BLUE | {"Host": "shark.example"}).status_code == 200


@pytest.mark.parametrize("settings", [KEYS])
def test_the_refusal_comes_before_the_upload(api):
    with socket.create_connection(("127.0.0.1", api.base_url.port), timeout=10) as connection:
        connection.sendall(
            b"POST /v1/datasets HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 999\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"


@pytest.mark.slow
@pytest.mark.parametrize("settings", [KEYS])
def test_a_name_sees_only_its_own(api, work):
    api.headers.update(RED)
    dataset = api.post("/v1/datasets", content=three_groups()).json()["id"]
    spec = {"k": 3, "dataset_id": dataset}
    batch = api.post("/v1/batches", json={"jobs": [spec | {"series": "a"}]}).json()
    work()
    ids = {
        "name": "a",
        "key": "c-1",
        "dataset_id": dataset,
        "batch_id": batch["id"],
        "job_id": batch["job_ids"][0],
    }

    api.headers.update(BLUE)
    for method, path in ROUTES:
        if "{" in path:
            answer = api.request(method, path.format(**ids), json={} if method == "patch" else None)
            assert (answer.status_code, answer.json()["code"].endswith("_not_found")) == (404, True), path
    for path in ("/v1/datasets", "/v1/jobs", f"/v1/jobs?batch_id={batch['id']}"):
        assert api.get(path).json()["items"] == []
    for borrowed in (spec, {"k": 2, "data": ROWS, "previous_job_id": ids["job_id"]}):
        for path in ("/v1/jobs", "/v1/jobs?dry_run=true"):
            assert api.post(path, json=borrowed).status_code == 404
        assert api.post("/v1/batches", json={"jobs": [borrowed]}).status_code == 404

    api.headers["Authorization"] = "bearer second:key"  # red's other key
    for method, path in ROUTES:
        if method == "get" and "{" in path:
            assert api.get(path.format(**ids)).status_code == 200, path
    assert api.post("/v1/jobs", json=spec | {"previous_job_id": ids["job_id"]}).status_code == 202
    assert len(api.get("/v1/jobs").json()["items"]) == 2


@pytest.mark.slow
@pytest.mark.parametrize("settings", [KEYS])
def test_names_do_not_share_idempotency_keys(api):
    red, blue, again = (
        api.post("/v1/jobs", json={"k": 2, "data": ROWS}, headers=key | {"Idempotency-Key": "1"}).json()["id"]
        for key in (RED, BLUE, RED)
    )
    assert red == again != blue


@pytest.mark.parametrize("settings", [{}, {"allow_unauthenticated": True}])
def test_without_keys_foreign_headers_are_refused(api, settings):
    def code(**headers):
        return api.get("/v1/jobs", headers=headers).json().get("code")

    for host in ("localhost", "LOCALHOST:8000", "127.0.0.1:1", "[::1]:8000"):
        assert code(Host=host) is code(Host=host, Origin=f"http://{host}") is None
    for host in ("other.example", "localhost.example", "127.0.0.1.example:80", "localhost@other.example", ""):
        assert code(Host=host) == "foreign_host"
    for origin in ("https://other.example", "null", "http://localhost:1", ""):
        assert code(Origin=origin) == "foreign_origin"
    assert code(Host="192.0.2.1:8000") == (None if settings else "foreign_host")


@pytest.mark.parametrize("settings", [{"allowed_hosts": "a.example, Shark.example"}])
def test_a_proxy_may_have_a_name(api):
    headers = {"Host": "shark.example", "Origin": "https://shark.example"}
    assert api.get("/v1/jobs", headers=headers).status_code == 200


@pytest.mark.slow
def test_only_loopback_is_served_without_keys(tmp_path):
    for host in ("127.0.0.1", "::1", "localhost"):
        check_exposure(Settings(host=host))
    for host in ("0.0.0.0", "::", "", "shark.example"):
        check_exposure(Settings(host=host, **KEYS))
        check_exposure(Settings(host=host, allow_unauthenticated=True))
        with pytest.raises(SetupError):
            check_exposure(Settings(host=host))
    command = [*SHARK, "serve", "--host", "192.0.2.1"]  # reserved for documentation, so it cannot be bound
    ran = subprocess.run(command, env=variables(tmp_path), capture_output=True, text=True, timeout=60)
    assert (ran.returncode, "--allow-unauthenticated" in ran.stderr) == (2, True)


@pytest.mark.parametrize(
    "keys", ["hush", ":hush", "a:hush,b:", "a:hush b:x", "a:hush,b:hush", "a:hushé", " "]
)
def test_unusable_keys_are_refused_and_not_shown(keys):
    with pytest.raises(ValidationError) as refusal:
        Settings(api_keys=keys)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("settings", [KEYS])
def test_a_series_is_private_to_its_caller(api, work):
    def submit(caller):
        job = api.post("/v1/jobs", json={"data": ROWS, "k": 2, "series": "a"}, headers=caller).json()
        work()
        return api.get(job["links"]["result"], headers=caller).json()

    key = submit(RED)["clusters"][0]["key"]
    assert api.get("/v1/series", headers=BLUE).json()["items"] == []
    for method, path in (("GET", ""), ("DELETE", ""), ("GET", "/clusters"), ("PATCH", f"/clusters/{key}")):
        assert api.request(method, f"/v1/series/a{path}", headers=BLUE, json={}).status_code == 404
    assert submit(BLUE)["changes"] is None and submit(RED)["changes"]
