"""A person who judges a series while its jobs run, and checks that it keeps what it acknowledged."""

import itertools
from collections import Counter

_PATH = "/v1/series/chaos/clusters"
_VERDICTS = ("benign", "suspicious", "malicious")
#: Fewer conditions than turns, so that each is posted again, and no multiple of the verdicts' number.
_CONDITIONS = 20
_TURNS_PER_FORGETTING = 4
_PAUSE_SECONDS = 0.25


class Analyst:
    def __init__(self, answer):
        """`answer(method, path, ...)` repeats a request until it gets an answer."""
        self._answer = answer
        self._turns = itertools.count()
        self._marks = {}  # by key: the verdict and note that the service last acknowledged
        self._keys = {}  # by number: the key of each condition that it should have
        self.counts = Counter()

    def work_until(self, stop):
        """Take one turn, and further ones until the event `stop` is set."""
        self._take_turn()
        while not stop.wait(_PAUSE_SECONDS):
            self._take_turn()

    def check(self):
        """Count what the series has lost, doubled or brought back, and return its groups."""
        groups = self._answer("GET", _PATH).json()
        marks = {group["key"]: (group["verdict"], group["note"]) for group in groups if group["verdict"]}
        wrong_marks = {key for key, _ in marks.items() ^ self._marks.items()}
        conditions = {group["key"] for group in groups if group["kind"] == "condition"}
        wrong_conditions = conditions ^ set(self._keys.values())
        self.counts["verdicts_lost_or_doubled"] += len(wrong_marks | wrong_conditions)
        return groups

    def _take_turn(self):
        turn = next(self._turns)
        clusters = [group["key"] for group in self.check() if group["kind"] == "cluster"]
        key = clusters[turn % len(clusters)]
        self._judge("PATCH", f"{_PATH}/{key}", {"verdict": "benign", "note": f"turn {turn}"})

        number = turn % _CONDITIONS
        where = {"dst_port": [22, 10_000 + number]}  # every night has such rows
        body = {"where": where, "verdict": _VERDICTS[turn % len(_VERDICTS)], "note": f"turn {turn}"}
        self._keys[number] = self._judge("POST", _PATH, body)
        self.counts["conditions"] += 1

        if turn % _TURNS_PER_FORGETTING == 1:
            key = self._keys.pop(number - 1)
            self._answer("DELETE", f"{_PATH}/{key}", also=404)  # the answer to a first try may have been lost
            del self._marks[key]
            self.counts["forgotten"] += 1

    def _judge(self, method, path, body):
        key = self._answer(method, path, json=body).json()["key"]
        self._marks[key] = (body["verdict"], body["note"])
        self.counts["verdicts"] += 1
        return key
