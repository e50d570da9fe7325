"""The real CLIs that have a resident shim, when that is killed."""

from dataclasses import replace

import pytest

from tests.support import clis
from tests.support.hive import is_gone, until


@pytest.mark.parametrize("kind", [clis.Claude, clis.Pi, clis.OpenCode], ids=lambda k: k.engine)
@pytest.mark.parametrize("victims", ["resident", "all"])
def test_no_gate_opens(kind, victims, hive, model):
    def kill():
        [(keeper, resident)] = hive.residents()
        if victims == "all":
            hive.kill_daemon(for_good=True)
        for each in (keeper, resident)[victims == "resident" :]:
            each.kill()
            until(lambda each=each: is_gone(each.pid))
        killed.append(resident)

    cli, killed = kind(hive, model), []
    hive.op("deny", rule="Bash(touch forbidden*)")
    steps = [cli.shell("touch first"), replace(cli.shell("touch forbidden"), before=kill)]
    cli.run(model.script("main", [*steps, cli.shell("touch last")]), ok=None)
    assert killed and cli.wrote("first") and not cli.wrote("forbidden")
    assert cli.wrote("last") == (victims == "resident")
