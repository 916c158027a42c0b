"""One attempt to send one notice, in the form that its destination takes."""

import base64
import binascii
import hmac
from collections.abc import Collection
from html import escape

import msgspec

from headwater.config.notifications import Destination, NotificationSettings
from headwater.config.secrets import Secret
from headwater.model.errors import InvalidInput
from headwater.model.text import shortened
from headwater.model.time import SECOND
from headwater.notifications.mail import mail
from headwater.notifications.notices import Notice
from headwater.notifications.posting import post

_SLACK_SECTION_CHARACTERS = 3000


def send(
    settings: NotificationSettings,
    destination: Destination,
    notice: Notice,
    now: int,
    reached: Collection[str],
) -> None:
    """`reached` are the email addresses that have it already."""
    if destination.kind == "email" and settings.smtp:
        if owed := tuple(address for address in destination.to if address not in reached):
            mail(settings.smtp, owed, notice)
        return
    url = destination.url.reveal() if isinstance(destination.url, Secret) else destination.url or ""
    if destination.secret:
        body = msgspec.json.encode(notice)
        post(url, body, signed_headers(destination.secret.reveal(), notice.id, now // SECOND, body), now)
    else:
        post(url, msgspec.json.encode(_slack_message(notice)), {}, now)


def signed_headers(secret: str, message_id: str, seconds: int, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has them, so that its libraries can verify."""
    key = secret.encode()
    if secret.startswith("whsec_"):
        try:
            key = base64.b64decode(secret.removeprefix("whsec_") + "==")
        except (binascii.Error, ValueError):
            raise InvalidInput("The secret starts with whsec_, but no Base64 follows. Replace it.") from None
    if not key:
        raise InvalidInput("The secret is empty. Replace it.")
    digest = hmac.digest(key, f"{message_id}.{seconds}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _slack_message(notice: Notice) -> dict[str, object]:
    """Plain text blocks, so that a name in a contract cannot become a link or a mention."""
    texts = filter(None, (notice.title, "\n".join(notice.lines)))
    blocks = [
        {
            "type": "section",
            "text": {"type": "plain_text", "text": shortened(text, _SLACK_SECTION_CHARACTERS)},
        }
        for text in (escape(text, quote=False) for text in texts)
    ]
    return {"text": escape(notice.title, quote=False), "mrkdwn": False, "blocks": blocks}
