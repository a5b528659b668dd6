"""The API as a program sees it. Every call says which status it expects."""

import json
from functools import cache

import requests
from django.test import Client
from django.test.client import ClientHandler
from django.utils import timezone

from kandev.models import Token


@cache
def _handler():
    """Loading the middleware lists every static file, which is too slow for each request."""
    handler = ClientHandler(enforce_csrf_checks=False)
    handler.load_middleware()
    return handler


class Api:
    def __init__(self, send):
        self._send = send

    @classmethod
    def of(cls, user, is_agent=False):
        """In this process, through Django's test client."""
        token = Token.issue(
            user, is_agent=is_agent, last_used_at=timezone.now()
        )  # so its first request is like any other

        def send(method, path, body):
            client = Client(headers={"Authorization": f"Bearer {token}"})
            client.handler = _handler()
            return client.generic(method, path, body, content_type="application/json")

        return cls(send)

    @classmethod
    def at(cls, url, token):
        """Over HTTP."""
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

        def send(method, path, body):
            return requests.request(method, url + path, data=body, headers=headers, timeout=60)

        return cls(send)

    def send(self, method, path, data=None):
        body = data if isinstance(data, bytes) else b"" if data is None else json.dumps(data)
        return self._send(method, f"/api/v1/{path}", body)

    def call(self, method, path, data, expect):
        response = self.send(method, path, data)
        assert response.status_code == expect, response.content[:2000]
        return response.json() if response.content else None

    def get(self, path, expect=200):
        return self.call("GET", path, None, expect)

    def list(self, path):
        return self.get(path)["results"]

    def post(self, path, data=None, expect=200):
        return self.call("POST", path, data, expect)

    def create(self, path, data):
        return self.call("POST", path, data, 201)

    def put(self, path, data, expect=200):
        return self.call("PUT", path, data, expect)

    def patch(self, path, data, expect=200):
        return self.call("PATCH", path, data, expect)

    def delete(self, path, expect=204):
        return self.call("DELETE", path, None, expect)

    def add_card(self, title="Post a digest", **fields):
        return CardHandle(self, self.create("cards/", {"title": title, **fields})["id"])


class CardHandle:
    """A card that is read afresh at each look."""

    def __init__(self, api, id):
        self.api = api
        self.id = id
        self.path = f"cards/{id}/"

    def __getitem__(self, field):
        return self.read()[field]

    def through(self, api):
        return CardHandle(api, self.id)

    def read(self):
        return self.api.get(self.path)

    def post(self, route, data=None, expect=200):
        return self.api.post(f"{self.path}{route}/", data, expect)

    def move(self, step, expect=200):
        return self.post("move", {"step": step}, expect)

    def say(self, text):
        return self.post("messages", {"text": text}, 201)

    def decide(self, decision, expect=200):
        return self.post("decisions", {"decision": decision}, expect)

    @property
    def runs(self):
        """Oldest first."""
        return self.api.list(f"runs/?card={self.id}&limit=1000")[::-1]

    @property
    def messages(self):
        return self.api.list(f"{self.path}messages/")
