"""`shark serve`, `shark worker` and `shark migrate`. Each imports what only it needs."""

import math
import signal
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from shark_cli.failures import reported
from shark_cli.settings import settings_from
from shark_worker.environment import gc_paused

DataDir = Annotated[Path | None, typer.Option(help="Where the database and files are kept [SHARK_DATA_DIR].")]
Workers = Annotated[
    int | None, typer.Option(help="Worker processes; one for each core if absent [SHARK_WORKERS].")
]
_UNAUTHENTICATED = typer.Option(
    "--allow-unauthenticated", help="Listen beyond loopback without API keys [SHARK_ALLOW_UNAUTHENTICATED]."
)


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on [SHARK_HOST].")] = None,
    port: Annotated[int | None, typer.Option(help="The port to listen on [SHARK_PORT].")] = None,
    data_dir: DataDir = None,
    workers: Workers = None,
    allow_unauthenticated: Annotated[bool, _UNAUTHENTICATED] = False,
) -> None:
    """Run the API, with its own workers unless SHARK_BROKER_URL is set."""
    with gc_paused():
        from shark_service.access import check_exposure
        from shark_service.app import Server
        from shark_service.context import Service
        from shark_service.waiting import Waiters
        from shark_store import logs
        from shark_store.migrations import require_current
        from shark_store.migrations.results import convert_all
        from shark_store.store import Store
        from shark_worker import frozen
        from shark_worker.broker import Broker
        from shark_worker.pool import Pool
        from shark_worker.reconciler import reconciling
        from shark_worker.sweeper import sweeping

    # Uvicorn raises the signal again once it has stopped. Unwinding then stops the workers too.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit(0))
    with reported(), ExitStack() as stack:
        settings = settings_from(
            host=host,
            port=port,
            data_dir=data_dir,
            workers=workers,
            allow_unauthenticated=allow_unauthenticated or None,
        )
        check_exposure(settings)
        logs.configure(settings)
        store = stack.enter_context(closing(Store(settings)))
        require_current(store.db)
        convert_all(store)
        waiters = Waiters(store, is_notified=not settings.broker_url)
        runner = Broker(store) if settings.broker_url else Pool(store, on_change=waiters.notify)
        runner.start()
        stack.callback(runner.stop)
        if settings.broker_url:
            frozen.start_watching(store)
        stack.enter_context(reconciling(store, runner.wake))
        stack.enter_context(sweeping(store))
        service = Service(store, runner, waiters)
        stack.callback(service.request_workers.close)
        Server(service).run()


def worker(
    data_dir: DataDir = None,
    workers: Workers = None,
    check: Annotated[bool, typer.Option("--check", help="Only say whether one is running here.")] = False,
) -> None:
    """Run a Celery worker on SHARK_BROKER_URL."""
    with gc_paused():
        from shark_store.migrations import require_current
        from shark_store.queue.workers import alive
        from shark_store.store import Store
        from shark_worker.celery_worker import become_worker

    with reported():
        settings = settings_from(data_dir=data_dir, workers=workers)
        with closing(Store(settings)) as store:
            require_current(store.db)
            if check:
                running = alive(store, here=True)
                typer.echo(f"{running} worker processes are running here.")
                raise typer.Exit(0 if running else 1)
        become_worker(settings)


def migrate(data_dir: DataDir = None) -> None:
    """Create or upgrade the database's tables, and convert the results of earlier releases."""
    with gc_paused():
        from shark_store.erasure import erase
        from shark_store.migrations import upgrade
        from shark_store.migrations.results import convert_all
        from shark_store.store import Store

    with reported(), closing(Store(settings_from(data_dir=data_dir))) as store:
        upgrade(store.db)
        failures = convert_all(store)
        erase(store.db, most_rebuilt_bytes=math.inf)
    if failures:
        typer.echo(f"The results of {failures} job(s) could not be converted. Run this again.", err=True)
        raise typer.Exit(1)
    typer.echo("The database is up to date.")
