"""A store in a bucket, through the S3 API alone, so that MinIO and its forks and AWS all serve."""

import base64
import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from urllib.parse import urlsplit
from xml.etree.ElementTree import ParseError

import urllib3
from minio import Minio
from minio.credentials.providers import IamAwsProvider
from minio.error import MinioException, S3Error

from darebench_core.errors import BadInput, DareError
from darebench_core.secret_settings import secret_from
from darebench_core.store.protocol import Listed, Store, StoreUnavailable, check_key

_DENIED = {"AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"}
_ABSENT = {"NoSuchKey", "NoSuchBucket"}


class S3Store(Store):
    def __init__(self, location: str, environ: Mapping[str, str]) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").strip("/").partition("/")
        self._prefix = f"{check_key(prefix)}/" if prefix else ""
        self._endpoint = environ.get("AWS_ENDPOINT_URL") or "https://s3.amazonaws.com"
        self._http = urllib3.PoolManager(
            maxsize=32,
            timeout=urllib3.Timeout(connect=5, read=120),
            # 409 is how AWS asks a conditional write that raced another to try again.
            retries=urllib3.Retry(3, backoff_factor=0.2, status_forcelist=(409, 500, 502, 503, 504)),
            ca_certs=environ.get("AWS_CA_BUNDLE"),
        )
        self._client = self._connect(environ)

    @property
    def location(self) -> str:
        return f"s3://{self._bucket}/{self._prefix}".rstrip("/")

    def get(self, key: str) -> bytes | None:
        with self._faults():
            response = self._client.get_object(self._bucket, self._prefix + check_key(key))
            try:
                return response.read()
            finally:
                response.release_conn()
        return None

    def list(self, prefix: str) -> Iterator[Listed]:
        with self._faults():
            for found in self._client.list_objects(self._bucket, self._prefix + prefix, recursive=True):
                yield Listed(str(found.object_name).removeprefix(self._prefix), str(found.etag))

    def folders(self, prefix: str) -> Iterator[str]:
        with self._faults():
            for found in self._client.list_objects(self._bucket, self._prefix + prefix):
                if found.is_dir:
                    yield str(found.object_name).removeprefix(self._prefix + prefix).rstrip("/")

    def create(self, key: str, data: bytes) -> bool:
        status = self._put(key, data)
        if status is None:
            self._make_bucket()
            status = self._put(key, data)
        if status == 403:
            raise self._denied(f"writing {key}")
        if status not in (200, 412):
            raise StoreUnavailable(f"{self._endpoint} answered {status} to writing {key} in {self.location}")
        return status == 200

    def delete(self, key: str) -> None:
        name = self._prefix + check_key(key)
        with self._faults():
            # In a versioned bucket a plain delete would only hide the content.
            for found in self._client.list_objects(self._bucket, name, include_version=True):
                if found.object_name == name:
                    self._remove(name, found.version_id)

    def _remove(self, name: str, version: str | None) -> None:
        try:
            self._client.remove_object(self._bucket, name, version_id=version)
        except S3Error as error:
            remedy = (
                "Under object lock, erase again when the retention ends. Otherwise check the user's rights."
            )
            raise DareError(f"{name} cannot be deleted: {error.message}", remedy=remedy) from None

    def _put(self, key: str, data: bytes) -> int | None:
        """The status, or None if there is no bucket.

        The SDK's own put sends If-None-Match as metadata and so overwrites; a presigned PUT does not.
        """
        checksum = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()
        with self._faults():
            url = self._client.presigned_put_object(self._bucket, self._prefix + check_key(key))
            headers = {"If-None-Match": "*", "Content-MD5": checksum}  # object lock demands the checksum
            status = self._http.request("PUT", url, body=data, headers=headers).status
            return None if status == 404 else status
        return None

    def _make_bucket(self) -> None:
        with self._faults():
            try:
                self._client.make_bucket(self._bucket)
            except (MinioException, urllib3.exceptions.MaxRetryError):
                if not self._client.bucket_exists(self._bucket):  # another writer may have made it first
                    raise

    def _connect(self, environ: Mapping[str, str]) -> Minio:
        access, secret = environ.get("AWS_ACCESS_KEY_ID"), secret_from("AWS_SECRET_ACCESS_KEY", environ)
        has_role = "AWS_WEB_IDENTITY_TOKEN_FILE" in environ
        if not (access and secret) and not has_role:
            remedy = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and AWS_ENDPOINT_URL for MinIO."
            raise BadInput(f"{self.location} has no credentials", field="--store", remedy=remedy)
        try:
            url = urlsplit(self._endpoint)
            if url.scheme not in ("http", "https") or url.path.strip("/"):
                raise ValueError("give a scheme, a host and a port, as in http://127.0.0.1:9000")
            return Minio(
                url.netloc,
                access_key=access,
                secret_key=secret,
                session_token=environ.get("AWS_SESSION_TOKEN"),
                secure=url.scheme == "https",
                region=environ.get("AWS_REGION") or environ.get("AWS_DEFAULT_REGION"),
                http_client=self._http,
                credentials=None if access else IamAwsProvider(),
            )
        except ValueError as error:
            raise BadInput(f"{self._endpoint!r} is not valid: {error}", field="AWS_ENDPOINT_URL") from None

    @contextmanager
    def _faults(self) -> Iterator[None]:
        """A missing object or bucket ends the block quietly. Any other fault is named."""
        try:
            yield
        except S3Error as error:
            if error.code in _DENIED:
                raise self._denied(str(error.code)) from None
            if error.code not in _ABSENT:
                raise StoreUnavailable(f"{self.location} answered {error.code}: {error.message}") from None
        except (MinioException, urllib3.exceptions.HTTPError, ParseError) as error:
            # The error's own text would hold the presigned URL.
            cause = type(getattr(error, "reason", None) or error).__name__
            remedy = "Check that it is running, and AWS_ENDPOINT_URL."
            raise StoreUnavailable(f"the store at {self._endpoint} failed: {cause}", remedy=remedy) from None
        except ValueError as error:
            raise BadInput(f"{self.location} is not valid: {error}", field="--store") from None

    def _denied(self, what: str) -> DareError:
        remedy = "Check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the rights of that user."
        return DareError(f"{self.location} refused these credentials ({what})", remedy=remedy)
