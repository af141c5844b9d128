"""The conditions that are tried on each table of `cases`."""

import random

from tests.exports.values import HOSTS, ODD_NAME, REALS, WHOLES, WORDS

CLOSED = "Connection closed by <*> [preauth]"
FLUSHED = "cache flushed"


def on(name, *tests):
    return [{name: test} for test in tests]


def plain():
    draw = random.Random(3)
    found = [{}, [], *on("true", True, False, "yes", 0, {"not_in": True}, {"missing": True})]
    for name in ("user", ODD_NAME):
        found += on(name, {"missing": True}, {"contains": ""}, {"not_in": ["admin", "443"]})
    found += on("user", *(WORDS[start::8] for start in range(8)), "admin", 443, {"gt": 5}, True)
    found += on(
        ODD_NAME, *({"contains": text} for text in ("dmin", "É", "\\", "%", "_", "*", "?", "'", "\n", " "))
    )
    found += on("id.resp_p", "443", WHOLES[:5], 2**53 + 1, {"gt": 2**53}, {"lte": 0.5}, {"not_in": [0, 1]})
    found += on("condition", REALS[2:4], 0, {"gte": 0.3, "lt": 1e18}, {"gt": -1e-7}, {"missing": False})
    for _ in range(6):
        found.append([draw.choice(found[2:42]) | draw.choice(found[2:42]) for _ in range(2)])
    return found


MISSING = {"missing": True}
SPELLINGS = [
    *on("ok", True, False, "yes", {"not_in": True}, MISSING),
    *on("flag", True, MISSING),
    *on("done", True, "no", MISSING),
    *on("size", 3.4 * 1024, {"gte": 3.4 * 1024}, {"gt": 3.4 * 1024}, {"lt": 1000}, {"not_in": 17}, MISSING),
    *on("size", "3.4KB", {"not_in": ["3.4KB", "-"]}),
    *on("took", 0.15, {"lte": 0.009}, 9 * 1e-3, {"gte": 1.5}),
    *on("price", {"lt": 0}, 1200.5, {"gt": 3.1}),
    *on("share", {"gte": 7, "lt": 100}),
    *on("betrag", 1234.5, {"lt": 1}, {"gt": 2e6}),
    *on("weight", {"lte": 0.5}, 12),
    *on("bytes", {"gte": 20}, "300", "oops", {"not_in": [1, 5]}, MISSING),
    *on("agent", "007", 7, {"gt": 100}),
    *on("padded name", "a", MISSING),
    *on("lined", "tcp", {"contains": "p"}),
    *on("retries", {"lt": 5}, {"not_in": [-1, 0]}, MISSING),
    *on("state", {"contains": "own"}, "-", MISSING),
]
MARKERS = [
    *on("service", "dns", "-", {"not_in": "dns"}, {"contains": "t"}, MISSING),
    *on("local", True, {"not_in": False}, MISSING),
    *on("orig_bytes", {"lt": 100}, 0, {"not_in": 17}, MISSING),
    *on("ts", {"gte": "2024-01-01T23:02:00Z"}),
]
NETWORKS = on(
    "src",
    *({"network": network} for network in ("10.0.0.0/8", "10.0.0.0/28", "10.0.0.17", "0.0.0.0/0", "::/0")),
    *({"network": network} for network in ("2001:db8::/32", ["192.168.1.9/24", "2001:db9::/48"])),
    *("10.0.0.1", "2001:DB8::0:1", {"not_in": "2001:db8::1"}),
)
LISTS = on("tags", "a", ["A", "it's"], "443", {"not_in": "a"}, {"contains": "b"}, {"contains": "%"}, MISSING)


def templates(frame):
    known = frame["message.template"].drop_nulls().unique().sort().to_list()
    tests = [*known, known[:3], {"not_in": known[-2:]}, {"contains": "password"}, {"contains": "from <*>"}]
    return [
        *on("message.template", *tests, MISSING, "Never seen <*>"),
        {"message.template": CLOSED, "port": 22},
    ]


ADDRESSES = on(
    "message.ip",
    *(
        *HOSTS[:3],
        HOSTS[3:],
        "8.8.8.8",
        {"not_in": HOSTS[0]},
        MISSING,
        {"missing": False},
        {"contains": "17"},
    ),
    *({"network": network} for network in ("10.0.0.0/8", "10.0.0.0/23", "10.0.0.0/28", "10.0.0.0/25")),
)
LATER = [
    *on("mfa", True, False),
    *on("size", {"gt": 500_000}, {"lt": 4000}),
    *on("took", {"gte": 3}),
    *on("message.ip", "10.0.0.1", "192.0.2.99", {"not_in": ["10.0.0.17", "110.0.0.1"]}),
    *on("message.ip", *({"network": each} for each in ("192.0.2.0/24", "10.0.0.0/23", "10.0.0.0/8"))),
]
TRUTHS = on("tf", True, False, "True", {"not_in": True}, MISSING)
TIMES = [
    *on("ts", {"gte": "2024-01-02"}, {"lt": "2024-01-02T01:30:00+01:00"}),
    *on("epoch", {"gt": "2024-01-02T00:10:00Z"}),
    *on("ts.hour", 23, {"lt": 1}),
    *on("epoch_ms.weekday", 1, {"not_in": [1, 7]}),
]
GROUPS = [
    *on("host name", "web", {"not_in": "web"}),
    *on("events", {"gte": 38}),
    *on("bytes.sum", {"gt": 55_000}),
    *on("bytes.median", {"lt": 1450}),
    *on("size.sum", {"gte": 16 * 2**20}),
    *on("size.median", {"lte": 1536}),
    *on("user.distinct", 4, {"gt": 4}),
    *on("user.top", "root", {"not_in": ["admin", "oracle"]}),
    *on("port.top", 22),
    *on("span_seconds", {"gt": 8800}),
    *on("gap_seconds", {"lte": 140}),
    {"host name": ["web", "it's"], "events": {"lt": 50}},
    [{"host name": MISSING}, {"events": {"gt": 50}, "host name": {"contains": "eb"}}],
]
WINDOWS = [
    *on("events", {"gte": 5}, 1),
    *on("gap_seconds", MISSING, {"lt": 100}),
    *on("span_seconds", 0),
    *on("size.sum", 0),
    *on("ok.top", True, "false"),
    *on("ok.distinct", 2),
    *on("user.top", "admin", MISSING),
    *on("user.distinct", 0, {"gte": 3}),
    *on("message.template.top", CLOSED, {"contains": "Failed"}),
    *on("message.template.distinct", {"gte": 4}),
    *on("message.ip.distinct", {"gte": 3}),
    *on("message.ip.top", {"network": "10.0.0.0/24"}),
    {"port": 22, "events": {"gt": 3}, "window_start": {"gte": "2024-01-02"}},
    [{"port": {"gt": 80}, "bytes.sum": {"gt": 4000}}, {"bytes.median": {"lt": 300}}],
]
BUSY = [{"events": {"gte": 20}}, {"bytes.sum": {"gt": 30_000}}, {"gap_seconds": {"gt": 20}}]
BY_ADDRESS = [
    {"message.ip": HOSTS[0]},
    {"events": {"gte": 35}},
    {"message.ip": HOSTS[:2], "events": {"gt": 1}},
    {"message.ip": {"network": "10.0.0.0/16"}, "span_seconds": {"gt": 8500}},
]
BY_TEMPLATE = [
    {"message.template": CLOSED},
    {"events": {"gte": 24}},
    {"message.template": CLOSED, "events": {"gt": 1}},
    {"message.template": [CLOSED, FLUSHED], "bytes.sum": {"gt": 0}},
]
