import base64
import ssl
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import msgspec
import pytest
import yaml
from aiosmtpd.smtp import AuthResult
from standardwebhooks import Webhook

from headwater.access.call import Call
from headwater.access.principals import Principal
from headwater.config.settings import Settings
from headwater.model.errors import Forbidden
from headwater.notifications.delivery import deliver_now, discard_notifications, retry_notifications
from headwater.notifications.notices import notify
from headwater.notifications.subscriptions import subscribe, unsubscribe
from tests.support.answering import answering
from tests.support.needs import wait_until
from tests.support.receivers import MailReceiver, mail_receiver, web_receiver
from tests.support.server import running_server

SECRET = "whsec_" + base64.b64encode(b"a key that signs the test's notices").decode()


@pytest.fixture
def web(monkeypatch):
    with web_receiver() as receiver:
        monkeypatch.setenv("HOOK_SECRET", SECRET)
        monkeypatch.setenv("SLACK_URL", f"{receiver.url}/slack-credential")
        yield receiver


def hooks(web):
    def hook(team):
        return {
            "kind": "webhook",
            "url": f"{web.url}/{team}",
            "secret": {"env": "HOOK_SECRET"},
            "teams": [team],
        }

    slack = {"kind": "slack", "url": {"env": "SLACK_URL"}, "teams": ["support"]}
    return {"destinations": {"fraud": hook("fraud"), "ledger": hook("ledger"), "chat": slack}}


def mail(receiver, **server):
    server = {"host": "127.0.0.1", "port": receiver.port, "sender": "headwater@example.com"} | server
    inbox = {"kind": "email", "to": ["fraud@example.com"], "teams": ["fraud"]}
    return {"smtp": server, "destinations": {"inbox": inbox}}


def configured(call, section):
    return replace(call, settings=msgspec.convert({"notifications": section}, Settings))


def tell(call, title, *teams, subject="orders"):
    with call.store.write() as write:
        notify(write, call.principal, "contract.published", subject, to=teams, title=title, lines=["Détail."])


def titles(web, path):
    return [notice["title"] for notice in web.taken(path)]


def waiting(queues):
    return {queue.destination: queue.waiting for queue in queues.queues if queue.waiting}


def test_a_webhook_goes_once_to_its_team_and_verifies_with_the_standard_library(call, web):
    call = configured(call, hooks(web))
    tell(call, "One", "Fraud", "nobody")
    deliver_now(call)
    assert deliver_now(call).unreached == ["nobody"]
    (post,) = web.posts
    assert (post.path, post.json["type"], post.json["lines"]) == ("/fraud", "contract.published", ["Détail."])
    sent_at = datetime.fromtimestamp(int(post.headers["webhook-timestamp"]), UTC)
    assert sent_at == datetime(2026, 6, 1, tzinfo=UTC)
    expected = Webhook(SECRET).sign(post.headers["webhook-id"], sent_at, post.body.decode())
    assert post.headers["webhook-signature"] == expected


def test_a_destination_that_is_down_keeps_its_order_and_delays_no_other(call, web, clock):
    call = configured(call, hooks(web))
    web.statuses["/fraud"] = [503, 500]
    tell(call, "One", "fraud", "ledger")
    deliver_now(call)
    tell(call, "Two", "fraud", "ledger")
    assert waiting(deliver_now(call)) == {"fraud": 2}
    assert titles(web, "/ledger") == ["One", "Two"]
    for pause, left in [("5s", {"fraud": 2}), ("9s", {"fraud": 2}), ("1s", {})]:
        clock.advance(pause)
        assert waiting(deliver_now(call)) == left
    assert titles(web, "/fraud") == ["One", "Two"]
    assert len({post.headers["webhook-id"] for post in web.posts if post.json["title"] == "One"}) == 1


def test_one_refused_notice_does_not_hold_back_the_rest(call, web):
    call = configured(call, hooks(web))
    web.statuses["/fraud"] = [422]
    tell(call, "One", "fraud")
    tell(call, "Two", "fraud")
    assert waiting(deliver_now(call)) == {"fraud": 1}
    assert waiting(retry_notifications(call)) == {}
    assert titles(web, "/fraud") == ["Two", "One"]


def test_a_redirect_is_not_followed_and_the_error_keeps_the_address_secret(call, web):
    call = configured(call, hooks(web))
    web.statuses["/slack-credential"] = 307
    tell(call, "One", "support")
    assert (
        deliver_now(call).queues[0].error
        == "It answered 307. A redirect is not followed: give the final url."
    )
    assert [post.path for post in web.posts] == ["/slack-credential"]
    assert discard_notifications(call, "chat") == 1
    assert waiting(retry_notifications(call)) == {}


def test_slack_gets_users_text_as_text(call, web):
    call = configured(call, hooks(web))
    tell(call, "<!channel> & *more*", "support")
    deliver_now(call)
    (message,) = web.taken("/slack-credential")
    assert message["text"] == "&lt;!channel&gt; &amp; *more*"
    assert [block["text"]["type"] for block in message["blocks"]] == ["plain_text"] * 2


def test_email_goes_to_teams_and_to_addresses_in_allowed_domains_only(call):
    with mail_receiver() as receiver:
        call = configured(call, mail(receiver, security="none", domains=["example.com"]))
        receiver.answer = "451 Later"
        tell(call, "One\r\nBcc: x@example.org", "fraud", "steward@example.com", "other@example.org")
        assert waiting(deliver_now(call)) == {"inbox": 1, "steward@example.com": 1}
        receiver.answer = "250 OK"
        assert retry_notifications(call).unreached == ["other@example.org"]
    assert sorted(to for to, _ in receiver.mails) == [["fraud@example.com"], ["steward@example.com"]]
    message = receiver.mails[0][1]
    assert (message["Subject"], message["Bcc"]) == ("[Headwater] One Bcc: x@example.org", None)
    assert "Détail." in message.get_content()


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_email_signs_in_only_to_a_server_whose_certificate_is_trusted(home, monkeypatch, security):
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem"
    names = "-subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), *names.split()], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("ca.pem", "key.pem")
    monkeypatch.setenv("MAIL_PASSWORD", "open")
    logins = []

    def authenticator(server, session, envelope, mechanism, given):
        logins.append(tuple(given))
        return AuthResult(success=True)

    options = (
        {"tls_context": context} if security == "starttls" else {"ssl": context, "auth_require_tls": False}
    )
    account = {"security": security, "user": "headwater", "password": {"env": "MAIL_PASSWORD"}}
    call = Call.local(home)
    with closing(call.store), mail_receiver(authenticator=authenticator, **options) as receiver:
        tell(call, "One", "fraud")
        assert waiting(deliver_now(configured(call, mail(receiver, **account)))) == {"inbox": 1}
        trusting = mail(receiver, **account, ca_file=str(home.path.parent / "ca.pem"))
        assert waiting(retry_notifications(configured(call, trusting))) == {}
    assert (logins, len(receiver.mails)) == ([(b"headwater", b"open")], 1)


def test_a_subscription_covers_its_subject_from_then_on(call, web):
    call = configured(call, hooks(web))
    tell(call, "Before")
    subscribe(call, "ledger", "ord*")
    tell(call, "During")
    tell(call, "Other", subject="refunds")
    deliver_now(call)
    unsubscribe(call, "ledger", "ord*")
    tell(call, "After")
    deliver_now(call)
    assert titles(web, "/ledger") == ["During"]


def test_subscribing_needs_an_allowed_destination_and_the_right_to_the_events(call, web):
    writer = configured(call, hooks(web)).by(Principal("ci", "writer"))
    with pytest.raises(Forbidden, match="not an allowed destination"):
        subscribe(writer, f"{web.url}/mine", "orders")
    with pytest.raises(Forbidden, match="needs admin"):
        subscribe(writer, "ledger", "*", "token.*")


def test_switching_notifications_on_does_not_announce_old_history(call, web, clock):
    tell(call, "Old", "fraud")
    clock.advance("2d")
    tell(call, "Recent", "fraud")
    deliver_now(call)
    deliver_now(configured(call, hooks(web)))
    assert titles(web, "/fraud") == ["Recent"]


def test_a_server_sends_what_was_stored_before_it_started(home, web, cli):
    section = hooks(web)
    section["destinations"]["ledger"]["events"] = ["subscription.*"]
    (home.folder() / "headwater.yaml").write_text(yaml.safe_dump({"notifications": section}))
    assert cli("notifications", "subscribe", "fraud", "orders").code == 0
    assert "orders" in cli("notifications", "subscriptions").out
    with running_server():
        wait_until(lambda: web.taken("/ledger"), "the notice")
    assert titles(web, "/ledger") == ["subscription.made: fraud"]


@pytest.mark.parametrize(
    ("destination", "cause"),
    [
        ("{kind: webhook, url: 'https://hooks.example.com'}", "the secret that signs"),
        ("{kind: slack, url: 'https://hooks.example.com/x'}", "is itself the secret"),
        ("{kind: email, to: [fraud@example.com]}", "needs the smtp key"),
        ("{kind: email, to: ['a@example.com, b']}", "plain addresses"),
    ],
)
def test_a_faulty_destination_is_refused_with_its_place(home, cli, destination, cause):
    (home.folder() / "headwater.yaml").write_text(
        f"notifications:\n  destinations:\n    one: {destination}\n"
    )
    ran = cli("notifications", "status")
    assert (ran.code, cause in ran.err, "headwater.yaml:" in ran.err) == (2, True, True)


@pytest.mark.parametrize(
    ("retry_after", "next_attempt"),
    [
        ("120", "2026-06-01T00:02:00Z"),
        ("Mon, 01 Jun 2026 02:00:00 GMT", "2026-06-01T02:00:00Z"),
        ("9" * 30, "2026-06-02T00:00:00Z"),
        ("soon", "2026-06-01T00:00:05Z"),
    ],
)
def test_a_rate_limit_is_waited_out(call, web, monkeypatch, retry_after, next_attempt):
    call = configured(call, hooks(web))
    tell(call, "One", "support")
    tell(call, "Two", "support")
    with answering(429, {"Retry-After": retry_after}) as (url, posts):
        monkeypatch.setenv("SLACK_URL", url)
        assert (deliver_now(call).queues[0].next_attempt, len(posts)) == (next_attempt, 1)


@pytest.mark.parametrize(
    ("body", "shown"), [(b"channel_is_archived", " (channel_is_archived)"), (b"/T0/B0", "")]
)
def test_only_an_error_word_of_a_reply_is_shown(call, web, monkeypatch, body, shown):
    call = configured(call, hooks(web))
    tell(call, "One", "support")
    with answering(410, body=body) as (url, _):
        monkeypatch.setenv("SLACK_URL", url)
        assert deliver_now(call).queues[0].error == f"It answered 410{shown}. Check its url."


def test_one_bad_address_does_not_make_the_others_get_the_email_again(call, monkeypatch):
    async def check_recipient(self, server, session, envelope, address, options):
        if address == "typo@example.com":
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    monkeypatch.setattr(MailReceiver, "handle_RCPT", check_recipient, raising=False)
    with mail_receiver() as receiver:
        section = mail(receiver, security="none")
        section["destinations"]["inbox"]["to"] = ["fraud@example.com", "typo@example.com"]
        tell(call, "One", "fraud")
        deliver_now(configured(call, section))
        assert "typo@example.com (550)" in retry_notifications(configured(call, section)).queues[0].error
        section["destinations"]["inbox"]["to"][1] = "risk@example.com"
        assert waiting(retry_notifications(configured(call, section))) == {}
    assert [to for to, _ in receiver.mails] == [["fraud@example.com"], ["risk@example.com"]]
