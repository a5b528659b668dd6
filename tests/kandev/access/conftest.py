import pytest

from tests.support.sinks import MailSink


@pytest.fixture
def mail(settings):
    with MailSink() as sink:
        sink.start()
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", sink.port
        yield sink
