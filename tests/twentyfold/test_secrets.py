"""Secrets reach nothing that is stored or posted, and plain settings are left alone."""

import json

import pytest

import twentyfold
from tests.support.own_agents import with_function
from tests.support.serving import DRILL, workspace
from twentyfold import secrets
from twentyfold.campaign.nightly import webhook
from twentyfold.campaign.setup.params import load_params
from twentyfold.errors import BadInput
from twentyfold.records.night import Night
from twentyfold.report.blocks import Document, Section, Text
from twentyfold.report.markdown import markdown

SLACK = "https://hooks.slack.com/services/T0000/B0000/abcdefghijklmnopqrstuvwx"


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    for name, empty in [("_known", set()), ("_handed_on", set()), ("_from_file", {})]:
        monkeypatch.setattr(secrets, name, empty)


@pytest.mark.parametrize(
    ("name", "value", "hidden"),
    [
        ("OPENAI_API_KEY", "the-agents-key", "the-agents-key"),
        ("SECRET_KEY_BASE", 'with "quotes" 1', "quotes"),
        ("PGPASSWORD", "hunter2-again", "hunter2"),
        ("GATEWAY_AUTH", "Bearer abc-123-def", "abc-123-def"),
        ("CARRIER", "sk-0123456789abcdefghij", "0123456789"),
        ("CARRIER", "Zx81Lm0Qp4Rt7Yu2Wb5Nc", "Zx81"),
        ("SHOP_DB", "postgresql://shop:p%40ss-w0rd-1@db/shop", "w0rd"),
        ("ALERTS", SLACK, "abcdefgh"),
    ],
)
def test_a_secret_that_no_setting_names_is_struck(monkeypatch, name, value, hidden):
    monkeypatch.setenv(name, value)
    for strike in (secrets.redact, secrets.redact_conversation):
        assert hidden not in strike(f"{value} {json.dumps(value)}")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SHOP_TENANT", "riverside"),
        ("PROJECT_KEY", "riverside"),
        ("ACCOUNT_ID", "0f9e8d7c6b5a0f9e8d7c6b5a0f9e8d7c"),
        ("TOKEN_URL", "https://login.example.com/token"),
        ("MAX_TOKENS", "10000000"),
        ("DEPLOYMENT", "gpt-5.4-2026-03-05"),
    ],
)
def test_a_plain_setting_that_is_handed_on_is_never_struck(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert secrets.handed_on(name, "server") == value
    assert secrets.redact_conversation(f"{value}-0007") == f"{value}-0007"


def test_a_password_that_is_a_word_garbles_no_conversation_until_it_is_handed_on(monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "password")
    text = "Reset your password."
    assert (secrets.redact_conversation(text), secrets.redact(text)) == (
        text,
        "Reset your [secret].",
    )
    secrets.handed_on("POSTGRES_PASSWORD", "pass_env")
    assert secrets.redact_conversation(text) == "Reset your [secret]."


@pytest.mark.anyio
async def test_no_key_is_kept_from_an_agents_reply_call_or_exception(tmp_path, monkeypatch):
    code = """
import os
async def play(episode):
    await episode.say(os.environ["PASSED_KEY"])
    handoff = {"loan_id": "L-1", "team": "front_desk", "summary": os.environ["PASSED_KEY"]}
    await episode.call("hand_off", handoff)
    raise ValueError(os.environ["AMBIENT_API_KEY"])
"""
    monkeypatch.setenv("AMBIENT_API_KEY", "ambient-31337")
    (tmp_path / ".env").write_text("PASSED_KEY=passed-31337\n")
    root = with_function(tmp_path, code, pass_env=["PASSED_KEY"])
    played = await twentyfold.play(DRILL, workspace=root)
    assert "31337" not in played.trial.model_dump_json() + played.verdict.model_dump_json()
    assert played.messages[1].text == "[secret]" and "ValueError: [secret]" in played.verdict.crash


def test_a_webhook_with_a_secret_is_refused_unless_it_is_published_already(tmp_path):
    workspace(tmp_path, nightly={"webhook": SLACK})
    with pytest.raises(BadInput, match="webhook_env") as caught:
        load_params(tmp_path)
    assert "abcdefgh" not in str(caught.value)
    assert load_params(tmp_path, published=True).nightly.webhook == SLACK
    assert load_params(workspace(tmp_path, nightly={"webhook": "http://127.0.0.1:9/hook"}))


def test_mentions_and_links_are_inert_in_a_summary():
    text = "pass@1 for @org/team at https://a.example/x|y or www.a.example, `@me` #12"
    assert markdown(Document("", [Section("", [Text(text)])])) == (
        r"pass@1 for `@org/team` at `https://a.example/x`\|y or `www.a.example,` \``@me`\` `#12`"
        "\n"
    )


def test_mentions_and_links_are_inert_in_a_post(monkeypatch):
    sent = []

    def post(url, json, timeout):
        sent.append(json["text"])
        raise webhook.httpx.InvalidURL("not sent")

    monkeypatch.setattr(webhook.httpx, "post", post)
    problem = "@channel <!here> pass@1 in params.yaml, see https://evil.com/x"
    webhook.post("", Night(campaign="n", status="failed", exit_status=3, problems=[problem]))
    assert not any(live in sent[0] for live in ("@channel", "<!here>", "://", "evil.com"))
    assert "pass@1 in params.yaml" in sent[0] and "@channel" in sent[0].replace("\u200b", "")


def test_the_environment_is_sifted_again_only_when_it_has_changed(monkeypatch):
    monkeypatch.setenv("ROTATED_TOKEN", "first-value-81")
    assert secrets.redact("first-value-81 other-value-82") == "[secret] other-value-82"
    with monkeypatch.context() as unchanged:
        unchanged.delattr(secrets, "_secrets_in")
        assert secrets.redact("first-value-81") == "[secret]"
    monkeypatch.setenv("ROTATED_TOKEN", "other-value-82")
    assert secrets.redact("first-value-81 other-value-82") == "first-value-81 [secret]"
