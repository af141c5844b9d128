"""One job with many restarts, on one Celery worker process and on two."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.cases import Shape
from benchmarks.speed.service import finished, with_workers
from benchmarks.speed.timing import Targets, duration, interleaved, print_table
from tests.servers import Api, redis_server, shark_serve, shark_worker

SHAPE = Shape(5000, 30, 10)


@contextmanager
def serving_on_celery(folder: Path, workers: int) -> Iterator[Api]:
    with redis_server() as broker:
        settings = {"workers": workers, "broker_url": broker, "log_level": "error"}
        with shark_serve(folder, **settings) as api, shark_worker(folder, **settings):
            yield with_workers(api, workers)


def main(folder: Path, targets: Targets) -> None:
    table = folder / "table.csv"
    SHAPE.write_csv(table)

    def result_from(api: Api) -> object:
        return finished(api, table, k=SHAPE.k, restarts=300)["result"]

    with serving_on_celery(folder / "1", 1) as one_worker, serving_on_celery(folder / "2", 2) as two_workers:
        rivals = {"one": lambda _: result_from(one_worker), "two": lambda _: result_from(two_workers)}
        on_one, on_two = interleaved(rivals, 5).values()
    assert on_one.outputs[0]["clusters"] == on_two.outputs[0]["clusters"]
    row = {
        "Table, k": SHAPE,
        "One process": duration(on_one.seconds),
        "Two": duration(on_two.seconds),
        "Times as fast": targets.at_least(on_one.seconds / on_two.seconds, 1.7, ".2f"),
    }
    print_table([row])


if __name__ == "__main__":
    targets = Targets()
    with TemporaryDirectory() as name:
        main(Path(name), targets)
    targets.exit()
