"""Keeping a URL's credentials out of names and errors."""

from __future__ import annotations

import re
from urllib.parse import unquote

from parquetry._errors import SourceError

_SECRETS = re.compile(
    r"""  (?<=://) [^/@:\s]* : (?! : | \d+ (?:[/?]|$) ) [^@\s]* (?:@[^/?@\s]*)* @  # user:password@
        | (?: (?<=http://) | (?<=https://) ) [^/?\s]* @  # elsewhere, a lone name is a container's
        | \? [^/\s=]* = (?:(?!::)[^\s'"])*  # a query, but no wildcard
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WEB_QUERY = re.compile(r"(https?://[^?#\s]*)[?#](?:(?!::)[^\s'\"])*", re.IGNORECASE)


def without_secrets(text: str) -> str:
    """The text, with no credentials in any of its URLs."""
    return _WEB_QUERY.sub(r"\1", _SECRETS.sub("", text))


def describe_failure(error: BaseException, url: str) -> tuple[str, BaseException]:
    """What a message says of an error, and its cause: itself, unless that would show a secret."""
    if isinstance(error, SourceError):
        text = str(error)
    else:
        text = ": ".join(filter(None, [type(error).__name__, str(error)]))
    if all(_scrubbed(part, url) == part for part in _texts(error)):
        return text, error
    text = _scrubbed(text, url)
    return text, OSError(text)


def _scrubbed(text: str, url: str) -> str:
    text = without_secrets(text)
    for secret in _SECRETS.findall(url):
        secret = secret.strip("?@")
        password = secret.partition(":")[2]
        for form in filter(None, (secret, unquote(secret), password, unquote(password))):
            text = text.replace(form, "***")
    return text


def _texts(error: BaseException | None) -> list[str]:
    """All that a traceback would say of it."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return [str(each) for each in chain]
