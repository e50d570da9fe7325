"""A pretend coding agent. It asks the scripted model, directly with the real shim as its hooks or
through a real bridge, and obeys the answers; but it only acts its tools out.

usage: python -m hivewire.demo.actor NAME
"""

import json
import os
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from typing import Any
from uuid import uuid4

from hivewire import engines
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.demo.cast import CAST, Role
from hivewire.demo.worker import URL_VARIABLE
from hivewire.errors import HiveError
from hivewire.platform.paths import HivePaths
from hivewire.protocol.jsonio import Json
from hivewire.shim.install import hook_command

TOOL_SECONDS = 1.3


class Stopped(Exception):
    pass


class Actor:
    def __init__(self, role: Role) -> None:
        self._role, self._session = role, str(uuid4())
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def live(self) -> None:
        director = os.getppid()
        self._hook("SessionStart", model=self._role.model)
        while os.getppid() == director:
            rest = 3.0
            with suppress(Stopped):
                self._turn()
                rest = self._role.rest
            time.sleep(rest)

    def _turn(self) -> None:
        self._hook("UserPromptSubmit", prompt=self._role.goal)
        messages: list[Json] = [{"role": "user", "content": f"RUN:{self._role.name}"}]
        while calls := self._ask_model(messages):
            results = [
                {"type": "tool_result", "tool_use_id": call["id"], "content": self._use(call)}
                for call in calls
            ]
            messages += [
                {"role": "assistant", "content": calls},
                {"role": "user", "content": results},
            ]
        self._hook("Stop", last_assistant_message="That is done, and the tests pass.")

    def _use(self, block: Json) -> str:
        call = {"tool_name": block["name"], "tool_input": block["input"]}
        if "permissionDecision" in self._hook("PreToolUse", **call, patience=600):
            time.sleep(TOOL_SECONDS)
            return "denied"
        if block["name"] == "Mail":
            with suppress(HiveError):  # the other may not be here yet
                Client().call_running(api.mail_send, letter=block["input"])
        time.sleep(TOOL_SECONDS / (4 if self._role.stuck else 1))
        result = "1 test failed" if self._role.stuck else f"result {uuid4().int}"
        self._hook("PostToolUse", **call, tool_response=result)
        return result

    def _ask_model(self, messages: list[Json]) -> list[Json]:
        body = json.dumps({"model": self._role.model, "tools": ["any"], "messages": messages})
        with self._opener.open(
            f"{os.environ[URL_VARIABLE]}/v1/messages", body.encode()
        ) as response:
            reply = json.load(response)
        usage = reply["usage"]
        if not usage["output_tokens"]:  # the bridge has answered in the model's place
            raise Stopped
        counts = {"input": usage["input_tokens"], "cache_read": usage["cache_read_input_tokens"]}
        window = {
            "total_input_tokens": sum(counts.values()),
            "context_window_size": self._role.window,
        }
        counts["output"] = usage["output_tokens"]
        self._hook("CostSample", model=reply["model"], context_window=window, **counts)
        return [block for block in reply["content"] if block["type"] == "tool_use"]

    def _hook(self, event: str, **fields: Any) -> Json:
        if self._role.bridged:
            return {}
        command = hook_command(HivePaths.from_environment(), engines.GENERIC, event)
        payload = json.dumps({"session_id": self._session, **fields}).encode()
        printed = subprocess.run(command, shell=True, input=payload, stdout=subprocess.PIPE).stdout
        reply = json.loads(printed or "{}")
        if reply.get("continue") is False:
            raise Stopped
        return dict(reply.get("hookSpecificOutput", {}))


if __name__ == "__main__":
    Actor(next(role for role in CAST if role.name == sys.argv[1])).live()
