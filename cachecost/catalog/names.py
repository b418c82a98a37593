"""What a logged model name says: the model itself, and who served it where."""

import re
from dataclasses import dataclass

# Spellings in ledgers and in LiteLLM or OpenRouter prefixes, mapped to genai-prices' provider ids.
_PROVIDERS = {
    "aws": ("bedrock", "bedrock_converse", "amazon-bedrock", "amazon bedrock", "aws.bedrock", "aws_bedrock"),
    "vertex": ("vertex_ai", "vertex_ai_beta", "vertexai", "google-vertex", "gcp.vertex_ai"),
    "google": ("gemini", "gcp.gemini", "gcp.gen_ai", "google-gemini-cli"),
    "azure": ("azure_ai", "azure-openai", "azure.ai.openai", "azure-openai-responses"),
    "x-ai": ("xai", "x_ai"),
    "moonshotai": ("moonshot",),
    "mistral": ("mistralai", "mistral_ai"),
    "together": ("together_ai",),
    "fireworks": ("fireworks_ai",),
    "github-copilot": ("github_copilot",),
    "alibaba": ("dashscope",),
    "openai": ("openai-codex", "chatgpt"),
    "anthropic": (),
    "deepseek": (),
    "openrouter": (),
    "groq": (),
    "cerebras": (),
    "cohere": (),
    "perplexity": (),
}
_PROVIDER_IDS = {spelling: key for key, spellings in _PROVIDERS.items() for spelling in (key, *spellings)}
_ROUTING_PREFIX = re.compile(
    r"^(arn:aws[^/]*/|(projects/.*/)?publishers/[^/]+/models/|(litellm_proxy|converse|invoke|responses|models)/)"
)
_BEDROCK_ID = re.compile(
    r"(?:(?P<scope>global|us|eu|apac|au|jp|ca|us-gov)\.)?"
    r"(?P<id>(?:anthropic|amazon|openai|meta|mistral|deepseek|moonshotai|xai|zai|qwen|google|writer|nvidia)"
    r"\.(?P<model>[a-z].*?)(?:-v\d(?::\d+)?)?)"
)
_DATE_SUFFIX = re.compile(r"(?:[-@]20\d\d-?[01]\d-?[0-3]\d|[-@]latest|@default)$")
_CLAUDE = re.compile(r"claude-(?:(?P<a>[a-z]+)-(?P<av>\d(?:[.-]\d)?)|(?P<bv>\d(?:[.-]\d)?)-(?P<b>[a-z]+))(?:-v2)?")


@dataclass(frozen=True)
class ModelName:
    """`listed` is the name as its provider lists it; `stem` is the bare model, without date or vendor."""

    logged: str
    listed: str
    slug: str
    stem: str
    provider: str | None
    region: str | None
    service_tier: str | None


def parse_name(model: str, provider: str | None = None) -> ModelName:
    """The parts of a name. Only known decorations are removed, so a near name never becomes a known one."""
    logged = model.strip().lower()
    name = slug = re.sub(r"\s*\[\d+[mk]\]$", "", logged)
    tier = "batch" if name.endswith(":batch") else None
    name = name.removesuffix(":batch")
    host = _PROVIDER_IDS.get((provider or "").strip().lower(), (provider or "").strip().lower() or None)
    while True:
        name = _ROUTING_PREFIX.sub("", name)
        prefix, slash, rest = name.partition("/")
        if not slash or prefix not in _PROVIDER_IDS:
            break
        host, slug, name = host or _PROVIDER_IDS[prefix], name, rest
    if "/" in name:
        slug = name
    stem, region = name, None
    if bedrock := _BEDROCK_ID.fullmatch(name):
        host, name, stem = "aws", bedrock["id"], bedrock["model"]
        region = "global" if bedrock["scope"] == "global" else "regional"
    elif "@" in name:
        host = "vertex"
    return ModelName(logged, name, slug, bare_model(stem), host, region, tier)


def is_known_provider(provider: str) -> bool:
    return provider.strip().lower() in _PROVIDER_IDS


def bare_model(name: str) -> str:
    """The name without its date, and Claude's many spellings as one: `claude-sonnet-4-6`."""
    name = _DATE_SUFFIX.sub("", name)
    if claude := _CLAUDE.fullmatch(name):
        version = (claude["av"] or claude["bv"]).replace(".", "-").removesuffix("-0")
        return f"claude-{claude['a'] or claude['b']}-{version}"
    return name
