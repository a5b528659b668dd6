"""Refusals: a write that did not happen, with a stable code that every surface can show."""

from typing import Any


class Refusal(Exception):
    status = 400

    def __init__(self, code: str, message: str, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    def to_json(self) -> dict[str, Any]:
        return {"code": self.code, "message": self.message, **self.details}


class Forbidden(Refusal):
    status = 403


class Gone(Refusal):
    """The thing was deleted between being fetched and being locked."""

    status = 404


class TooLarge(Refusal):
    status = 413


class Conflict(Refusal):
    status = 409
