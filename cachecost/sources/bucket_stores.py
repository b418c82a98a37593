"""The client for a bucket, with this machine's credentials, and its failures in the user's terms."""

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, TypeVar

from cachecost.errors import CachecostError

T = TypeVar("T")
# One of obstore's stores.
Store = Any

_SILENT_SECONDS = 6
# A host that never answered is given up on after one silence. One that has answered gets a few more tries.
_RETRY_SECONDS = {False: 3, True: 15}
_CREDENTIAL_SECONDS = 600
_CREDENTIALS = {
    "s3": "AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME and AZURE_STORAGE_ACCOUNT_KEY",
}
_ENDPOINTS = {"s3": "AWS_ENDPOINT_URL", "gs": "GOOGLE_BASE_URL", "az": "AZURE_STORAGE_ENDPOINT"}
SCHEMES = tuple(_CREDENTIALS)
_AZURE_NAMES = {
    "account_name": ("AccountName", "AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT"),
    "account_key": ("AccountKey", "AZURE_STORAGE_ACCOUNT_KEY", "AZURE_STORAGE_KEY"),
    "sas_key": ("SharedAccessSignature",),
    "endpoint": ("BlobEndpoint",),
}
_NETWORK = "Check the network, and {endpoint} if it is set."
_ACCESS = "Check {credentials}. They must be allowed to list and to read."
# (what the client says, the cause, what to try). Its own words may hold a signed URL or a token, and are never shown.
_CAUSES = (
    (r"NoSuchBucket|ContainerNotFound", "there is no such bucket", "Check its name."),
    (
        r"redirect without LOCATION|PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraint",
        "the bucket is in another region",
        "Set AWS_REGION to the bucket's.",
    ),
    (r"RequestTimeTooSkewed", "this machine's clock is wrong", "Set it."),
    (r"InvalidObjectState|BlobArchived", "it is archived", "Restore it, or choose a later window."),
    (r"token request|TokenRequest|[Cc]redential|decode SAS|[Aa]ccess ?[Kk]ey:", "no usable credentials", _ACCESS),
    (r"Account must be specified", "no storage account is set", "Set {credentials}."),
    (r"status code: 40[13]|^PermissionDenied|^Unauthenticated|ExpiredToken|InvalidToken", "access was denied", _ACCESS),
    (r"status code: 404|^NotFound", "it is not there", "Check the name. If it was just removed, run it again."),
    (r"ConnectionRefused|Connection refused", "the connection was refused", _NETWORK),
    (r"TimedOut|timed out", "no answer came in time", _NETWORK),
    (r"dns error", "the host's name is unknown", _NETWORK),
    (r"[Cc]ertificate", "the host's certificate is not trusted", "Name your authority's in SSL_CERT_FILE."),
    (r"EmptySegment|BadSegment", "a key has an empty part, `.`, `..` or a control character", "Name a folder without."),
    (r"status code: \d", "the store failed", "Run it again."),
    (r"Incomplete|UnexpectedEof|ConnectionReset|body error", "the connection was lost", "Run it again."),
    (r"", "what answers there is no such store", _NETWORK),
)
_CODE = re.compile(r"<Code>([A-Za-z]{3,50})</Code>")
_STATUS = re.compile(r"status code: (\d{3})")
_QUOTED = re.compile(r"https?://\S+|<\?xml.*|<Error>.*|at location .*? not found|for path .*?:")


class StoreError(CachecostError):
    """`is_about_key` when the store answered that a key is missing or forbidden, so another may do."""

    is_about_key = False


def split(url: str) -> tuple[str, str, str]:
    """(scheme, bucket, key). As in the providers' own tools, nothing in a key is escaped."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    return scheme.lower(), bucket, key


def connect(url: str, *, has_answered: bool = False) -> Store:
    """The client for an address's bucket."""
    scheme, bucket, _ = split(url)
    try:
        from obstore import store

        kind = {"s3": store.S3Store, "gs": store.GCSStore, "az": store.AzureStore}[scheme]
        arguments = _aws(url) if scheme == "s3" else _azure() if scheme == "az" else {}
    except ModuleNotFoundError as error:
        raise CachecostError(
            f"{scheme}:// needs a cloud client", "Install the extra: pip install 'cachecost[cloud]'"
        ) from error
    # Plain HTTP is used only where the user's own endpoint says so.
    client = {"allow_http": True, "connect_timeout": "3s", "read_timeout": f"{_SILENT_SECONDS}s", "timeout": "1day"}
    if scheme == "s3" and (authority := arguments.pop("authority")):
        client["root_certificate"] = Path(authority).read_text()
    retries = {"max_retries": 4, "retry_timeout": timedelta(seconds=_RETRY_SECONDS[has_answered])}
    return asked(url, lambda: kind(bucket, client_options=client, retry_config=retries, **arguments))


def asked(url: str, call: Callable[[], T]) -> T:
    """The result of a call to the client about this address."""
    try:
        return call()
    except CachecostError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        failure = _explained(url, error)
    # Raised out here, it does not carry the client's error along, to a traceback or through a scheduler.
    raise failure


def _explained(url: str, error: Exception) -> StoreError:
    text, scheme = str(error), split(url)[0]
    code = found[1] if (found := _CODE.search(text)) else ""
    kind = "NotFound" if isinstance(error, FileNotFoundError) else type(error).__name__
    # A key's own name must not pass for a cause.
    said = f"{kind} {code} {_QUOTED.sub('', text)}"
    cause, hint = next((cause, hint) for signs, cause, hint in _CAUSES if re.search(signs, said))
    detail = code or (f"HTTP {status[1]}" if (status := _STATUS.search(said)) else "")
    failure = StoreError(
        f"cannot read {url}: {cause}{f' ({detail})' if detail else ''}",
        hint.format(credentials=_CREDENTIALS[scheme], endpoint=_ENDPOINTS[scheme]),
    )
    failure.is_about_key = cause in ("access was denied", "it is not there")
    return failure


def _aws(url: str) -> dict[str, Any]:
    """obstore knows neither profiles nor single sign-on, so AWS's own library finds the settings."""
    from botocore.configprovider import ConfiguredEndpointProvider
    from botocore.exceptions import ProfileNotFound
    from botocore.session import Session

    session, is_public = Session(), os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("true", "1")
    try:
        endpoint = ConfiguredEndpointProvider(session.full_config, session.get_scoped_config(), "s3").provide()
        region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
        credentials = None if is_public else session.get_credentials()
        problem = None if is_public or (credentials and credentials.get_frozen_credentials()) else "none were found"
    except Exception as error:
        # A helper program's output, or a line of the file, may be quoted in the others.
        problem = str(error) if isinstance(error, ProfileNotFound) else type(error).__name__
    if problem:
        raise CachecostError(
            f"cannot read {url}: no usable credentials ({problem})",
            f"Set {_CREDENTIALS['s3']}, or sign in again. For a public bucket, set AWS_SKIP_SIGNATURE=true.",
        )

    def current() -> dict[str, Any]:
        assert credentials
        keys, until = credentials.get_frozen_credentials(), datetime.now(UTC) + timedelta(seconds=_CREDENTIAL_SECONDS)
        return {
            "access_key_id": keys.access_key,
            "secret_access_key": keys.secret_key,
            "token": keys.token,
            "expires_at": until,
        }

    return {
        "config": {name: value for name, value in (("endpoint", endpoint), ("region", region)) if value},
        "credential_provider": current if credentials else None,
        "authority": session.get_config_variable("ca_bundle"),
    }


def _azure() -> dict[str, Any]:
    """obstore knows neither connection strings nor the variables of Azure's command line."""
    parts = (part.partition("=") for part in os.environ.get("AZURE_STORAGE_CONNECTION_STRING", "").split(";"))
    given = {**os.environ, **{name.strip(): value for name, _, value in parts}}
    if {"AccountName", "EndpointSuffix"} <= given.keys():
        given.setdefault("BlobEndpoint", f"https://{given['AccountName']}.blob.{given['EndpointSuffix']}")
    found = {setting: next(filter(None, map(given.get, names)), None) for setting, names in _AZURE_NAMES.items()}
    return {"config": {setting: value for setting, value in found.items() if value}}
