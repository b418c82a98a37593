"""Numbers as people read them. This is the only place where anything is rounded."""

from decimal import ROUND_HALF_UP, Decimal

from cachecost.results.common import GroupKey, Period

UNKNOWN = "-"
_EIGHTHS = " ▏▎▍▌▋▊▉"


def money(usd: Decimal | float | None, unknown: str = "unpriced") -> str:
    """Dollars to the cent, or to two digits when cents would hide them."""
    if usd is None:
        return unknown
    amount = abs(Decimal(str(usd)))
    places = 2 if not amount or amount >= Decimal("0.01") else min(8, 1 - amount.adjusted())
    return f"{'-' if usd < 0 else ''}${amount.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP):,f}"


def rate(usd: Decimal | None) -> str:
    """A price with all its digits."""
    if usd is None:
        return UNKNOWN
    whole, _, fraction = f"{usd:.9f}".rstrip("0").partition(".")
    return f"{whole}.{fraction:0<2}"


def number(value: float | None, unknown: str = UNKNOWN) -> str:
    return unknown if value is None else f"{value:,.0f}"


def counted(value: int, noun: str) -> str:
    """`1 request`, `2,274 requests`."""
    return f"{value:,} {noun}{'' if value == 1 else 'es' if noun.endswith('s') else 's'}"


def percent(share: float | Decimal | None, unknown: str = UNKNOWN) -> str:
    """A share to a tenth of a point. Only all of it reads 100%."""
    return unknown if share is None else f"{min(share, 0.999) if share < 1 else share:.1%}"


def duration(seconds: float | None) -> str:
    """`45s`, `6m 10s`, `2h 05m`, `3d 4h`."""
    if seconds is None:
        return UNKNOWN
    whole = round(seconds)
    for large, small, (unit, part) in ((86400, 3600, "dh"), (3600, 60, "hm"), (60, 1, "ms")):
        if whole >= large:
            rest = whole % large // small
            return f"{whole // large}{unit}" + (f" {rest}{part}" if rest else "")
    return f"{whole}s"


def bar(share: float | None, width: int) -> str:
    """A bar that is `width` cells long at 100%."""
    full, eighths = divmod(round((share or 0) * width * 8), 8)
    return ("█" * full + _EIGHTHS[eighths]).rstrip()


def key_cells(key: GroupKey) -> list[str]:
    return ["(none)" if value is None else value for value in key.values()]


def segment(key: GroupKey) -> str:
    """`model=acme-1, project=shop`."""
    return ", ".join(f"{name}={value}" for name, value in zip(key, key_cells(key), strict=True)) or "all traffic"


def period(window: Period) -> str:
    """`In the 14 days to 2026-09-20 (used on 10 of them)`."""
    if window.days is None:
        return "In the whole ledger (it has no timestamps)"
    if window.days == 1:
        return f"On {window.last_day}"
    return f"In the {window.days:,} days to {window.last_day} (used on {window.active_days:,} of them)"
