"""Taking credentials out of the bodies that are logged.

Settings are judged by their names. A prompt is the thing under study, so it loses only the credentials that the
relay has seen elsewhere, and a link's signature becomes a hash, which still shows that it changed.
"""

import os
import re
from collections.abc import Container, Iterable, Iterator
from functools import lru_cache
from typing import Any

from cachecost.labels import HIDDEN, bare_url, hashed
from cachecost.relay.exchange import Exchange
from cachecost.relay.upstreams import Upstream

# Anything shorter is a stand-in such as "test", and would be found all over a prompt.
_SHORTEST_SECRET = 8
_SHORTEST_IN_ENVIRONMENT = 16
_CREDENTIAL = re.compile(
    r"(?:(?:api|access|secret|private|subscription|auth|license|master|virtual)key|token|secret|password|passwd"
    r"|passphrase|credential|cookie|authori[sz]ation|auth|bearer|jwt|header|^sig|signature)s?$"
)
# Settings that speak of a model's tokens.
_OF_A_MODEL = re.compile(r"tokens$|^(?:eos|bos|stop|pad|max|min|first|per)token$")
# Outside a body, any other key is a credential.
_ANY_KEY = re.compile(r"(?i)(?<!cache.)(?<!idempotency.)key$")
_PROMPTS = frozenset(("messages", "input", "system", "instructions", "content", "output", "choices", "prediction"))
_SCHEMAS = frozenset(("input_schema", "parameters", "schema", "output_schema", "input_examples", "logit_bias"))
_LINKS = frozenset(("url", "image_url", "file_url"))
_IN_LINK = re.compile(r"(?i)(://[^/:@]*:(?=[^/@]*@)|[?&][\w-]*(?:sig|signature|token|key|credential)=)([^&@#]+)")


@lru_cache(1024)
def _names_a_credential(name: str) -> bool:
    letters = re.sub(r"[\W_]+", "", name.lower())
    return bool(_CREDENTIAL.search(letters)) and not _OF_A_MODEL.search(letters)


def _is_secret(name: str) -> bool:
    return _names_a_credential(name) or bool(_ANY_KEY.search(name))


def standing_secrets(upstreams: list[Upstream]) -> set[str]:
    """Those in the environment and in the base URLs. An agent may well put either in a prompt."""
    named = [(name, value) for name, value in os.environ.items() if len(value) >= _SHORTEST_IN_ENVIRONMENT]
    found = {value for name, value in named if _is_secret(name) and not os.path.exists(value)}
    for url in filter(None, (url for each in upstreams for url in (each.base, each.proxy))):
        found |= {url.password or url.user or "", *_values(url.query.items())}
    return found | set(_values(("authorization", each.authorization or "") for each in upstreams))


def _values(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in pairs:
        if name.lower() == "cookie":
            yield from (each.partition("=")[2].strip() for each in value.split(";"))
        elif _is_secret(name):
            # Without a scheme, such as Bearer.
            yield value.rpartition(" ")[2]


class Scrubber:
    """For the bodies of one exchange."""

    def __init__(self, exchange: Exchange, standing: set[str]) -> None:
        self.secrets = {*standing, *_values(exchange.headers), *_values(exchange.query)}

    def scrubbed(self, value: Any) -> Any:
        settings_clean = self._settings(value)
        return with_stand_ins(settings_clean, {each: HIDDEN for each in self.secrets if len(each) >= _SHORTEST_SECRET})

    def _settings(self, value: Any) -> Any:
        if isinstance(value, list):
            return [*map(self._settings, value)]
        return {name: self._setting(name, each) for name, each in value.items()} if isinstance(value, dict) else value

    def _setting(self, name: str, value: Any) -> Any:
        if name in _SCHEMAS:
            return value
        if name in _PROMPTS:
            return self._prompt(value)
        if value and isinstance(value, str | dict | list) and _names_a_credential(name):
            self.secrets.update(_values(_texts(name, value)))
            return HIDDEN
        if isinstance(value, str) and name.endswith(("url", "api_base")):
            # Hosted MCP servers often have their key in the path.
            return re.sub(r"(?<=[^/]/)[\w=+%-]{20,}", HIDDEN, bare_url(value))
        return self._settings(value)

    def _prompt(self, value: Any) -> Any:
        if isinstance(value, list):
            return [*map(self._prompt, value)]
        if not isinstance(value, dict):
            return value
        # A server can also be declared in the middle of a conversation.
        if "server_url" in value or "connector_id" in value or "authorization_token" in value:
            return self._settings(value)
        return {
            name: _unsigned(each) if name in _LINKS and isinstance(each, str) else self._prompt(each)
            for name, each in value.items()
        }


def _texts(name: str, value: Any) -> list[tuple[str, str]]:
    return [
        (key, each) for key, each in (value if isinstance(value, dict) else {name: value}).items() if type(each) is str
    ]


def _unsigned(link: str) -> str:
    if not link.startswith("http"):
        return link
    return _IN_LINK.sub(lambda found: found[1] + hashed(found[2]).replace(":", "-"), link)


def with_stand_ins(body: Any, stand_ins: dict[str, str], kept_keys: Container[str] = ()) -> Any:
    """The body with each secret replaced in all its texts, the longest first, but for those under `kept_keys`."""
    secrets = sorted(stand_ins, key=len, reverse=True)

    def replaced(value: Any) -> Any:
        if isinstance(value, str):
            for secret in secrets:
                value = value.replace(secret, stand_ins[secret])
        elif isinstance(value, list):
            return [*map(replaced, value)]
        elif isinstance(value, dict):
            return {name: each if name in kept_keys else replaced(each) for name, each in value.items()}
        return value

    return replaced(body) if secrets else body
