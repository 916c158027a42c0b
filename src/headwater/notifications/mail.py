"""One notice by SMTP."""

import smtplib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from email.message import EmailMessage
from email.utils import format_datetime

from headwater.config.notifications import MailServer
from headwater.model.errors import Unavailable
from headwater.model.text import shortened
from headwater.notifications.notices import Notice
from headwater.notifications.posting import TIMEOUT_SECONDS, Refused, trusting

_SUBJECT_CHARACTERS = 200
_NEXT_MOVES = dict.fromkeys((530, 534, 535), " Check user, password and security under smtp.")


class PartlyDelivered(Refused):
    def __init__(self, message: str, reached: list[str]) -> None:
        super().__init__(message)
        self.reached = reached


def mail(server: MailServer, to: tuple[str, ...], notice: Notice) -> None:
    with signed_in(server) as smtp:
        refused = smtp.send_message(_message(server.sender, to, notice))
    if refused:
        raise PartlyDelivered(_refusal(refused), [address for address in to if address not in refused])


@contextmanager
def signed_in(server: MailServer) -> Iterator[smtplib.SMTP]:
    try:
        with closing(_connection(server)) as smtp:
            if server.security == "starttls":
                smtp.starttls(context=trusting(server.ca_file))
            if server.user and server.password:
                smtp.login(server.user, server.password.reveal())
            yield smtp
            with suppress(OSError):
                smtp.quit()
    except smtplib.SMTPRecipientsRefused as error:
        # The server may close the connection with 421 at any recipient, and then nothing was sent.
        is_closing = any(code == 421 for code, _ in error.recipients.values())
        raise (Unavailable if is_closing else Refused)(_refusal(error.recipients)) from None
    except smtplib.SMTPResponseException as error:
        code = error.smtp_code
        kind = Refused if isinstance(error, smtplib.SMTPDataError) and code >= 500 else Unavailable
        raise kind(f"The mail server answered {code}.{_NEXT_MOVES.get(code, '')}") from None
    except smtplib.SMTPNotSupportedError:
        raise Unavailable(
            "The mail server offers no STARTTLS, or no sign-in. Check port and security."
        ) from None
    except (OSError, UnicodeError) as error:
        raise Unavailable(f"The mail server did not take it ({type(error).__name__}).") from None


def _refusal(refused: Mapping[str, tuple[int, bytes]]) -> str:
    return f"The mail server refused {', '.join(f'{to} ({code})' for to, (code, _) in refused.items())}."


def _message(sender: str, to: tuple[str, ...], notice: Notice) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"] = sender, ", ".join(to)
    # The mail library would decode an encoded word, line breaks and all.
    title = " ".join(notice.title.split()).replace("=?", "= ?")
    message["Subject"] = f"[Headwater] {shortened(title, _SUBJECT_CHARACTERS)}"
    message["Date"] = format_datetime(datetime.fromisoformat(notice.timestamp))
    message["Message-ID"] = f"<{notice.id}@{sender.partition('@')[2]}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content("\n".join([notice.title, "", *notice.lines]), cte="quoted-printable")
    return message


def _connection(server: MailServer) -> smtplib.SMTP:
    # Naming ourselves spares a look-up of this machine's name, which can stall.
    place = (server.host, server.port, server.sender.partition("@")[2])
    if server.security == "tls":
        return smtplib.SMTP_SSL(*place, timeout=TIMEOUT_SECONDS, context=trusting(server.ca_file))
    return smtplib.SMTP(*place, timeout=TIMEOUT_SECONDS)
