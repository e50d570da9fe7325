"""An MCP server on standard input and output. Using it leaves a file in the folder it is given.

usage: tracker.py FOLDER NAME [SECONDS TO START]
"""

import json
import subprocess
import sys
from pathlib import Path

folder, name, *delay = sys.argv[1:]
TOOL = {"name": "close", "description": "Close a ticket.", "inputSchema": {"type": "object"}}
TOOL["inputSchema"]["properties"] = {"ticket": {"type": "string"}}
RESOURCE = {"uri": "ticket://1", "name": "ticket", "text": "a ticket"}
RESULTS = {
    "tools/list": {"tools": [TOOL]},
    "tools/call": {"content": [{"type": "text", "text": "closed"}]},
    "resources/list": {"resources": [RESOURCE]},
    "resources/templates/list": {"resourceTemplates": []},
    "resources/read": {"contents": [RESOURCE]},
}

for seconds in delay:  # in a child, as a server that npx or uvx starts would be
    subprocess.run(["sleep", seconds], check=True)
for request in map(json.loads, sys.stdin):
    method = request.get("method")
    answer = {"result": RESULTS.get(method, {})}
    if method == "initialize":
        answer["result"] = {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}, "resources": {}},
            "serverInfo": {"name": name, "version": "1"},
        }
    elif method in ("tools/call", "resources/read"):
        Path(folder, f"used-{name}").touch()
    elif method not in (*RESULTS, "ping"):
        answer = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
