"""The application and its server."""

import socket
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI

from shark_service.context import Service
from shark_service.openapi import describe
from shark_service.problems import answer_with_problems
from shark_service.routes import algorithms, datasets, health, jobs, new_rows, report, results


def create_app(service: Service | None = None) -> FastAPI:
    """Without a service, the app can only describe itself."""
    app = FastAPI(
        title="SHARK",
        summary="Post a table; get its clusters, and the columns that make them.",
        version=version("shark-clustering"),
        generate_unique_id_function=lambda route: route.name,
        separate_input_output_schemas=False,
        redoc_url=None,
    )
    app.state.service = service
    for resource in (jobs, results, new_rows, report, datasets, algorithms, health):
        app.include_router(resource.router)
    answer_with_problems(app)
    describe(app)
    return app


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        settings = service.store.settings
        app = create_app(service)
        super().__init__(
            uvicorn.Config(app, host=settings.host, port=settings.port, timeout_graceful_shutdown=5)
        )
        self._waiters = service.waiters

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._waiters.close()
        await super().shutdown(sockets)
