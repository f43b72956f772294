"""A shared cache in an S3 bucket. Credentials, region and endpoint are AWS's usual settings."""

import contextlib
import functools
import re
from collections.abc import Iterator
from typing import IO, Any, cast

import botocore
import urllib3
from botocore import exceptions

from rocforge.core import http, redaction
from rocforge.core.errors import UsageError
from rocforge.store.cache.backends import (
    TIMEOUTS,
    AbsentError,
    CacheError,
    Download,
    RefusedError,
    UnreachableError,
)

_ADDRESS = re.compile(r"(?i)s3://([\w.-]{3,255})(?:/([^?#@]*))?", re.ASCII)
_SETTINGS_HINT = "check your AWS credentials, AWS_PROFILE and AWS_ENDPOINT_URL"


class Bucket:
    def __init__(self, address: str) -> None:
        if not (parts := _ADDRESS.fullmatch(address.strip())):
            raise UsageError(
                "ROCFORGE_CACHE is not a valid address",
                "write s3://BUCKET/PATH. Keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                "and a server of your own in AWS_ENDPOINT_URL",
            )
        self._name = parts[1]
        self._prefix = "".join(f"{folder}/" for folder in (parts[2] or "").split("/") if folder)

    def __str__(self) -> str:
        return f"s3://{self._name}/{self._prefix}".rstrip("/")

    @contextlib.contextmanager
    def get(self, name: str) -> Iterator[IO[bytes]]:
        with _explained():
            body = self._client.get_object(Bucket=self._name, Key=self._prefix + name)["Body"]
        with contextlib.closing(body):
            failures = (exceptions.BotoCoreError, urllib3.exceptions.HTTPError)
            yield cast(IO[bytes], Download(body.read, *failures))

    def put(self, name: str, file: IO[bytes]) -> None:
        """A large file goes in parts, and appears only once all of them have arrived."""
        with _explained():
            self._client.upload_fileobj(file, self._name, self._prefix + name)

    def variables(self) -> dict[str, str]:
        """What this machine's profiles, logins and roles come to, for a process that has none."""
        with _explained():
            endpoint = self._client.meta.endpoint_url
            usual = self._new_client(ignore_configured_endpoint_urls=True).meta.endpoint_url
            found = {
                "AWS_DEFAULT_REGION": self._session.region_name,
                "AWS_ENDPOINT_URL_S3": endpoint if endpoint != usual else "",
                "AWS_CA_BUNDLE": self._session._session.get_config_variable("ca_bundle"),
            }
            if credentials := self._session.get_credentials():
                current = credentials.get_frozen_credentials()
                found["AWS_ACCESS_KEY_ID"] = current.access_key
                found["AWS_SECRET_ACCESS_KEY"] = current.secret_key
                found["AWS_SESSION_TOKEN"] = current.token
        return {name: value for name, value in found.items() if value}

    @functools.cached_property
    def _session(self) -> Any:
        import boto3  # slow, and a run with nothing to build never needs it

        return boto3.Session()

    @functools.cached_property
    def _client(self) -> Any:
        """Without credentials it asks anonymously, which a public bucket allows."""
        is_anonymous = not self._session.get_credentials()
        options = {"signature_version": botocore.UNSIGNED} if is_anonymous else {}
        client = self._new_client(**options)
        if http.is_loopback(client.meta.endpoint_url):
            return self._new_client(**options, proxies={})
        if not (is_anonymous or http.is_confidential(client.meta.endpoint_url)):
            raise UsageError(
                "the S3 endpoint is plain HTTP to another machine, which would expose credentials",
                "use https, or a tunnel to localhost; plain HTTP works only without credentials",
            )
        return client

    def _new_client(self, **options: object) -> Any:
        from botocore.config import Config

        config = Config(
            connect_timeout=TIMEOUTS[0],
            read_timeout=TIMEOUTS[1],
            retries={"mode": "standard", "total_max_attempts": 3},
            # Many servers other than AWS's refuse its newer checksums. An entry has its own.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
            **options,
        )
        return self._session.client("s3", config=config)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """Passes on no text about a request, as that may quote a header."""
    try:
        yield
    except exceptions.ClientError as error:
        raise _error_for(error.response) from None
    except exceptions.SSLError:
        raise UnreachableError(
            "no secure connection could be made",
            "for a certificate authority of your own, set AWS_CA_BUNDLE",
        ) from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError):
        raise UnreachableError("the server did not answer", _SETTINGS_HINT) from None
    except (exceptions.BotoCoreError, ValueError) as error:
        reason = redaction.redact(str(error).partition("\n")[0])
        raise UnreachableError(f"the AWS settings do not work ({reason})", _SETTINGS_HINT) from None


def _error_for(response: dict[str, Any]) -> CacheError:
    status = response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    code = response.get("Error", {}).get("Code") or ""
    text = f"the server answered {status}" + (f" ({code})" if code.isalpha() else "")
    if code == "NoSuchBucket":
        return UnreachableError(text, "create the bucket, or correct its name in ROCFORGE_CACHE")
    if status == 404:
        return AbsentError(text)
    if status in (401, 403):
        rights = "s3:GetObject and s3:ListBucket, and s3:PutObject to push"
        return RefusedError(text, f"check your AWS credentials, which need {rights}")
    if status == 413 or code == "EntityTooLarge":
        return CacheError(text, "raise the limit on uploads of the server, or of its proxy")
    if status >= 500:
        return CacheError(text, "the fault is the server's: try again, or see its error log")
    return CacheError(text, _SETTINGS_HINT)
