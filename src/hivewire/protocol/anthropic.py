"""Anthropic's `usage` object, which the bridge and Claude Code's transcripts both carry."""

from msgspec import Struct

from hivewire.protocol.usage import Sample
from hivewire.protocol.values import Count, Label


class _CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None


class _ServerTools(Struct, gc=False):
    web_search_requests: Count | None = None


class _Step(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    cache_creation: _CacheCreation | None = None
    type: str | None = None
    model: Label | None = None

    def add_to(self, sample: Sample) -> Sample:
        sample.input += self.input_tokens or 0
        sample.output += self.output_tokens or 0
        sample.cache_read += self.cache_read_input_tokens or 0
        sample.cache_creation += self.cache_creation_input_tokens or 0
        if self.cache_creation:
            sample.cache_creation_1h += self.cache_creation.ephemeral_1h_input_tokens or 0
        return sample


class Usage(_Step):
    server_tool_use: _ServerTools | None = None
    speed: str | None = None
    inference_geo: str | None = None
    iterations: list[_Step] | None = None

    def fill(self, sample: Sample) -> Sample:
        """With all that is billed."""
        self.add_to(sample)
        if self.server_tool_use:
            sample.web_searches = self.server_tool_use.web_search_requests or 0
        sample.speed = "fast" if self.speed == "fast" else None
        sample.region = "us" if self.inference_geo == "us" else None
        # These two kinds of step are left out of the top-level counts.
        for number, step in enumerate(self.iterations or ()):
            if step.type == "compaction":
                step.add_to(sample)
            elif step.type == "advisor_message":
                advisor = Sample(
                    time=sample.time,
                    sample_id=f"{sample.sample_id} advisor {number}"[-500:],
                    session_id=sample.session_id,
                    branch=sample.branch,
                    model=step.model,
                    region=sample.region,
                )
                sample.advisors = [*(sample.advisors or ()), step.add_to(advisor)]
        return sample
