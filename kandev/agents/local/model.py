"""`local:<name>`: calls to the server that `kandev up` keeps for that model."""

import time
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from kandev.agents.local.fitting import fit
from kandev.agents.local.status import read_status
from kandev.agents.providers.answers import accept
from kandev.agents.providers.base import ModelError, Prompt, Reply
from kandev.agents.providers.endpoint import Endpoint
from kandev.agents.providers.openai import OpenAIModel
from kandev.agents.providers.specs import DEFAULT_LOCAL_MODEL

PROMPT_TOKENS = 2000
DEFAULT_REPLY_TOKENS = 400
MOST_REPLY_TOKENS = 1000
CUT_SHORT = "\n\n[Cut short at the local model's length limit.]"
# Penalties would punish the quotes and keys that JSON must repeat.
STRUCTURED: dict[str, Any] = {"temperature": 0}
PROSE: dict[str, Any] = {"temperature": 0.3, "top_p": 0.9, "dry_multiplier": 0.8}


@dataclass(frozen=True)
class LocalModel:
    is_local: ClassVar[bool] = True

    name: str

    @property
    def spec(self) -> str:
        return "local" if self.name == DEFAULT_LOCAL_MODEL else f"local:{self.name}"

    def waiting_for(self) -> str | None:
        status = read_status(self.spec)
        return None if status.state in ("ready", "failed") else status.sentence

    def complete(self, prompt: Prompt, deadline: float) -> Reply:
        ends_at = time.monotonic() + deadline
        status = read_status(self.spec)
        if status.state != "ready":
            raise ModelError("model_unavailable", status.sentence)
        server = OpenAIModel(self.name, Endpoint(status.url, status.key, "The local model"))
        max_tokens = min(prompt.max_tokens or DEFAULT_REPLY_TOKENS, MOST_REPLY_TOKENS)
        prompt = replace(fit(prompt, PROMPT_TOKENS), max_tokens=max_tokens)
        answer = server.ask(prompt, ends_at, **(STRUCTURED if prompt.schema else PROSE))
        if answer.ending == "cut_off" and not prompt.schema:
            answer = replace(answer, text=answer.text.rstrip() + CUT_SHORT, ending="complete")
        return accept(answer, server.endpoint)
