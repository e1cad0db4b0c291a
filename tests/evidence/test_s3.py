"""Answers that AWS and other stores give and MinIO does not, from a scripted server."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3

from darebench_core.errors import BadInput, DareError
from darebench_core.store.locations import open_store
from darebench_core.store.protocol import StoreUnavailable

WRITTEN, TAKEN, LOST = (200, ""), (412, "PreconditionFailed"), (None, "")


class Scripted(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.seen.append(self.headers)
        status, text = self.server.script[min(len(self.server.seen), len(self.server.script)) - 1]
        if status is None:
            return
        body = text if status == 200 else f"<Error><Code>{text}</Code><Message>No.</Message></Error>"
        self.send_response(status)
        self.send_header("content-type", "application/xml")
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else body.encode())

    do_GET = do_HEAD = do_PUT = answer


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Scripted) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def answering(server, *script, location="s3://bucket/results"):
    """A store that gets these answers, and then the last one for ever."""
    server.script, server.seen = script, []
    keys = {"AWS_ACCESS_KEY_ID": "user", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "eu-west-1"}
    return open_store(location, keys | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}"})


def test_a_writes_condition_and_checksum_are_signed(server):
    assert not answering(server, TAKEN).create("a/b", b"data")
    (headers,) = server.seen
    signed = re.search(r"SignedHeaders=([^,]+)", headers["authorization"])[1].split(";")
    assert (headers["if-none-match"], headers["content-md5"]) == ("*", "jXd/OF09/siBXSD3SWAm3A==")
    assert {"if-none-match", "content-md5"} <= set(signed)


def test_a_write_that_raced_another_is_tried_again(server):
    assert answering(server, (409, "ConditionalRequestConflict"), WRITTEN, TAKEN).create("a/b", b"")


@pytest.mark.parametrize(("found", "has_won"), [("ours", True), ("theirs", False)])
def test_a_write_whose_reply_was_lost_learns_whether_it_won(server, found, has_won):
    assert answering(server, LOST, TAKEN, (200, found), LOST, TAKEN).create("a/b", b"ours") is has_won


def test_a_store_that_overwrites_is_refused_and_one_that_does_not_is_tried_only_once(server):
    with pytest.raises(DareError, match=r"(?s)written twice.*If-None-Match"):
        answering(server, WRITTEN).create("a/b", b"")
    store = answering(server, WRITTEN, TAKEN, WRITTEN)
    assert store.create("a/b", b"") and store.create("a/c", b"")
    assert len(server.seen) == 3


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        ((301, "PermanentRedirect"), "AWS_REGION"),
        ((400, "AuthorizationHeaderMalformed"), "AWS_REGION"),
        ((400, "ExpiredToken"), "AWS_SESSION_TOKEN"),
        ((403, "RequestTimeTooSkewed"), "clock"),
        ((501, "NotImplemented"), "If-None-Match"),
    ],
)
def test_a_wrong_setting_is_named_and_not_waited_out(server, answer, remedy):
    store = answering(server, answer)
    for use in (lambda: store.create("a/b", b""), lambda: store.get("a/b"), lambda: list(store.list(""))):
        with pytest.raises(DareError, match=answer[1]) as raised:
            use()
        assert remedy in raised.value.remedy
        assert not isinstance(raised.value, StoreUnavailable)


@pytest.mark.parametrize("answer", [(400, "RequestTimeout"), (503, "SlowDown"), (507, "XMinioStorageFull")])
def test_a_fault_that_may_pass_is_an_outage(server, answer):
    with pytest.raises(StoreUnavailable, match=answer[1]):
        answering(server, answer).create("a/b", b"")


def test_a_fault_of_tls_in_the_middle_of_an_object_is_an_outage(server, monkeypatch):
    def broken(*_):
        raise urllib3.exceptions.SSLError("bad record mac")

    monkeypatch.setattr(urllib3.HTTPResponse, "read", broken)
    with pytest.raises(StoreUnavailable, match="SSLError"):
        answering(server, (200, "data")).get("a/b")


def test_a_bucket_that_is_missing_and_may_not_be_made_is_named(server):
    missing = (404, "NoSuchBucket")
    with pytest.raises(DareError, match="making its bucket, which does not exist"):
        answering(server, missing, (403, "AccessDenied"), missing).create("a/b", b"")


def test_a_name_that_no_bucket_can_have_is_bad_input(server):
    with pytest.raises(BadInput, match="bucket name"):
        answering(server, WRITTEN, location="s3://a?b").create("a/b", b"")


def listing(*keys, folders=()):
    objects = "".join(f"<Contents><Key>results/{key}</Key><ETag>1</ETag></Contents>" for key in keys)
    prefixes = "".join(
        f"<CommonPrefixes><Prefix>results/{each}</Prefix></CommonPrefixes>" for each in folders
    )
    return 200, f"<ListBucketResult><Name>bucket</Name>{objects}{prefixes}</ListBucketResult>"


def test_an_object_that_stands_for_a_folder_is_not_listed(server):
    assert [found.key for found in answering(server, listing("", "a/", "a/b")).list("")] == ["a/b"]
    assert list(answering(server, listing("", folders=["a/"])).folders("")) == ["a"]


def test_work_on_a_bucket_is_done_ahead_and_comes_back_in_order(s3_location):
    together, taken = threading.Barrier(3, timeout=60), []

    def work(number):
        if number < 3:
            together.wait()
        if number == 4:
            raise ValueError(number)
        return number

    results = open_store(s3_location).each(work, (taken.append(n) or n for n in range(6)), 3)
    assert next(results) == 0
    assert taken == [0, 1, 2, 3]
    assert [next(results) for _ in range(3)] == [1, 2, 3]
    with pytest.raises(ValueError, match="4"):
        next(results)
