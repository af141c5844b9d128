"""Invented logs, and a series that takes them as frames."""

import numpy as np
import polars as pl

from benchmarks.in_process import Nights
from shark_engine.tables import from_frame

START = 1_767_571_200
DAY = 86_400


class Series(Nights):
    def __init__(self, *frames, **fields):
        super().__init__(**{"k": 2, "restarts": 1} | fields)
        for frame in frames:
            self.on(frame)

    def on(self, frame):
        self.last = self.run(from_frame(frame))
        return self.last.result

    def rows(self, group):
        return (self.last.labels["novelty"] == group.key).arg_true().to_list()

    def warnings(self):
        return [warning.code for warning in self.last.result.warnings if warning.code != "vote_cut"]

    def verdicts(self):
        return self.last.labels["verdict"].to_list()

    def judge_clusters(self, verdict):
        for cluster in self.last.result.clusters:
            self.judge(cluster.key, verdict)


def logins(day, rows=600):
    """Thirty users, each at an address of their own, on three hosts."""
    rng = np.random.default_rng(day)
    users = rng.integers(30, size=rows)
    return pl.DataFrame(
        {
            "ts": START + DAY * day + np.sort(rng.integers(DAY, size=rows)),
            "user": [f"user{user:02}@example.org" for user in users],
            "src_ip": [f"192.0.2.{user + 1}" for user in users],
            "host": rng.choice(["alder", "birch", "cedar"], rows),
            "app": rng.choice(["mail", "wiki"], rows),
            "result": np.where(rng.random(rows) < 0.15, "denied", "allowed"),
            "amount": rng.integers(10, 90, rows),
        }
    )


def plus(frame, count, at=None, **cells):
    """The frame and then so many rows like its first ones, with other cells. `at` puts them seconds apart."""
    added = frame[np.arange(count) % frame.height]
    added = added.with_columns(
        pl.Series(name, cell) if isinstance(cell, list) else pl.lit(cell).alias(name)
        for name, cell in cells.items()
    )
    first = frame["ts"].min()
    times = (
        np.random.default_rng(frame.height).integers(DAY, size=count) if at is None else at + np.arange(count)
    )
    return pl.concat([frame, added.with_columns(ts=first + times)], how="vertical_relaxed")


def sshd(day, *lines):
    """A day of an exposed host, with passers-by that fail a few times each, and then these messages."""
    rng = np.random.default_rng(day)
    messages = ["Session of the backup job has been opened"] * 60
    for _ in range(40):
        messages.append(accepted(f"192.0.2.{rng.integers(1, 4)}", rng.integers(1024, 60_000)))
    for passer_by in range(12):
        messages += failures(f"198.51.{day}.{passer_by}", rng.integers(1, 6))
    messages = [*rng.permutation(messages), *lines]
    return pl.DataFrame({"ts": START + DAY * day + 200 * np.arange(len(messages)), "message": messages})


def accepted(address, port=50_000):
    return f"Accepted password for root from {address} port {port} ssh2"


def failures(address, count):
    return [
        f"Failed password for root from {address} port {40_000 + attempt} ssh2" for attempt in range(count)
    ]
