"""The `prices` command."""

from typing import TYPE_CHECKING

import click

from hivewire import __version__
from hivewire.api import operations as api
from hivewire.api.client import Client
from hivewire.cli import arguments, output
from hivewire.errors import HiveError
from hivewire.platform.paths import write_private

if TYPE_CHECKING:
    from hivewire.api.results import PriceView

MAX_LIST_BYTES = 50_000_000
FETCH_SECONDS = 30


@click.command()
@click.argument("model", required=False, metavar="[MODEL | update]")
@click.option(
    "--url", metavar="URL", envvar="HIVEWIRE_PRICES_URL", help="For update: a mirror of the list."
)
@arguments.as_json
def prices(model: str | None, url: str | None, as_json: bool) -> None:
    """Show what models cost, or fetch the current price list.

    Prices are in dollars per million tokens. With no MODEL, it lists those that you have used.
    Fetching the list also prices earlier requests that had no price.

    \b
    Example:
      hivewire prices claude-opus-5
      hivewire prices update
    """
    client = Client()
    if model == "update":
        output.say(_update(client, url))
        return
    rows = client.call(api.prices, model=model)
    header = ["MODEL", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "SOURCE"]
    nothing = "No model has been used yet. Name one: hivewire prices MODEL"
    output.print_listing(rows, header, _cells, as_json, nothing, fit=False)
    if not as_json and any(row["source"] is None for row in rows):
        output.remark("? No price is known. Try hivewire prices update, or add it to config.toml.")


def _cells(row: "PriceView") -> list[str]:
    rates = (row["input"], row["output"], row["cache_read"], row["cache_creation"])
    source = ": ".join(filter(None, [row["source"], row["provider"]]))
    return [row["model"], *("?" if rate is None else f"${rate:g}" for rate in rates), source]


def _update(client: Client, url: str | None) -> list[str]:
    """The daemon never uses the network, so the list is fetched here."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    from genai_prices.update_prices import DEFAULT_UPDATE_URL

    from hivewire import price_list

    url = url or DEFAULT_UPDATE_URL
    host = url.partition("://")[2].partition("/")[0].rpartition("@")[2] or "that URL"
    try:
        request = Request(url, headers={"User-Agent": f"hivewire/{__version__}"})
        with urlopen(request, timeout=FETCH_SECONDS) as reply:
            data = reply.read(MAX_LIST_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        why = getattr(error, "reason", None) or type(error).__name__
        raise HiveError(
            f"cannot fetch the price list from {host}: {why}. The old prices stay."
        ) from None
    try:
        if len(data) > MAX_LIST_BYTES:
            raise ValueError
        models = sum(len(provider.models) for provider in price_list.parse(data).providers)
    except ValueError:
        raise HiveError(f"what {host} sent is no price list. The old prices stay.") from None
    client.paths.create()
    write_private(client.paths.price_list, data)
    return [f"Fetched the price list. Models in it: {models:,}.", *client.call(api.reload_prices)]
