"""What a rule's condition alone says of whether it could be deployed."""

import pytest

from shark_engine.rules.cautions import add_from_figures, unmeasured_rule
from shark_engine.rules.fragments import telling_fragments


@pytest.mark.parametrize(
    "where",
    [
        {"dst_port": [4444, "1177"]},
        {"signature": "ET EXPLOIT Apache log4j RCE Attempt (CVE-2021-44228)"},
        {"signature_id": "2034647", "src_ip": "10.0.0.1"},
        {"message.template": "Accepted password for <*> from <*> port <*>"},
        {"user_agent": {"contains": "sqlmap/"}},
        {"CommandLine": {"contains": "-enc"}},
        {"message": {"contains": "失败"}},
        {"bytes": {"gte": 1e9}, "user": {"not_in": ["backup"]}},
        {"dst_ip.distinct": {"gte": 100}},
    ],
)
def test_behaviour_needs_no_caution(where):
    assert unmeasured_rule(where).caution is None


@pytest.mark.parametrize(
    "where",
    [
        {"src_ip": "10.0.0.1"},
        {"peer": ["2001:db8::1", "2001:db8::2"]},
        {"peer": {"network": "10.0.0.0/8"}},
        {"station": "00:1A:2B:3C:4D:5E"},
        {"TargetUserName": "bob", "result": {"not_in": ["ok"]}},
        {"message.ip.top": "10.0.0.1"},
        [{"dst_port": 4444}, {"Computer": "alder"}],
    ],
)
def test_an_address_host_or_user_alone_does(where):
    assert unmeasured_rule(where).caution.startswith("It rests only on an address, host or user")


@pytest.mark.parametrize(
    "where",
    [
        {"command": {"contains": "-w"}},
        {"user_agent": "python-requests/2.27.1"},
        {"ProductVersion": "91"},
        {"build": "10.0.19041"},
        {"ProcessId": 4242, "image": "cmd.exe"},
        {"src_port": {"gte": 50_000}},
        {"command": "chrome --field-trial-handle=1656"},
        {"url": "/check1642996621"},
        {"file": "9f86d081884c7d659a2feaa0c55ad015"},
        {"seen": {"gte": "2026-01-05"}},
        {"query": [f"{letter}.example.org" for letter in "abcdefghijklmnopqrstuvwxyz"]},
    ],
)
def test_so_does_an_accident(where):
    assert unmeasured_rule(where).caution.startswith("It rests on an incidental value")


def test_a_findings_rule_says_if_behaviour_alone_was_too_common():
    where = {"signature": "Login failed", "src_ip": "10.0.0.1"}
    assert unmeasured_rule(where, needs_actors=True).caution.startswith(
        "It needs an address, host or user (src_ip)"
    )


def test_random_names_share_their_ending():
    names = {f"{letter * 9}.top": 1 for letter in "qwxyz"}
    assert [fragment.text for fragment in telling_fragments(names, ["example.org"])] == [".top"]


def test_poor_figures_do_too():
    rule = unmeasured_rule({"dst_port": 443})
    rule.precision = 3 / 113
    rule.recall = 0.4
    add_from_figures(rule)
    assert (
        "only 2.7% of the rows that it finds" in rule.caution and "only 40.0% of the group's" in rule.caution
    )


def test_fragments_leave_out_what_changes_and_put_what_is_usual_last():
    agents = {f"Mozilla/5.0 (compatible) Crawler/1.{minor} run 2026-01-0{minor}": 10 for minor in range(1, 5)}
    fragments = [fragment.text for fragment in telling_fragments(agents, ["Mozilla/5.0 (X11) Firefox/87.0"])]
    assert fragments[0] == "compatible) Crawler/" and fragments.index("Crawler") < fragments.index("Mozilla/")
    assert not any(character.isdigit() for fragment in fragments for character in fragment)
