"""One attempt at an email or a webhook."""

import html
import json
import smtplib
import urllib.request
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from django.conf import settings
from django.core.mail import EmailMessage

from kandev.encryption import is_encrypted, why_unreadable
from workflows.models import Channel, Delivery

WEBHOOK_TIMEOUT = 20
MAX_SUBJECT_LENGTH = 200
WORTH_ANOTHER_TRY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


class SendError(Exception):
    def __init__(self, message: str, is_final: bool = False) -> None:
        super().__init__(message)
        self.is_final = is_final


def send(delivery: Delivery) -> None:
    if delivery.kind == Delivery.Kind.EMAIL:
        _send_email(delivery)
    else:
        _post_to_webhook(delivery)


def _send_email(delivery: Delivery) -> None:
    if not settings.EMAIL_HOST:
        raise SendError("No mail server is set up. Set EMAIL_HOST.")
    subject = " ".join(delivery.subject.split())[:MAX_SUBJECT_LENGTH]
    headers = {"Message-ID": f"<{delivery.key}@kandev>", "Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(subject, delivery.text, to=[delivery.target], headers=headers).send()
    except smtplib.SMTPRecipientsRefused as error:
        code = min(code for code, _ in error.recipients.values())
        raise SendError(f"The mail server refused the address ({code}).", code >= 500) from error
    except smtplib.SMTPDataError as error:
        code = error.smtp_code
        raise SendError(f"The mail server refused the message ({code}).", code >= 500) from error
    except (OSError, ValueError) as error:
        raise SendError(f"Could not send through {settings.EMAIL_HOST}: {error}") from error


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """Text goes only to the address that an operator set."""


def _post_to_webhook(delivery: Delivery) -> None:
    """The URL is a secret, so no message repeats it."""
    url = Channel.objects.filter(pk=delivery.target).values_list("webhook_url", flat=True).first()
    if not url:
        raise SendError("The channel no longer has a webhook.", is_final=True)
    if is_encrypted(url):
        raise SendError(why_unreadable("The channel's webhook URL"))
    # Unescaped, a reply holding <!channel> would ring everyone.
    body = json.dumps({"text": html.escape(delivery.text, quote=False)}).encode()
    headers = {"Content-Type": "application/json", "Idempotency-Key": str(delivery.key)}
    try:
        request = urllib.request.Request(url, body, headers)
        urllib.request.build_opener(_NoRedirects).open(request, timeout=WEBHOOK_TIMEOUT).close()
    except HTTPError as error:
        error.close()
        is_final = error.code < 500 and error.code not in WORTH_ANOTHER_TRY
        raise SendError(f"The webhook answered {error.code}.", is_final) from None
    except OSError as error:
        raise SendError(
            f"The webhook cannot be reached: {getattr(error, 'reason', error)}"
        ) from None
    except (HTTPException, ValueError) as error:
        raise SendError(f"The webhook did not speak HTTP ({type(error).__name__}).") from None
