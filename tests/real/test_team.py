"""Two hives of one team, and a collector of spans, with real CLIs."""

import pytest

from hivewire.demo.model_server import ModelServer
from hivewire.demo.script import Step
from tests.support import clis
from tests.support.collector import Collector, attributes
from tests.support.hive import until
from tests.support.team import sync_quickly

pytestmark = pytest.mark.slow


def test_a_rule_denies_on_both_and_ones_spending_stops_the_other(team, lead, hive, model):
    with ModelServer() as other_model:
        claude, codex = clis.Claude(lead, other_model), clis.Codex(hive, model)
        sync_quickly(lead, hive)
        lead.cli("deny", "--team", "Edit(forbidden)")
        lead.cli("budget", "--team", "--usd", "2")
        until(lambda: hive.op("caps"))
        for cli in (claude, codex):
            cli.run(
                cli.model.script("try", [cli.shell(f"touch {n}") for n in ("forbidden", "fine")])
            )
            assert cli.wrote("fine") and not cli.wrote("forbidden")

        hold = clis.Hold()
        late = Step(calls=codex.shell("touch late").calls, before=hold)
        running = codex.start(model.script("late", [late]))
        hold.reached()
        claude.run(other_model.script("dear", [Step("Done.", output_tokens=400_000)]), ok=None)
        until(lambda: hive.agent()["over_budget"])
        hold.release()
        running.communicate(timeout=60)
    assert not codex.wrote("late")
    own = {"lead": lead.op("cost")[0]["usd"], "ada": hive.op("cost")[0]["usd"]}
    until(lambda: {name: usd for name, (_, usd) in team.costs().items()} == pytest.approx(own))


@pytest.mark.parametrize("cli", [clis.Claude, clis.Qwen], ids=["hooks", "bridge"], indirect=True)
def test_spans(cli, hive, model):
    with Collector() as collector:
        collector.serve(hive)
        cli.run(model.script("job", [cli.shell("touch one"), cli.shell("touch two")]))
        [cost] = hive.op("cost")
        requests = collector.named("chat", cost["requests"])
        [turn], calls = collector.named("invoke_agent"), collector.named("execute_tool", 2)
    assert len(calls) == 2 and {span.parent_span_id for span in calls} == {turn.span_id}
    assert sum(span.parent_span_id == turn.span_id for span in requests) >= 3
    assert (
        sum(attributes(span)["gen_ai.usage.output_tokens"] for span in requests) == cost["output"]
    )
    assert attributes(turn)["hivewire.outcome"] == "done"
