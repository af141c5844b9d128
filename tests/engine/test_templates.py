from timeit import repeat

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.templates import grouping_accuracy
from shark_engine.columns.prose import reads_as_text
from shark_engine.job import run
from shark_engine.progress import Progress
from shark_engine.spec import Spec
from shark_engine.tables import from_frame
from shark_engine.transform.masking import mask
from shark_engine.transform.templates import Templates, fit_templates

USERS = ["root", "admin", "guest", "oracle", "test"]
LINES = [
    *(f"Failed password for {user} from 10.0.0.{n}" for n, user in enumerate(USERS)),
    *(f"Accepted password for root from 10.0.0.{n}" for n in range(3)),
    *(f"Backup job {state} today" for state in ("started", "paused", "resumed", "stopped")),
]


@pytest.mark.parametrize(
    ("message", "masked"),
    [
        ("read 403 bytes (1.3 KB) in <1 sec", "read <*> bytes in <*>"),
        ("GET /a/b?x=1&y=two from host.example.org:443", "GET <*> from <*>"),
        (r"opened C:\Temp\a.txt at Sun Jul 17 12:30:53 2005", "opened <*> at <*>"),
        ("id=deadbeefcafe  ok=true", "id=<*> ok=<*>"),
        ("接続 失敗 🦈 7", "接続 失敗 🦈 <*>"),
        ("word " * 5000, "word " * 79 + "word…"),
    ],
)
def test_values_are_masked(message, masked):
    assert mask(pl.Series([message])).item() == masked


def test_a_word_that_varies_is_a_value_but_what_happened_is_not():
    templates, found = fit_templates(pl.Series([*LINES, None]))
    assert found.unique(maintain_order=True).to_list() == [
        "Failed password for <*> from <*>",
        "Accepted password for root from <*>",
        *LINES[-4:],
        None,
    ]
    stored = Templates.model_validate_json(templates.model_dump_json())
    assert stored.apply(pl.Series(["Failed password for eve from 1.2.3.4"])).item() == found[0]


@pytest.mark.slow
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(
    st.lists(
        st.lists(
            st.sampled_from(["a", "bb", "c", "dd", "7", "=", "(", "<*>"]) | st.text(max_size=2), max_size=6
        ).map(" ".join),
        max_size=40,
    )
)
def test_templates_do_not_depend_on_order_or_company(lines):
    column = pl.Series(lines + LINES)
    templates, found = fit_templates(column)
    order = np.random.default_rng(0).permutation(len(column))
    assert fit_templates(column[order])[1].equals(found[order])
    assert pl.concat([templates.apply(column[:3]), templates.apply(column[3:])]).equals(found)


def test_real_logs_are_grouped_as_their_labels_are(data_folder):
    logs = [pl.read_csv(path, infer_schema=False) for path in (data_folder / "messages").glob("*.csv")]
    assert (
        np.mean([grouping_accuracy(log["label"], fit_templates(log["message"])[1]) for log in logs]) >= 0.88
    )


@pytest.mark.parametrize("unit", ["1=", "Mon-", "true.-"])
def test_masking_takes_linear_time(unit):
    def seconds(length):
        column = pl.Series([unit * (length // len(unit))] * (400_000 // length))
        return min(repeat(lambda: mask(column), number=1, repeat=3))

    assert seconds(4000) < 5 * seconds(100)


LATIN = ["ingrid", "kofi", "mei", "olu", "pavel"]
CHINESE = ["张三", "李四", "王小明", "赵敏", "陈静", "欧阳修", "张伟", "张敏", "张强", "王伟", "李伟", "刘伟"]
JAPANESE = ["田中", "佐藤", "鈴木", "高橋", "佐々木", "スミス"]
PEOPLE = ["Ada King", "Bo Lindqvist", "Cy de Wit", "Di Okafor", "Ed Mott", "Flo Van Dam"]
ADDRESSES = ["198.51.100.4", "2001:db8::beef", "fe80::a:1%eth0", "::1", "::ffff:10.0.0.1", "2001:db8::"]
FORMS = {
    "账户<*>登录成功,耗时<*>毫秒": ("账户{}登录成功,耗时{n}毫秒", LATIN),
    "账户<*>登录失败。": ("账户{}登录失败。", LATIN + CHINESE[:2]),
    "用户<*>修改了密码": ("用户{}修改了密码", CHINESE),
    "用户<*>退出了系统": ("用户{}退出了系统", CHINESE),
    "由<*>提交的任务已取消": ("由{}提交的任务已取消", LATIN),
    "无法打开<*>请重试": (
        "无法打开{}请重试",
        ["/data/报告/a.txt", r"C:\用户\表.xlsx", "http://example.org/a"],
    ),
    "ユーザー<*>がログインしました": ("ユーザー{}がログインしました", JAPANESE),
    "ディスク<*>の残りは<*>です": ("ディスク{}の残りは{n}GBです", ["1", "\uff12", "sda3"]),
    "ผู้ใช้<*>เข้าสู่ระบบ": ("ผู้ใช้{}เข้าสู่ระบบ", LATIN),
    "GRANT|<*>|<*>|done": ("GRANT|{}|{n}|done", [*LATIN, "jo ann"]),
    "REVOKE|<*>|<*>|done": ("REVOKE|{}|{n}|done", LATIN),
    "No mailbox for <*> on <*>": ("No mailbox for {} on mx{n}", [*LATIN, "li na", "jan van dijk"]),
    "Badge of <*> expired": ("Badge of {} expired", PEOPLE),
    "Neighbour <*> is down": (
        "Neighbour {} is down",
        [*ADDRESSES, "2001:db8:a:b:c:d:e:f", "[2001:db8::a]:179"],
    ),
    "who=<*> via=none op=Sync has ended": ("who={} via=none op=Sync has ended", [*LATIN, "jo ann"]),
}


def test_each_form_has_one_template_of_its_own():
    rows = [
        (template, form.format(value, n=n))
        for template, (form, values) in FORMS.items()
        for value in values
        for n in (7, 350)
    ]
    expected, lines = map(list, zip(*rows, strict=True))
    templates, found = fit_templates(pl.Series(lines))
    assert found.to_list() == expected
    stored = Templates.model_validate_json(templates.model_dump_json())
    assert stored.apply(pl.Series(lines)).to_list() == expected
    unseen = pl.Series(["用户孙悟空修改了密码", "No mailbox for bo ek on mx1"])
    assert stored.apply(unseen).to_list() == ["用户<*>修改了密码", "No mailbox for <*> on <*>"]


def test_two_names_may_stand_in_one_message():
    lines = [
        f"用户{name}从{city}登录" for name in CHINESE for city in ("北京", "上海", "广州", "成都", "西安")
    ]
    assert set(fit_templates(pl.Series(lines))[1]) == {"用户<*>从<*>登录"}


@pytest.mark.parametrize(
    "lines",
    [
        [f"数据库{verb}失败" for verb in ("连接", "查询", "写入", "备份", "迁移")],
        [f"磁盘<*>{state}" for state in ("空间不足", "读取缓慢", "已卸载", "温度过高", "需要检查")],
        [f"サーバーが{verb}しました" for verb in ("起動", "復旧", "応答", "故障", "同期")],
        [f"Link to peer {state} now" for state in ("went down", "came up", "lost sync", "looks idle")],
        ["call Store::add failed", "call std::face again"],
    ],
)
def test_what_happened_is_no_name(lines):
    assert fit_templates(pl.Series(lines))[1].to_list() == lines


def test_templates_stored_without_a_reading_apply_as_they_did():
    stored = Templates.model_validate({"patterns": ["Peer <*> left us"]})
    lines = ["用户kofi耗时5毫秒", "Peer 2001:db8::ab left us", "Peer li na left us", "Peer 张三 left us"]
    expected = ["<*>", "Peer <*>::ab left us", "Peer li na left us", "Peer <*> left us"]
    assert stored.apply(pl.Series(lines)).to_list() == expected


@pytest.mark.parametrize(
    "forms",
    [
        ["账户{name}登录成功,耗时{n}毫秒", "磁盘{n}空间不足", "任务{n}超时"],
        ["ユーザー{name}が{n}回ログイン", "サーバー{n}でエラー", "ジョブ{n}を開始"],
    ],
)
def test_messages_without_spaces_are_text_and_cluster_by_their_form(forms):
    lines = [form.format(name=LATIN[n % 5], n=7 * n) for form in forms for n in range(80)]
    frame = pl.DataFrame({"内容": lines, "ms": np.random.default_rng(0).normal(size=len(lines))})
    labels = run.cluster(from_frame(frame), Spec(k=3), Progress(lambda *_: None)).labels["cluster"]
    assert grouping_accuracy(pl.Series(np.repeat(range(3), 80)), labels) == 1


@pytest.mark.parametrize("cell", ["山田 太郎", "订单10482", "2025年3月9日", "ジョン・スミス"])
def test_a_name_or_an_id_without_spaces_is_no_text(cell):
    assert not reads_as_text(pl.Series("内容", [cell]))
