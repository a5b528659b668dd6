"""Getting in, as a person at a browser or a terminal does."""

from io import StringIO

from django.core.management import call_command
from django.test import Client

PASSWORD = "correct horse battery"


def command(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue().strip()


def browser_of(user):
    browser = Client()
    browser.force_login(user)
    return browser


def is_signed_in(browser):
    return browser.get("/api/v1/me/").status_code == 200


def sign_in(username, password=PASSWORD, page="/login/", address="127.0.0.1"):
    return Client(REMOTE_ADDR=address).post(page, {"username": username, "password": password})


def choose_password(link, password=PASSWORD):
    return Client().post(link, {"new_password1": password, "new_password2": password})


def with_password(user):
    user.set_password(PASSWORD)
    user.save()
    return user
