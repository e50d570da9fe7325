"""Operations on the daemon itself, its notifications, and its dashboard's tokens."""

import asyncio
import os

from hivewire import __version__
from hivewire.api import operations as api
from hivewire.api.results import Channel, Device, MetricsToken, Status
from hivewire.daemon.agents import suspending
from hivewire.daemon.operations import processes
from hivewire.daemon.operations.registry import Context, handles
from hivewire.errors import HiveError, did_you_mean
from hivewire.notify import channels, sending
from hivewire.platform.tmux import Tmux
from hivewire.protocol import offline
from hivewire.protocol.values import Label


@handles(api.status)
async def status(context: Context) -> Status:
    runtime = context.runtime
    return {
        "pid": os.getpid(),
        "url": runtime.url,
        "version": __version__,
        "store_failure": runtime.store_failure,
        "damaged": runtime.damaged_copy(),
        "otlp_failure": context.runtime.otlp_failure,
        "imports_history": context.watcher.history.is_on,
    }


@handles(api.reload)
async def reload(context: Context) -> None:
    context.runtime.reload_config()
    await context.watcher.repricer.finish(seconds=1)


@handles(api.make_way)
async def make_way(context: Context) -> None:
    context.runtime.stop()


@handles(api.down, fresh=True)
async def down(context: Context, *, force: bool) -> list[str]:
    runtime = context.runtime
    running = [agent for agent in context.hive.present() if agent.process]
    if running and not force:
        names = ", ".join(agent.agent_id for agent in running)
        raise HiveError(f"still running: {names}. To stop all the same: hivewire down --force")
    ended = processes.bridged(context) if force else []
    ended += [agent for agent in running if agent.launch.tmux_session and agent not in ended]
    lines = await processes.end_all(context, ended)
    await asyncio.to_thread(Tmux(runtime.paths).close_all)
    offline.stand_down(str(runtime.paths.home))
    runtime.stop()
    freed = [agent for agent in running if agent not in ended]
    for agent in freed:
        if agent.process:
            agent.process.suspended = None
    suspending.review(runtime)
    return lines + [f"{agent.agent_id} goes on, unwatched and ungated" for agent in freed]


@handles(api.notifiers)
async def notifiers(context: Context, *, test: bool) -> list[Channel]:
    context.runtime.reload_config()
    chosen = channels.chosen(context.hive.config.notify)
    message = ("hivewire", "This is a test. Notifications work.")
    failures = await asyncio.gather(*(sending.send(each, [message]) for each in chosen if test))
    rows = [Channel(channel=channels.name_of(channel)) for channel in chosen]
    for row, failure in zip(rows, failures, strict=False):
        row["ok"], row["result"] = failure is None, failure or "sent"
    return rows


def _check_name(name: str | None) -> None:
    if name and name.strip().lower() == "browsers":
        raise HiveError('"browsers" stands for all browsers. Choose another name.')


@handles(api.sign_in_link, fresh=True)
async def sign_in_link(context: Context, *, device: Label | None = None) -> str:
    _check_name(device)
    origin = context.hive.config.web.public_url if device else context.runtime.url
    if origin is None:
        raise HiveError("a device needs an HTTPS front. Set web.public_url in config.toml.")
    return f"{origin.rstrip('/')}/#code={context.runtime.store.tokens.new_code(device)}"


@handles(api.metrics_token)
async def metrics_token(context: Context, *, name: Label) -> MetricsToken:
    _check_name(name)
    if any(
        (d["name"], d["kind"]) == (name, "device") for d in context.runtime.store.tokens.named()
    ):
        raise HiveError(f'a device is paired as "{name}". Choose another name.')
    token = context.runtime.store.tokens.grant("metrics", name)
    return {"url": f"{context.runtime.url}/metrics", "token": token}


@handles(api.devices)
async def devices(context: Context) -> list[Device]:
    return context.runtime.store.tokens.named()


@handles(api.revoke)
async def revoke(context: Context, *, name: str) -> list[str]:
    tokens = context.runtime.store.tokens
    if name == "browsers":
        tokens.revoke(None)
    if not tokens.revoke(name) and name != "browsers":
        hint = did_you_mean(name, (device["name"] for device in tokens.named()))
        raise HiveError(f'nothing is paired as "{name}".{hint} See: hivewire open --devices')
    return [f"revoked: {name}"]
