"""A pretend CLI for tasks. It asks the scripted model through a bridge, really writes the files
that it is told to, and exits when it has answered.

usage: python -m hivewire.demo.worker [--resume] --ask PROMPT
"""

import json
import os
import sys
import urllib.request
from pathlib import Path
from typing import Any

URL_VARIABLE = "DEMO_MODEL_URL"
SCRIPT = "tasks"  # unless its prompt names another
ENGINE = f"""
[engines.pretend]
bridge = {{api = "anthropic", base_url_env = "{URL_VARIABLE}"}}
prompt_flags = ["--ask"]
resume_flags = ["--resume"]
"""


def converse(prompt: str, resumes: bool) -> None:
    memory = Path(os.environ["HIVE_HOME"], "agents", os.environ["AGENT_ID"], "conversation")
    messages = json.loads(memory.read_text()) if resumes else [_user(f"RUN:{SCRIPT}")]
    messages.append(_user(prompt))
    while True:
        memory.with_suffix(".new").write_text(json.dumps(messages))
        memory.with_suffix(".new").replace(memory)
        if messages[-1]["role"] == "assistant":
            return
        messages.append({"role": "assistant", "content": (blocks := _ask_model(messages))})
        if calls := [block for block in blocks if block["type"] == "tool_use"]:
            messages.append(_user(list(map(_write, calls))))


def _user(content: object) -> dict[str, object]:
    return {"role": "user", "content": content}


def _ask_model(messages: list[Any]) -> Any:
    body = json.dumps({"model": "claude-haiku-4-5", "tools": ["any"], "messages": messages})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{os.environ[URL_VARIABLE]}/v1/messages", body.encode()) as response:
        return json.load(response)["content"]


def _write(call: dict[str, Any]) -> dict[str, str]:
    Path(Path(call["input"]["file_path"]).name).write_text(call["input"]["content"])
    return {"type": "tool_result", "tool_use_id": call["id"], "content": "written"}


if __name__ == "__main__":
    try:
        converse(sys.argv[-1], "--resume" in sys.argv[:-1])
    except OSError as error:
        sys.exit(str(error))
