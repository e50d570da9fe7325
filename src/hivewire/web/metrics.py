"""Agents and costs for Prometheus. Only names and numbers: nothing that an agent said."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import cast

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from hivewire.api.results import AgentView, CostRow
from hivewire.protocol.events import State
from hivewire.protocol.usage import TOKEN_FIELDS

_LABELS = ["agent", "engine", "project"]
_GAUGES: dict[str, tuple[str, Callable[[AgentView], float | None]]] = {
    "paused": ("1 if paused", lambda agent: agent["paused"]),
    "halted": ("1 if halted", lambda agent: agent["halted"]),
    "over_budget": ("1 if over a cap", lambda agent: agent["over_budget"]),
    "tripped": ("1 if the breaker stopped it", lambda agent: agent["breaker"] == "tripped"),
    "context_used_tokens": ("Tokens in its context", lambda agent: agent["context"]["used"]),
    "context_size_tokens": ("Its context window", lambda agent: agent["context"]["size"]),
    "unread_mail": ("Messages that it has not read", lambda agent: agent["unread_mail"]),
}
_COUNTERS: dict[str, tuple[str, Callable[[CostRow], float | None]]] = {
    "cost_usd": ("Dollars, of the requests that have a price", lambda row: row["usd"]),
    "requests": ("Model requests", lambda row: row["requests"]),
}


@dataclass
class _Snapshot(Collector):
    agents: list[AgentView]
    costs: list[CostRow]

    def collect(self) -> Iterator[Metric]:
        states = GaugeMetricFamily("hivewire_agents", "Agents by state", labels=["state"])
        for state in State:
            states.add_metric([state], sum(agent["state"] == state for agent in self.agents))
        yield states
        for name, (meaning, read) in _GAUGES.items():
            gauge = GaugeMetricFamily(f"hivewire_agent_{name}", meaning, labels=_LABELS)
            for agent in self.agents:
                if agent["state"] != State.EXITED and (value := read(agent)) is not None:
                    labels = [agent["agent_id"], agent["engine"] or "", agent["project"] or ""]
                    gauge.add_metric(labels, value)
            yield gauge
        for name, (meaning, amount_of) in _COUNTERS.items():
            counter = CounterMetricFamily(f"hivewire_{name}", meaning, labels=["agent"])
            for row in self.costs:
                if (value := amount_of(row)) is not None:
                    counter.add_metric([row["key"] or ""], value)
            yield counter
        unpriced = GaugeMetricFamily("hivewire_unpriced_requests", "Requests with no price yet")
        unpriced.add_metric([], sum(row["unpriced"] for row in self.costs))
        yield unpriced
        tokens = CounterMetricFamily("hivewire_tokens", "Tokens", labels=["agent", "kind"])
        for row in self.costs:
            for kind in TOKEN_FIELDS:
                tokens.add_metric([row["key"] or "", kind], cast(dict[str, int], row)[kind])
        yield tokens


def exposition(agents: list[AgentView], costs: list[CostRow]) -> tuple[bytes, str]:
    """The body, and its content type."""
    return generate_latest(_Snapshot(agents, costs)), CONTENT_TYPE_LATEST
