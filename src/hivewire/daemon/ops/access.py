"""Operations that hand out and revoke the dashboard's tokens."""

from hivewire.core.agent import Row
from hivewire.daemon.ops.registry import Context, operation
from hivewire.protocol.errors import HiveError, did_you_mean
from hivewire.protocol.events import Label


@operation(loosens=True, fresh=True)
async def sign_in_link(context: Context, device: Label | None = None) -> str:
    origin = context.hive.config.web.public_url if device else context.hub.url
    if origin is None:
        raise HiveError("a device needs an HTTPS front. Set web.public_url in config.toml.")
    return f"{origin.rstrip('/')}/#code={context.hub.tokens.new_code(device)}"


@operation(loosens=True)
async def metrics_token(context: Context, name: Label) -> Row:
    return {"url": f"{context.hub.url}/metrics", "token": context.hub.tokens.grant("metrics", name)}


@operation()
async def devices(context: Context) -> list[Row]:
    return context.hub.tokens.named()


@operation(loosens=True)
async def revoke(context: Context, name: str) -> list[str]:
    tokens = context.hub.tokens
    if not tokens.revoke(None if name == "browsers" else name) and name != "browsers":
        hint = did_you_mean(name, (row["name"] for row in tokens.named()))
        raise HiveError(f'nothing is paired as "{name}".{hint} See: hivewire open --devices')
    return [f"revoked: {name}"]
