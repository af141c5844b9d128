"""The two Redis clients, redis-py and Celery's kombu, must reach the same server on the same terms."""

import subprocess
from contextlib import closing

import pytest
import redis
from kombu.exceptions import OperationalError

from shark_store.errors import SetupError
from shark_store.settings import Settings
from shark_worker.broker import QUEUE, TASK, Broker, celery_app
from tests.servers import eventually, free_port, listening, program, redis_server, running, shark_worker


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """The port of a Redis whose self-signed certificate names 127.0.0.1 alone, and that certificate."""
    folder, port = tmp_path_factory.mktemp("tls"), free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
    command = [
        program("openssl", "openssl"),
        *request.split(),
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-cert-file cert --tls-key-file key"
    command = [program("redis-server", "redis-server"), *options.split(), "--tls-auth-clients", "no"]
    with running([*command, "--save", ""], cwd=folder, stdout=subprocess.DEVNULL):
        eventually(lambda: listening(port))
        yield port, folder / "cert"


def connects(store, url):
    """Whether redis-py does, and whether Celery does."""
    store.settings = store.settings.model_copy(update={"broker_url": url})
    broker = Broker(store)
    broker.start()
    answers = "does not answer" not in broker.why_not_ready()
    broker.stop()
    with celery_app(store.settings) as app, app.connection_for_read() as connection:
        try:
            connection.ensure_connection(max_retries=0)
        except OperationalError as error:
            assert "certificate verify failed" in str(error)
            return answers, False
    return answers, True


@pytest.mark.parametrize(
    ("host", "options", "trusted"),
    [
        ("127.0.0.1", "", False),
        ("127.0.0.1", "ssl_cert_reqs=CERT_REQUIRED", False),
        ("127.0.0.1", "ssl_ca_certs={}", True),
        ("127.0.0.1", "ssl_ca_certs={}&ssl_cert_reqs=required&ssl_min_version=771&socket_timeout=5", True),
        ("127.0.0.1", "ssl_cert_reqs=none", True),
        ("127.0.0.1", "ssl_cert_reqs=CERT_NONE", True),
        ("localhost", "ssl_ca_certs={}", False),
        ("localhost", "ssl_ca_certs={}&ssl_check_hostname=no", True),
    ],
)
def test_both_clients_verify_a_certificate_alike(store, tls, host, options, trusted):
    port, certificate = tls
    assert connects(store, f"rediss://{host}:{port}/0?{options.format(certificate)}") == (trusted, trusted)


@pytest.mark.parametrize(
    "url",
    [
        "rediss://127.0.0.1?ssl_cert_reqs=maybe",
        "redis://127.0.0.1?ssl_cert_reqs=none",
        "redis://:hidden@127.0.0.1:port",
    ],
)
def test_a_url_that_cannot_work_is_refused_without_its_password(url):
    with pytest.raises(SetupError, match="SHARK_BROKER_URL") as caught:
        celery_app(Settings(broker_url=url))
    assert "hidden" not in caught.value.detail


@pytest.mark.parametrize("name", ["CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"])
def test_the_api_ignores_the_variables_of_celery(name, monkeypatch, caplog):
    with redis_server() as url, closing(redis.Redis.from_url(url)) as client:
        monkeypatch.setenv(name, url.removesuffix("0") + "1")
        with celery_app(Settings(broker_url=url)) as app:
            app.send_task(TASK)
        assert client.llen(QUEUE) == 1
    assert name in caplog.text


@pytest.mark.slow
def test_a_worker_ignores_them_too(store, monkeypatch):
    with redis_server() as url, closing(redis.Redis.from_url(url)) as client:
        with celery_app(Settings(broker_url=url)) as app:
            app.send_task(TASK)
        for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "BROKER_URL"):
            monkeypatch.setenv(name, url.removesuffix("0") + "1")
        for name in ("CELERY_LOADER", "CELERY_CONFIG_MODULE", "CELERY_RESULT_BACKEND", "APP"):
            monkeypatch.setenv(name, "of_another_program")
        with shark_worker(store.settings.data_dir, broker_url=url, workers=1) as worker:
            eventually(lambda: not client.llen(QUEUE) or worker.poll() is not None, 300)
            assert worker.poll() is None
            for process in (worker, *worker.children(recursive=True)):  # spares a slow shutdown
                process.kill()
