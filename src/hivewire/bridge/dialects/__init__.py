"""One module per model API. Their shapes appear nowhere else."""

from hivewire.bridge.dialects.anthropic import Anthropic
from hivewire.bridge.dialects.base import Dialect
from hivewire.bridge.dialects.chat import Chat
from hivewire.bridge.dialects.gemini import Gemini
from hivewire.bridge.dialects.responses import Responses

# The first speaks for its API in errors. All three providers also serve chat completions.
BY_API: dict[str, list[Dialect]] = {
    "openai": [Chat(), Responses()],
    "anthropic": [Anthropic(), Chat()],
    "gemini": [Gemini(), Chat()],
}
