"""A stored baseline. Users keep these files, so a change here needs a new `VERSION` and a migration."""

from datetime import date
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from cachecost.labels import committable, hashed

VERSION = 2
Count = Annotated[int, Meta(ge=0, le=10**18)]
Amount = Annotated[float, Meta(ge=0, le=1e18)]


class Rate(Struct, frozen=True):
    """How often one signal fired. `capped` is the same pair with long conversations scaled down, and
    `clustering` is about the number of those events that come together.
    """

    events: Count
    chances: Count
    capped: tuple[Amount, Amount]
    clustering: Amount


class Stratum(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Traffic that is compared like with like. With no `project` it holds the model's smaller projects.

    `group` has the values of the `--by` fields, else the team.
    """

    group: dict[str, str] = {}
    model: str
    project: str | None
    sub_agent: bool
    lifetime_promised: bool
    conversations: Count
    front_tokens: Count
    signals: dict[str, Rate]


class Usual(Struct, frozen=True):
    """A segment's events, beside those that its strata lead one to expect."""

    events: Count
    expected: Amount


class Segment(Struct, frozen=True, kw_only=True):
    field: str
    value: str
    signals: dict[str, Usual]


class ModelUse(Struct, frozen=True):
    requests: Count
    input_rate: Amount | None


class Traffic(Struct, frozen=True, kw_only=True):
    """`turns` are requests with a predecessor; `alive_turns`, those that should have hit."""

    requests: Count
    conversations: Count
    turns: Count
    alive_turns: Count
    idle_misses: Count
    sent_tokens: Count
    reuse_share: Amount | None
    models: dict[str, ModelUse]


class Prompts(Struct, frozen=True, kw_only=True):
    """What the request bodies lose by the provider's rules: the share of all that was sent, for each reason.

    `clocks` is the most that one prompt has. `tool_orders` leads from a hash of some tools to one of their order.
    """

    lost_shares: dict[str, Amount] = {}
    read_share: Amount = 0
    longest_lifetime_seconds: Count = 0
    last_lifetime_seconds: Count = 0
    has_clock: bool = False
    clocks: Count | None = None
    tool_orders: dict[str, str] = {}


class Baseline(Struct, frozen=True, kw_only=True):
    """`moving_blocks` and `prompts` are None unless the ledger had request bodies.

    People commit this file. So a block's name is hashed, as it is a heading of the prompt, and so is any name or
    value that holds an e-mail address. Version 1 had them in the clear.
    """

    cachecost_baseline: int = VERSION
    first_day: date | None = None
    last_day: date | None = None
    traffic: Traffic | None = None
    strata: list[Stratum] = []
    segments: list[Segment] = []
    moving_blocks: list[str] | None = None
    prompts: Prompts | None = None


def fit_to_commit(baseline: Baseline) -> Baseline:
    """The baseline in the latest version, with what must not be committed hashed."""
    traffic = baseline.traffic
    return replace(
        baseline,
        cachecost_baseline=VERSION,
        traffic=traffic and replace(traffic, models={committable(name): use for name, use in traffic.models.items()}),
        strata=[
            replace(each, model=committable(each.model), project=each.project and committable(each.project))
            for each in baseline.strata
        ],
        segments=[
            replace(each, field=committable(each.field), value=committable(each.value)) for each in baseline.segments
        ],
        moving_blocks=baseline.moving_blocks and sorted(map(hashed, baseline.moving_blocks)),
    )
