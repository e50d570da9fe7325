"""Commands for agents in the background."""

import os
import sys
from typing import Any

import click

from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, launching, output, waiting, work
from hivewire.errors import HiveError

_name = click.argument("name", shell_complete=arguments.agent_names)


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--wait", is_flag=True, help="Return when its turn has ended, and print the result.")
@waiting.timeout
@arguments.as_json
@launching.launch_options
def spawn(wait: bool, timeout: float | None, as_json: bool, **options: Any) -> None:
    """Run a CLI in the background, and print its name.

    It gets this shell's environment, and a terminal in hivewire's own tmux server. With --wait,
    the status is 0 only if the turn ended normally.

    \b
    Example:
      hivewire spawn --name bob --worktree --prompt "fix the flaky checkout test" codex
    """
    if timeout is not None and not wait:
        raise click.UsageError("--timeout needs --wait.")
    if wait and options["prompt"] is None and len(options["command"]) < 2:
        raise click.UsageError("--wait needs a prompt to wait for: give --prompt.")
    name = _spawn(client := Client(), says_name=not (wait or as_json), **options)
    is_late = wait and waiting.wait_for(client, [name], "ended", timeout)[1]
    if wait or as_json:
        work.print_result(found := client.call(api.result, name=name), as_json)
        if wait and (is_late or found["stop_reason"] != "done"):
            sys.exit(waiting.TIMED_OUT if is_late else 1)


def _spawn(client: Client, says_name: bool = True, **options: Any) -> str:
    from hivewire.launch import spawning

    asked, plan = launching.planned(client, in_background=True, **options)
    name, remarks = spawning.spawn(client, asked, plan, output.remark)
    output.say([name] * says_name)
    for line in [f"{name} is on the wire. Its terminal: hivewire attach {name}", *remarks]:
        output.remark(f"hivewire: {line}")
    return name


@click.command()
@_name
def attach(name: str) -> None:
    """Enter a spawned agent's terminal. Ctrl-b d leaves it running.

    \b
    Example:
      hivewire attach bob
    """
    from hivewire.platform.tmux import Tmux

    client = Client()
    command = Tmux(client.paths).attach_command(client.call(api.attach, name=name))
    if not sys.stdin.isatty():
        raise HiveError(f"attach needs a terminal. Try: hivewire peek {name}")
    os.execve(command[0], command, {k: v for k, v in os.environ.items() if k != "TMUX"})


@click.command()
@_name
def peek(name: str) -> None:
    """Print a spawned agent's screen.

    \b
    Example:
      hivewire peek bob
    """
    output.say(Client().call(api.peek, name=name))


@click.command()
@arguments.who_and()
def kill(words: tuple[str, ...], project: str | None, everyone: bool) -> None:
    """End agents, and all the processes that they have started.

    \b
    Example:
      hivewire kill bob
    """
    output.say(Client().call(api.kill, **arguments.split_who(words, project, everyone)[0]))


@click.command()
@arguments.who_and(projects=False)
def restore(words: tuple[str, ...], everyone: bool) -> None:
    """Bring back agents that were lost to a reboot.

    Each comes back in the background, idle, in its own conversation and with its gates. It gets
    this shell's environment.

    \b
    Example:
      hivewire restore --all
    """
    from hivewire import engines
    from hivewire.config.loading import load_config

    client, failed = Client(), []
    known = engines.Catalogue(load_config(client.paths.config, with_rules=False).engines).engines
    lost = client.call(api.restorable, who=arguments.split_who(words, None, everyone)[0]["who"])
    for agent in lost:
        name, engine = agent["agent_id"], known.get(agent["engine"])
        resume = bool(agent["session_id"] and engine and engine.resume_flags)
        same = {"name": name, "engine": engine and engine.name, **agent["options"]}
        try:
            if same.get("upstream") == "":
                raise HiveError("its --upstream may hold a key, so was not kept. Spawn it again.")
            os.chdir(agent["cwd"])
            _spawn(client, command=[agent["program"]], resume=resume, **same)
        except (HiveError, OSError) as error:
            failed.append(f"{name}: {error}")
            continue
        if not resume:
            output.remark(f"hivewire: {name} has no conversation to continue, so starts a new one")
        if agent["had_arguments"]:
            output.remark(f"hivewire: {name} runs without its CLI's arguments, which are not kept")
    if failed:
        raise HiveError(f"not restored: {' '.join(failed)}")
    if not lost:
        output.remark("No agent was lost. See: hivewire ps -a")
