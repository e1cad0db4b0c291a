"""A store in a bucket, through the S3 API alone, so that MinIO and its forks and AWS all serve."""

import base64
import hashlib
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Any

from botocore import exceptions
from botocore.exceptions import BotoCoreError, ClientError
from botocore.parsers import ResponseParserError
from urllib3.exceptions import SSLError

from darebench_core.errors import BadInput, DareError
from darebench_core.store.protocol import Listed, R, Store, StoreUnavailable, T, check_key
from darebench_core.store.s3_client import check_settings, s3_client

_DENIED = {
    *("AccessDenied", "AccountProblem", "AllAccessDisabled", "InvalidAccessKeyId", "SignatureDoesNotMatch"),
    *("ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"),
}
_ABSENT = {"NoSuchKey", "NoSuchBucket"}
_SET_REGION = "Set AWS_REGION to the bucket's region."
_USE_ANOTHER = "Use a store that honours `If-None-Match: *`, as AWS and a current MinIO do."
_CHECK_KEY = "Check DAREBENCH_STORE_ENCRYPTION, DAREBENCH_STORE_KMS_KEY and the store's key service."
# No wait mends these. Any other answer may pass, and counts as an outage.
_REMEDIES = {
    "AuthorizationHeaderMalformed": _SET_REGION,
    "IllegalLocationConstraintException": _SET_REGION,
    "PermanentRedirect": _SET_REGION,
    "InvalidBucketName": "Check --store.",
    "NotImplemented": _USE_ANOTHER,
    "RequestTimeTooSkewed": "Set this machine's clock.",
    "InvalidIdentityToken": "Check that the role trusts the issuer of AWS_WEB_IDENTITY_TOKEN_FILE.",
    "KMS.NotFoundException": _CHECK_KEY,
    "KMS.DisabledException": _CHECK_KEY,
    "kms:KeyNotFound": _CHECK_KEY,
}
_CIPHERS = ("AES256", "aws:kms", "aws:kms:dsse")


class S3Store(Store):
    def __init__(self, location: str, environ: Mapping[str, str]) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").strip("/").partition("/")
        self._prefix = f"{check_key(prefix)}/" if prefix else ""
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{1,61}[A-Za-z0-9]", self._bucket, re.ASCII):
            raise BadInput(f"{self.location} has no valid bucket name", field="--store")
        check_settings(self.location, environ)
        self._environ = dict(environ)
        self._endpoint = environ.get("AWS_ENDPOINT_URL") or "https://s3.amazonaws.com"
        self._encryption = _encryption(environ)
        self._connected: Any = None
        self._connecting = threading.Lock()
        self._keeps_first = False  # whether it has been seen to refuse a second write

    @property
    def location(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}".rstrip("/")

    def get(self, key: str) -> bytes | None:
        name = self._prefix + check_key(key)
        with self._faults():
            data: bytes = self._client.get_object(Bucket=self._bucket, Key=name)["Body"].read()
            return data
        return None

    def list(self, prefix: str) -> Iterator[Listed]:
        for found in self._listing("list_objects_v2", "Contents", Prefix=self._prefix + prefix):
            if not found["Key"].endswith("/"):  # AWS's console and some tools make an object for each folder
                yield Listed(found["Key"].removeprefix(self._prefix), found["ETag"].strip('"'))

    def folders(self, prefix: str) -> Iterator[str]:
        start = self._prefix + prefix
        for found in self._listing("list_objects_v2", "CommonPrefixes", Prefix=start, Delimiter="/"):
            yield found["Prefix"].removeprefix(start).rstrip("/")

    def create(self, key: str, data: bytes) -> bool:
        if (created := self._put(key, data)) is None:
            self._make_bucket()
            if (created := self._put(key, data)) is None:
                raise StoreUnavailable(f"the bucket of {self.location} was made, and is not there yet")
        # Some stores ignore the condition and overwrite. The same bytes again show that, and harm nothing.
        if created and not self._keeps_first and self._put(key, data, is_repeat=True):
            raise DareError(f"{self.location} lets an object be written twice", remedy=_USE_ANOTHER)
        self._keeps_first = True
        return created

    def delete(self, key: str) -> None:
        name = self._prefix + check_key(key)
        # In a versioned bucket a plain delete would only hide the content.
        for found in tuple(self._listing("list_object_versions", "Versions", "DeleteMarkers", Prefix=name)):
            if found["Key"] == name:
                with self._faults():
                    self._remove(name, found.get("VersionId") or "null")

    def each(self, work: Callable[[T], R], items: Iterable[T], at_once: int) -> Iterator[R]:
        begun: deque[Future[R]] = deque()
        with ThreadPoolExecutor(at_once) as pool:
            for item in items:
                if len(begun) == at_once:
                    yield begun.popleft().result()
                begun.append(pool.submit(copy_context().run, work, item))
            while begun:
                yield begun.popleft().result()

    def _listing(self, operation: str, *parts: str, **query: str) -> Iterator[dict[str, str]]:
        with self._faults():
            for page in self._client.get_paginator(operation).paginate(Bucket=self._bucket, **query):
                if "Name" not in page:  # some other server's page, which must not read as an empty store
                    raise ResponseParserError
                yield from (found for part in parts for found in page.get(part, ()))

    def _remove(self, name: str, version: str) -> None:
        try:
            self._client.delete_object(Bucket=self._bucket, Key=name, VersionId=version)
        except ClientError as error:
            if _status(error) >= 500:
                raise
            remedy = (
                "Under object lock, erase again when the retention ends. Otherwise check the user's rights."
            )
            raise DareError(f"{name} cannot be deleted: {_said(error, 'Message')}", remedy=remedy) from None

    def _put(self, key: str, data: bytes, *, is_repeat: bool = False) -> bool | None:
        """Whether it was written, or None if there is no bucket. Object lock demands the checksum."""
        name = self._prefix + check_key(key)
        checksum = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        with self._faults(f"writing {key}"):
            try:
                reply = self._client.put_object(
                    Bucket=self._bucket,
                    Key=name,
                    Body=data,
                    IfNoneMatch="*",
                    ContentMD5=checksum,
                    **self._encryption,
                )
            except ClientError as error:
                if self._encryption and _said(error, "Code") in ("NotImplemented", "InvalidArgument"):
                    cause = f"{self.location} cannot encrypt {key}: {_said(error, 'Message')}"
                    raise DareError(cause, remedy=_CHECK_KEY) from None
                if _status(error) != 412:
                    raise
                # A write whose reply was lost is sent again, and is then refused for its own object.
                was_retried = error.response["ResponseMetadata"].get("RetryAttempts")
                return bool(was_retried) and not is_repeat and self.get(key) == data
            if self._encryption and not reply.get("ServerSideEncryption"):
                raise DareError(f"{self.location} stored {key} without encrypting it", remedy=_CHECK_KEY)
            return True
        return None

    def _make_bucket(self) -> None:
        with self._faults("making its bucket, which does not exist"):
            region = self._client.meta.region_name
            place = {"CreateBucketConfiguration": {"LocationConstraint": region}}
            try:
                self._client.create_bucket(Bucket=self._bucket, **({} if region == "us-east-1" else place))
            except ClientError as error:
                if _status(error) != 409:  # else another writer made it first
                    raise

    @property
    def _client(self) -> Any:
        """Made on first use, so that a role's credentials that are late are an outage like any other."""
        with self._connecting:
            self._connected = self._connected or s3_client(self._environ)
            return self._connected

    @contextmanager
    def _faults(self, doing: str = "reading") -> Iterator[None]:
        """A missing object or bucket ends the block quietly. Any other fault is named."""
        try:
            yield
        except ClientError as error:
            if _said(error, "Code") not in _ABSENT:
                raise self._refusal(error, doing) from None
        except (exceptions.NoCredentialsError, exceptions.CredentialRetrievalError) as error:
            self._connected = None  # a client that was made with none never asks again
            remedy = "Check that this machine or pod has a role, and can reach what hands out its keys."
            raise StoreUnavailable(
                f"{self.location} got no keys for its role: {error}", remedy=remedy
            ) from None
        except (BotoCoreError, ResponseParserError, SSLError) as error:  # the last from within a body
            remedy = "Check that it is running, and AWS_ENDPOINT_URL."
            cause = f"the store at {self._endpoint} failed: {type(error).__name__}"
            raise StoreUnavailable(cause, remedy=remedy) from None
        except (OSError, ValueError) as error:  # such as a token's file that is missing
            raise BadInput(f"{self.location} cannot be used: {error}", field="--store") from None

    def _refusal(self, error: ClientError, doing: str) -> DareError:
        code = _said(error, "Code")
        if error.operation_name == "AssumeRoleWithWebIdentity":
            doing = f"assuming {self._environ['AWS_ROLE_ARN']}"
        if code in _DENIED:
            remedy = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the rights of that user."
            if not self._environ.get("AWS_ACCESS_KEY_ID"):
                remedy = "Check the role's rights, and whom it trusts."
            elif "Token" in code:
                remedy = "Renew AWS_SESSION_TOKEN and its keys."
            return DareError(f"{self.location} refused these credentials for {doing} ({code})", remedy=remedy)
        cause = f"{self.location} answered {code}: {_said(error, 'Message')}"
        return DareError(cause, remedy=_REMEDIES[code]) if code in _REMEDIES else StoreUnavailable(cause)


def _encryption(environ: Mapping[str, str]) -> dict[str, str]:
    """What each write asks for. With nothing, the bucket's own default holds."""
    key = environ.get("DAREBENCH_STORE_KMS_KEY")
    cipher = environ.get("DAREBENCH_STORE_ENCRYPTION") or (key and "aws:kms")
    if not cipher:
        return {}
    if cipher not in (allowed := _CIPHERS[1:] if key else _CIPHERS):
        cause = f"{cipher!r} is not one of {', '.join(allowed)}" + (", as a KMS key needs" if key else "")
        raise BadInput(cause, field="DAREBENCH_STORE_ENCRYPTION")
    return {"ServerSideEncryption": cipher, **({"SSEKMSKeyId": key} if key else {})}


def _said(error: ClientError, field: str) -> str:
    return str(error.response.get("Error", {}).get(field))


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
