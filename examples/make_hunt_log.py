"""Write hunt.csv into the current folder: a day of synthetic flows, with a port scanner and a beacon."""

import random
from pathlib import Path
from typing import NamedTuple

START = 1_767_571_200  # 2026-01-05, in Unix time
DAY = 86_400


class Flow(NamedTuple):
    second: float  # of the day
    source: str
    target: str
    port: int
    state: str
    size: int


def web_traffic(rng: random.Random) -> list[Flow]:
    flows = []
    for _ in range(6000):
        source = f"192.0.2.{rng.randint(10, 29)}"
        target = f"198.51.100.{rng.randint(1, 12)}"
        size = int(rng.lognormvariate(9, 1))
        second = rng.uniform(0, DAY)
        port = rng.choice([80, 443, 443])
        flows.append(Flow(second, source, target, port, "SF", size))
    return flows


def port_scan(rng: random.Random) -> list[Flow]:
    """Return unanswered calls to 399 ports within 20 seconds."""
    return [
        Flow(50_000 + rng.uniform(0, 20), "203.0.113.66", "192.0.2.10", port, "S0", 0)
        for port in range(1, 400)
    ]


def beacon(rng: random.Random) -> list[Flow]:
    """Return a call every ten minutes. It misses one in ten, and is up to a minute late."""
    flows = []
    for second in range(0, DAY, 600):
        if rng.random() > 0.1:
            flows.append(Flow(second + rng.uniform(0, 60), "192.0.2.17", "203.0.113.9", 443, "SF", 8000))
    return flows


def main() -> None:
    rng = random.Random(0)
    flows = web_traffic(rng) + port_scan(rng) + beacon(rng)
    lines = ["ts,src_ip,dst_ip,dst_port,state,bytes"]
    for flow in sorted(flows):
        lines.append(
            f"{START + flow.second:.3f},{flow.source},{flow.target},{flow.port},{flow.state},{flow.size}"
        )
    Path("hunt.csv").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
