"""The bounds of the numbers and texts that frames and operations carry."""

from typing import Annotated

from msgspec import Meta

MAX_TIME = 10**10

Count = Annotated[int, Meta(ge=0, le=10**12)]
Dollars = Annotated[float, Meta(ge=0, le=10**9)]
Percent = Annotated[float, Meta(ge=0, le=100)]
Time = Annotated[float, Meta(ge=0, le=MAX_TIME)]
Label = Annotated[str, Meta(max_length=512)]
FilePath = Annotated[str, Meta(max_length=4096, pattern=r"^[^\x00]*$")]
