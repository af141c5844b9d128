"""The application and its server."""

import asyncio
import logging
import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp

from shark_service.access import DOCS_ASSETS, AccessControl
from shark_service.blank_parameters import WithoutBlankParameters
from shark_service.browser_headers import BrowserHeaders
from shark_service.context import Service
from shark_service.openapi import describe
from shark_service.pages import add_pages
from shark_service.pages.refusals import RefusalPages
from shark_service.problems import answer_with_problems
from shark_service.request_limits import BoundedProtocol, RequestLimiter, allow_descriptors
from shark_service.request_log import RequestLogger
from shark_service.routes import (
    algorithms,
    batches,
    datasets,
    findings,
    health,
    jobs,
    metrics,
    new_rows,
    report,
    results,
    rules,
    series,
    series_groups,
    session,
)
from shark_service.webhooks import deliver

log = logging.getLogger(__name__)

#: The modules of routes, in the order in which /docs lists them.
_RESOURCES = (
    jobs,
    results,
    new_rows,
    rules,
    findings,
    report,
    series,
    series_groups,
    batches,
    datasets,
    algorithms,
    session,
    health,
    metrics,
)
#: How long the requests under way have to finish when the server stops.
_SHUTDOWN_SECONDS = 5


def create_app(service: Service | None = None) -> FastAPI:
    """Return the application. Without a service, it can only describe itself."""
    app = FastAPIOffline(
        title="SHARK",
        summary="Post a table; get its clusters, and the columns that make them.",
        version=version("shark-clustering"),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        redoc_url=None,
        static_url=DOCS_ASSETS,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.state.service = service
    add_pages(app)
    for resource in _RESOURCES:
        app.include_router(resource.router)
    answer_with_problems(app)
    describe(app)
    app.add_middleware(WithoutBlankParameters, document=app.openapi)
    return app


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        settings = service.store.settings
        # A request passes through these from the last to the first.
        app: ASGIApp = create_app(service)
        app = RequestLimiter(app, service.waiters)
        app = AccessControl(app, settings)
        app = RefusalPages(app)
        app = BrowserHeaders(app)
        app = RequestLogger(app)
        super().__init__(
            uvicorn.Config(
                app,
                host=settings.host,
                port=settings.port,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
                lifespan="off",
                http=BoundedProtocol,
                ws="none",
                log_config=None,
                access_log=False,
            )
        )
        self._waiters = service.waiters
        self._store = service.store
        allow_descriptors()
        service.request_workers.start()

    async def main_loop(self) -> None:
        host = f"[{self.config.host}]" if ":" in self.config.host else self.config.host
        log.info("SHARK is listening on http://%s:%d (open it in a browser)", host, self.config.port)
        async with asyncio.TaskGroup() as group:
            delivery = group.create_task(deliver(self._store))
            await super().main_loop()
            delivery.cancel()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)
