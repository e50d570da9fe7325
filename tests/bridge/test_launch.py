"""`run` with a bridge: finding the upstream, and the bridge's life beside its agent."""

import json
import os
import urllib.error
import urllib.request

import psutil
import pytest

from hivewire import engines
from hivewire.engines.descriptor import Wiring
from hivewire.engines.invocation import Invocation
from hivewire.errors import HiveError
from tests.support.bridge import TOOLS
from tests.support.hive import is_gone, until
from tests.support.ports import fetch

WAITER = ("sh", "-c", "echo $OPENAI_BASE_URL; exec sleep 100")


def post(url, *texts):
    messages = [{"role": "user", "content": text} for text in texts]
    body = json.dumps({"model": "gpt-4o", "messages": messages, "tools": TOOLS}).encode()
    request = urllib.request.Request(f"{url}/chat/completions", body, {"Authorization": "hunter2"})
    return fetch(request).read()


@pytest.fixture
def launch(hive, model):
    def launch(name="bob"):
        env = {"OPENAI_BASE_URL": f"{model.url}/v1", "OPENAI_API_KEY": "hunter2"}
        child = hive.start("run", "--name", name, "--bridge", "openai", *WAITER, env=env)
        url = child.stdout.readline().strip()
        return child, url, until(lambda: hive.agent(name)["bridge_pid"])

    return launch


def test_the_bridge_is_behind_a_secret_path_and_keeps_no_key(hive, model, launch):
    _, url, bridge = launch()
    post(url, "hello")
    assert (model.exchanges[0].path, model.exchanges[0].headers["Authorization"]) == (
        "/v1/chat/completions",
        "hunter2",
    )
    origin, secret, _ = url.rsplit("/", 2)
    for guess in (f"{origin}/v1", f"{origin}/{secret}x/v1", f"{origin}/{secret[:-1]}/v1"):
        with pytest.raises(urllib.error.HTTPError, match="404"):
            post(guess, "hello")
    assert "hunter2" not in str(psutil.Process(bridge).environ())
    assert not any(
        word in str(p.cmdline()) for p in hive.processes() for word in ("hunter2", secret)
    )
    assert not hive.files_containing("hunter2")


def test_a_crashed_bridge_comes_back_at_the_same_address(hive, model, launch):
    _, url, bridge = launch()
    hive.cli("steer", "bob", "use v2")
    post(url, "hello")
    hive.cli("down", ok=False)
    os.kill(bridge, 9)
    post(url, "hello", "again")
    assert "use v2" in model.exchanges[-1].body["messages"][1]["content"]
    assert hive.agent()["bridge_pid"] not in (None, bridge)


def test_no_bridge_outlives_its_agent_even_with_the_daemon_gone(hive, launch):
    child, _, _ = launch()
    hive.kill_daemon()
    child.kill()
    until(lambda: not hive.processes(), seconds=15)


def test_stop_one_and_stop_all(hive, launch):
    (one, _, first), (two, _, second), (three, _, _) = map(launch, ("a", "b", "c"))
    assert [row["bridge_pid"] for row in hive.json("bridges")][:2] == [first, second]
    hive.cli("bridges", "--stop", "a")
    assert one.wait() and is_gone(first) and not is_gone(second)
    hive.cli("down", "--force")
    assert two.wait() and three.wait()
    until(lambda: not hive.processes(), seconds=15)


def test_an_engine_from_the_config(hive, model):
    hive.configure(
        '[engines.mine]\nprograms = ["sh"]\nbridge = {api = "gemini", base_url_env = "MY_URL", '
        f'inbox_delivery = "terminal", upstream = "{model.url}"}}\n'
    )
    said = hive.cli("run", "sh", "-c", "echo $AGENT_ID $NO_PROXY $MY_URL").stdout
    assert said.startswith("shop-mine 127.0.0.1 http://127.0.0.1:")


def test_a_launch_that_is_not_sure_is_refused(hive):
    own = hive.json("status")["url"]
    for options, said in (
        (["--bridge", "openai"], "--upstream https://api.openai.com/v1"),
        (["--bridge", "openai", "--upstream", "api.example"], "not an http"),
        (["--bridge", "openai", "--upstream", own], "hivewire itself"),
        (["--engine", "claude", "--upstream", own], "need --bridge"),
        (["--engine", "aider", "--deny", "Bash"], "--model"),
    ):
        assert said in hive.error("run", *options, "true")
    aider = ["run", "--engine", "aider", "--deny", "Bash", "true", "--model", "4o"]
    assert "no tool calls" in hive.error(*aider)
    assert hive.op("ps") == []


@pytest.fixture
def locate(cold_hive):
    def locate(engine, *args, files=(), **env):
        for name, content in dict(files).items():
            path = cold_hive.user_home / name
            path.parent.mkdir(exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content))
        site = Invocation(list(args), cold_hive.env | env, cold_hive.project)
        return engines.get(engine).bridge.locate(site)

    return locate


def test_where_aider_would_go(locate):
    assert locate("aider", ANTHROPIC_API_KEY="k", OPENAI_API_KEY="k").api == "anthropic"
    assert "deepseek" in locate("aider", "--model=r1", OPENAI_BASE_URL="env").upstream
    steps = [
        ((), {}, {}, "https://api.openai.com/v1"),
        ((), {}, {"OPENAI_API_BASE": "env"}, "env"),
        ((), {"shop/.env": "OPENAI_API_BASE=dotenv\r\n"}, {"OPENAI_API_BASE": "env"}, "dotenv"),
        ((), {".aider.conf.yml": "\ufeffopenai-api-base: conf"}, {}, "conf"),
        (("--openai-api-base", "flag"), {}, {}, "flag"),
        (("--openai-api-base", "flag"), {}, {"OPENAI_BASE_URL": "url"}, "url"),
        (("--set-env", "OPENAI_BASE_URL=set"), {}, {"OPENAI_BASE_URL": "url"}, "set"),
    ]
    for args, files, env, expected in steps:
        assert locate("aider", "--model", "4o", *args, files=files, **env).upstream == expected
    pinned = {"shop/.aider.model.settings.yml": "- name: gpt-4o\n  extra_params: {api_base: x}"}
    with pytest.raises(HiveError, match="go round the bridge"):
        locate("aider", "--model", "gpt-4o", files=pinned)
    with pytest.raises(HiveError, match="cannot tell"):
        locate("aider", "--model", "groq/llama")


@pytest.mark.parametrize("host", ["api.cerebras.ai", "api.fireworks.ai", "open.bigmodel.cn"])
def test_qwen_is_not_bridged_to_a_provider_that_it_knows_by_its_host(locate, host):
    with pytest.raises(HiveError, match="shapes its requests"):
        locate("qwen", OPENAI_BASE_URL=f"https://{host}/v1")


def test_where_qwen_would_go(locate, tmp_path):
    assert locate("qwen").upstream is None
    user = '// mine\n{"security": {"auth": {"baseUrl": "https://settings"}}}'
    assert locate("qwen", files={".qwen/settings.json": user}).upstream == "https://settings"
    assert locate("qwen", files={"shop/.env": "OPENAI_BASE_URL=dotenv"}).upstream == "dotenv"
    assert locate("qwen", OPENAI_BASE_URL="env").upstream == "env"
    assert locate("qwen", "--openai-base-url=flag", OPENAI_BASE_URL="env").upstream == "flag"

    entries = [
        {"id": "m", "baseUrl": "$MINE", "apiKey": "hunter2"},
        {"id": "n", "baseUrl": "other"},
    ]
    project = {"shop/.qwen/settings.json": {"modelProviders": {"openai": entries}}}
    route = locate("qwen", "-m", "m", files=project, OPENAI_BASE_URL="env", MINE="provider")
    attachment = route.point("bridge", Wiring(tmp_path, str, "", ""))
    assert route.upstream == "provider" and "hunter2" not in str(attachment.files)
    assert {"bridge", "other"} <= set(attachment.env.values())
    assert "OPENAI_BASE_URL" not in attachment.env

    wary = {".qwen/settings.json": {"security": {"folderTrust": {"enabled": True}}}}
    assert locate("qwen", "-m", "m", files=wary, OPENAI_BASE_URL="env").upstream is None
