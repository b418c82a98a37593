"""Sharing what a request would gain among the blocks that changed in it."""

from itertools import accumulate

from msgspec import Struct

# Less is a heading or a label, which would move with its block.
_FEWEST_HOSTAGE_TOKENS = 30


class Stretch(Struct, gc=False):
    """Part of a prompt. It is `cached` if the entry that the request writes covers it."""

    name: str
    tokens: float
    changed: bool
    cached: bool


def hostages(stretches: list[Stretch], read_now: float, read_proposed: float) -> list[tuple[str, float, float]]:
    """(block, the tokens that it keeps from being read, its share of the gain), in the order sent.

    Text behind several changed blocks is shared equally among them.
    """
    gain, stable = read_proposed - read_now, 0.0
    held: dict[str, float] = {}
    for stretch in stretches:
        if not stretch.changed:
            stable += stretch.tokens
        elif stretch.cached and not held:
            # The entry is lost whole, with whatever it holds before the change.
            held[stretch.name] = gain
        else:
            held.setdefault(stretch.name, min(read_proposed - stable, gain))
    names = [name for name in held if held[name] >= _FEWEST_HOSTAGE_TOKENS]
    tokens = [held[name] for name in names] + [0]
    parts = [(tokens[index] - tokens[index + 1]) / (index + 1) / gain for index in range(len(names))]
    shares = reversed(list(accumulate(reversed(parts))))
    return [(name, held[name], share) for name, share in zip(names, shares, strict=True)]
