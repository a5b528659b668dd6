from collections.abc import Mapping
from typing import IO, Any

from rest_framework.parsers import JSONParser

from kandev.errors import Refusal
from workflows.formats.documents import decode, load_json
from workflows.limits import MAX_BYTES
from workflows.problems import UnreadableError


class DocumentParser(JSONParser):
    """Reads a request as a file is read, so that the same limits hold."""

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return load_json(decode(stream.read(MAX_BYTES + 1))).data
        except UnreadableError as error:
            problems = [problem.to_json() for problem in error.problems]
            raise Refusal("parse_error", str(error), problems=problems) from error
