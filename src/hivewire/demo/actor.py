"""A pretend coding agent. It asks the scripted model, fires the real shim and obeys the answers,
but only acts its tools out.

usage: python -m hivewire.demo.actor NAME MODEL_URL
"""

import contextlib
import json
import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from typing import Any
from uuid import uuid4

from hivewire import engines
from hivewire.demo.cast import CAST, Role
from hivewire.protocol.paths import HivePaths
from hivewire.shim.install import hook_command

TOOL_SECONDS = 1.2
REST_SECONDS = 3.0


class Stopped(Exception):
    pass


class Actor:
    def __init__(self, role: Role, model_url: str) -> None:
        self._role, self._session = role, str(uuid4())
        self._model_host = model_url.removeprefix("http://")

    def live(self) -> None:
        director = os.getppid()
        self._hook("SessionStart", model=self._role.model)
        while os.getppid() == director:
            with contextlib.suppress(Stopped):
                self._turn()
            time.sleep(REST_SECONDS)

    def _turn(self) -> None:
        heard = self._hook("UserPromptSubmit")
        while calls := self._ask_model(heard.get("additionalContext", "")):
            for call in calls:
                heard = self._use(tool_name=call["name"], tool_input=call["input"])
        self._hook("Stop")

    def _use(self, **call: Any) -> dict[str, Any]:
        if "permissionDecision" in self._hook("PreToolUse", **call):
            time.sleep(TOOL_SECONDS)
            return {}
        if "publish" in call["tool_input"].get("command", ""):
            self._hook("PermissionRequest", **call)
            time.sleep(4 * TOOL_SECONDS)
        time.sleep(TOOL_SECONDS)
        return self._hook("PostToolUse", **call, tool_response=str(uuid4()))

    def _ask_model(self, context: str) -> list[dict[str, Any]]:
        message = {"role": "user", "content": f"RUN:{self._role.name} {context}"}
        request = {"model": self._role.model, "tools": ["any"], "messages": [message]}
        server = HTTPConnection(self._model_host)
        server.request("POST", "/v1/messages", json.dumps(request))
        reply = json.load(server.getresponse())
        used, written = reply["usage"]["input_tokens"], reply["usage"]["output_tokens"]
        window = {"total_input_tokens": used, "context_window_size": self._role.window}
        self._hook("Status", context_window=window)
        fresh = used // 20  # most of a real agent's context is read from the cache
        counts = {"input": fresh, "cache_read": used - fresh, "output": written}
        self._hook("CostSample", model=reply["model"], **counts)
        return [block for block in reply["content"] if block["type"] == "tool_use"]

    def _hook(self, event: str, **fields: Any) -> dict[str, Any]:
        command = hook_command(HivePaths.from_environment(), engines.GENERIC, event)
        payload = json.dumps({"session_id": self._session, **fields}).encode()
        printed = subprocess.run(command, shell=True, input=payload, stdout=subprocess.PIPE).stdout
        reply = json.loads(printed or "{}")
        if reply.get("continue") is False:
            raise Stopped
        return dict(reply.get("hookSpecificOutput", {}))


if __name__ == "__main__":
    Actor(next(role for role in CAST if role.name == sys.argv[1]), sys.argv[2]).live()
