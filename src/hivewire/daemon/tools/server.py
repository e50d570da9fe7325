"""The official SDK's server, hosted in ours. It is loaded for the first agent with tools."""

import logging
from collections.abc import AsyncIterator, MutableMapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import msgspec
from aiohttp import web
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from hivewire import __version__
from hivewire.core.agents.agent import Agent
from hivewire.daemon import operations
from hivewire.daemon.agents.watcher import Watcher
from hivewire.daemon.runtime import Runtime
from hivewire.daemon.tools.route import Answer
from hivewire.daemon.tools.table import TOOLS, Caller, Tool
from hivewire.engines.descriptor import SERVER
from hivewire.errors import HiveError

Context = ServerRequestContext[Any, Any]


@asynccontextmanager
async def serving(runtime: Runtime, watcher: Watcher) -> AsyncIterator[Answer]:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        offered = _offered(_agent_of(context)).items()
        return types.ListToolsResult(tools=[_declare(name, tool) for name, tool in offered])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> Any:
        agent, failed = _agent_of(context), False
        perform = partial(operations.perform, runtime, watcher, caller=agent)
        given = {key: value for key, value in (params.arguments or {}).items() if value is not None}
        try:
            if not (tool := _offered(agent).get(params.name)):
                raise HiveError(f'you have no tool "{params.name}".')
            arguments = _checked(params.name, tool, given)
            words = await tool.run(Caller(agent, tool.operation, perform), **arguments)
        except HiveError as error:
            words, failed = f"Error: {error}", True
        return types.CallToolResult(content=[types.TextContent(text=words)], is_error=failed)

    logging.getLogger("mcp").setLevel(logging.CRITICAL)  # it would log what agents have sent
    server = Server(SERVER, version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        yield partial(_through_asgi, manager)


def _checked(name: str, tool: Tool, given: dict[str, Any]) -> dict[str, Any]:
    """Models often give a number for an id, and one item for a list."""
    fields = _declare(name, tool).input_schema["properties"]
    for key, value in given.items():
        if fields.get(key, {}).get("type") == "array":
            given[key] = list(map(str, value if isinstance(value, list) else [value]))
    try:
        return msgspec.structs.asdict(msgspec.convert(given, tool.arguments, strict=False))
    except msgspec.ValidationError as error:
        raise HiveError(f"{error}. It takes: {', '.join(fields) or 'nothing'}") from None


def _agent_of(context: Context) -> Agent:
    assert context.request
    agent: Agent = context.request.scope["agent"]
    return agent


def _offered(agent: Agent) -> dict[str, Tool]:
    return {name: tool for name, tool in TOOLS.items() if agent.god or not tool.for_gods}


def _declare(name: str, tool: Tool) -> types.Tool:
    schema = msgspec.json.schema(tool.arguments)["$defs"][name]
    return types.Tool(name=name, description=tool.description, input_schema=schema)


async def _through_asgi(
    manager: StreamableHTTPSessionManager, request: web.Request, agent: Agent
) -> web.Response:
    response, parts = web.Response(), []
    waiting = [{"type": "http.disconnect"}, {"type": "http.request", "body": await request.read()}]

    async def receive() -> Any:
        return waiting.pop() if len(waiting) > 1 else waiting[0]

    async def send(message: MutableMapping[str, Any]) -> None:
        response.set_status(message.get("status", response.status))
        response.headers.update({k.decode(): v.decode() for k, v in message.get("headers", ())})
        parts.append(message.get("body", b""))

    scope = {
        "type": "http",
        "method": request.method,
        "path": request.path,
        "query_string": b"",
        "headers": [(name.lower(), value) for name, value in request.raw_headers],
        "agent": agent,
    }
    await manager.handle_request(scope, receive, send)
    response.body = b"".join(parts)
    return response
