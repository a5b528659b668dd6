"""What both forms of the answer's JSON Schema are made of."""

from typing import Any


def strict_object(**properties: Any) -> dict[str, Any]:
    """Providers' strict modes want every property required, and no others allowed."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
