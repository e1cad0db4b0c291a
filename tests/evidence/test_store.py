"""One suite for the folder store and for a real MinIO."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from darebench_core.errors import BadInput, DareError
from darebench_core.store.locations import open_store
from darebench_core.store.protocol import StoreUnavailable


def keys(store, prefix):
    return sorted(found.key for found in store.list(prefix))


def test_a_new_store_is_empty(store):
    assert (store.get("a/b"), keys(store, ""), list(store.folders(""))) == (None, [], [])


def test_an_object_is_written_once(store):
    assert store.create("a/b", b"first")
    assert not store.create("a/b", b"second")
    assert store.get("a/b") == b"first"


def test_a_large_object_is_refused_too_though_the_answer_comes_before_its_end(store):
    assert [store.create("a/b", bytes(20 << 20)) for _ in range(2)] == [True, False]


def test_of_racing_writers_exactly_one_wins(store):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda number: store.create("a/b", b"%d" % number), range(8)))
    assert won.count(True) == 1
    assert store.get("a/b") == b"%d" % won.index(True)


def test_a_prefix_may_end_inside_a_name(store):
    for key in ("a/x.1", "a/x.2", "a/y", "a/xs/deep", "ab/z"):
        store.create(key, b"")
    assert keys(store, "a/x") == ["a/x.1", "a/x.2", "a/xs/deep"]
    assert keys(store, "a/") == ["a/x.1", "a/x.2", "a/xs/deep", "a/y"]
    assert (sorted(store.folders("")), list(store.folders("a/"))) == (["a", "ab"], ["xs"])


def test_a_replaced_object_has_another_version(store):
    store.create("a/b", b"one")
    before = next(store.list("a/")).version
    store.delete("a/b")
    assert store.get("a/b") is None
    store.create("a/b", b"other")
    assert next(store.list("a/")).version != before


@pytest.mark.parametrize("key", ["../out", "/etc/passwd", "a//b", "a/./b"])
def test_a_key_cannot_leave_the_store(store, key):
    with pytest.raises(BadInput):
        store.create(key, b"")
    with pytest.raises(BadInput):
        store.get(key)


def test_wrong_credentials_are_named_and_not_shown(s3_location, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(DareError, match="refused these credentials") as raised:
        open_store(s3_location).create("a/b", b"")
    assert "not-the-secret" not in str(raised.value)


def test_a_server_that_is_away_is_unavailable_and_not_empty(s3_location, monkeypatch, dead_base_url):
    monkeypatch.setenv("AWS_ENDPOINT_URL", dead_base_url.removesuffix("/v1"))
    with pytest.raises(StoreUnavailable):
        keys(open_store(s3_location), "")


def test_a_bucket_without_credentials_is_bad_input():
    with pytest.raises(BadInput, match="AWS_ACCESS_KEY_ID"):
        open_store("s3://bucket", {})


USES = {
    "get": lambda store: store.get("a/b"),
    "list": lambda store: keys(store, "a/"),
    "list all": lambda store: keys(store, ""),
    "folders": lambda store: list(store.folders("")),
    "create": lambda store: store.create("a/c", b""),
    "create at the top": lambda store: store.create("c", b""),
    "delete": lambda store: store.delete("a/b"),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
@pytest.mark.parametrize("is_mount_point", [False, True])
def test_a_folder_that_has_gone_is_unavailable_until_it_is_back(tmp_path, use, is_mount_point):
    root = tmp_path / "disk/store"
    early_reader, early_lister, writer = (open_store(root) for _ in range(3))
    writer.create("a/b", b"kept")
    assert (early_reader.get("a/b"), keys(early_lister, "a/")) == (b"kept", ["a/b"])
    stores = (early_reader, early_lister, writer, open_store(root))

    root.rename(tmp_path / "aside")
    if is_mount_point:
        root.mkdir()
    for store in stores:
        with pytest.raises(StoreUnavailable, match="has gone"):
            use(store)
    assert list(root.parent.rglob("*")) == [root] * is_mount_point

    (tmp_path / "aside").replace(root)
    for store in stores:
        use(store)


def test_an_empty_folder_is_an_empty_store_and_is_missed_too(tmp_path):
    (root := tmp_path / "store").mkdir()
    store = open_store(root)
    assert (store.get("a/b"), keys(store, ""), store.delete("a/b")) == (None, [], None)
    root.rmdir()
    with pytest.raises(StoreUnavailable):
        store.create("a/b", b"")


def test_a_folder_that_goes_during_a_listing_does_not_shorten_it(tmp_path):
    store = open_store(tmp_path / "store")
    for key in ("a/x/1", "a/y/1"):
        store.create(key, b"")
    listing = store.keys("a/")
    next(listing)
    (tmp_path / "store").rename(tmp_path / "aside")
    with pytest.raises(StoreUnavailable):
        next(listing)
