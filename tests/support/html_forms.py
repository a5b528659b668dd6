"""Filling in a page's form as a browser without JavaScript would, through Django's client."""

import re
from html import unescape
from html.parser import HTMLParser

from django.test import Client


class Page(HTMLParser):
    """`Page.open(user, url).fill({...}).press("Save")` is the next page."""

    def __init__(self, client, response):
        super().__init__()
        self.client, self.response = client, response
        self.url = response.request["PATH_INFO"]
        self.html = response.content.decode()
        self.values, self.options, self.boxes, self.buttons = {}, {}, {}, []
        self._action = self._inside = None
        self.feed(re.sub(r"\r\n?", "\n", self.html))

    @classmethod
    def open(cls, user, url):
        client = Client()
        client.force_login(user)
        response = client.get(url)
        assert response.status_code == 200, response
        return cls(client, response)

    @property
    def text(self):
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", self.html)).split())

    @property
    def labels(self):
        return [button["label"].strip() for button in self.buttons]

    def fill(self, values):
        for name, value in values.items():
            assert name in self.values, f"no field {name}"
            if name in self.options:
                assert value in self.options[name], f"{name} does not offer {value}"
            if isinstance(value, bool):
                value = self.boxes[name][:value]
            self.values[name] = value
        return self

    def press(self, label):
        """The button with that text, accessible name or value."""
        found = [
            button
            for button in self.buttons
            if label in (button["label"].strip(), button.get("aria-label"), button.get("value"))
        ]
        assert found, f"no button {label} among {self.labels}"
        button = found[0]
        data = {
            name: re.sub(r"\r\n?|\n", "\r\n", value) if isinstance(value, str) else value
            for name, value in self.values.items()
        }
        if "name" in button:
            data[button["name"]] = button.get("value", "")
        url = button.get("formaction") or button["action"] or self.url
        response = self.client.post(url, data, follow=True)
        assert response.status_code == 200, response
        return Page(self.client, response)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        name = attrs.get("name")
        if tag == "form":
            self._action = attrs.get("action")
        elif tag == "button" or attrs.get("type") == "submit":
            if "disabled" not in attrs:
                label = "" if tag == "button" else attrs["value"]
                self.buttons.append({**attrs, "label": label, "action": self._action})
                self._inside = ("button", None) if tag == "button" else None
        elif tag == "input" and name:
            self._add_input(name, attrs)
        elif tag in ("textarea", "select"):
            self._inside, self.values[name] = (tag, name), ""
        elif tag == "option" and self._inside:
            offered = self.options.setdefault(self._inside[1], [])
            offered.append(attrs["value"])
            if "selected" in attrs or len(offered) == 1:
                self.values[self._inside[1]] = attrs["value"]

    def _add_input(self, name, attrs):
        value = attrs.get("value") or ""
        if attrs["type"] == "checkbox":
            self.boxes.setdefault(name, []).append(value or "on")
            self.values.setdefault(name, []).extend([value or "on"] * ("checked" in attrs))
        elif attrs["type"] == "hidden" and name in self.values and not name.startswith("csrf"):
            earlier = self.values[name]
            self.values[name] = [*(earlier if isinstance(earlier, list) else [earlier]), value]
        else:
            self.values[name] = re.sub("[\r\n]", "", value) if attrs["type"] == "text" else value

    def handle_data(self, data):
        match self._inside:
            case ("button", _):
                self.buttons[-1]["label"] += data
            case ("textarea", name):
                self.values[name] += data

    def handle_endtag(self, tag):
        if self._inside and self._inside[0] == tag:
            if tag == "textarea":
                self.values[self._inside[1]] = self.values[self._inside[1]].removeprefix("\n")
            self._inside = None
