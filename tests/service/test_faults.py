from darebench_controller.campaigns import plan
from darebench_controller.campaigns.plan import take_epoch
from darebench_controller.service.admission import Admission
from darebench_controller.service.http import throttle
from darebench_core.store import patience
from darebench_core.store.protocol import StoreUnavailable
from tests.support.campaigns import some_tasks
from tests.support.service import campaign, until


def test_a_controller_that_died_in_the_middle_of_resuming_is_followed_by_one_that_resumes(
    start_service, endpoints, lab, answering
):
    answering.clear()
    first = start_service(endpoints=endpoints)
    by = first.submit(campaign("pilot", first.upload(some_tasks(1, "llm_judge"))))["by"]
    until(lambda: lab.requests)
    first.close()
    host = first.service.host
    take_epoch(host.evidence, host.ledger, "pilot", "run", by)  # and no order follows it
    answering.set()
    assert start_service(endpoints=endpoints).until_ended("pilot")["phase"] == "complete"


def test_a_campaign_is_not_resumed_on_another_toolchain(
    start_service, endpoints, lab, answering, monkeypatch
):
    answering.clear()
    first = start_service(endpoints=endpoints)
    first.submit(campaign("pilot", first.upload(some_tasks(1, "llm_judge"))))
    until(lambda: lab.requests)
    first.close()
    answering.set()
    monkeypatch.setattr(plan, "toolchain_digest", lambda: "another")
    status = start_service(endpoints=endpoints).until_ended("pilot")
    assert status["phase"] == "failed"
    assert "toolchain: has changed since pilot was planned" in status["detail"]


def test_a_bug_in_resuming_one_campaign_does_not_keep_the_service_unready(
    start_service, endpoints, answering, monkeypatch, caplog
):
    answering.clear()
    first = start_service(endpoints=endpoints)
    first.submit(campaign("pilot", first.upload(some_tasks(1, "llm_judge"))))
    first.close()
    monkeypatch.setattr(Admission, "check_stored", lambda *_: 1 / 0)
    assert start_service(endpoints=endpoints).status("pilot")["phase"] == "interrupted"
    assert "ZeroDivisionError" in caplog.text


def test_an_ending_waits_for_the_store(service, monkeypatch):
    monkeypatch.setattr(patience, "_FIRST_PAUSE_SECONDS", 0)
    create, refused = service.evidence.store.create, []

    def flaky(key, data):
        if key.endswith(".ending.json") and not refused:
            refused.append(key)
            raise StoreUnavailable("it is away")
        return create(key, data)

    monkeypatch.setattr(service.evidence.store, "create", flaky)
    service.submit(campaign("pilot", service.upload(some_tasks(1, "llm_judge"))))
    assert (service.until_ended("pilot")["phase"], len(refused)) == ("complete", 1)


def test_guessing_is_cut_off_for_a_while_and_locks_no_user_out(service, monkeypatch):
    monkeypatch.setattr(throttle, "MAX_WRONG_TOKENS", 2)
    monkeypatch.setattr(throttle, "WINDOW_SECONDS", 3600)
    unused, guesser = service.client(service.token()["token"]), service.client("wrong")
    assert guesser.get("/v1/whoami").status_code == 401
    assert guesser.post("/pages/sign-in", data={"token": "wrong"}).status_code == 401
    assert guesser.post("/pages/sign-in", data={"token": "wrong"}).status_code == 429
    replies = [client.get("/v1/whoami") for client in (guesser, unused, service.admin)]
    assert [reply.status_code for reply in replies] == [429, 429, 200]
    monkeypatch.setattr(throttle, "WINDOW_SECONDS", 0)
    assert unused.get("/v1/whoami").status_code == 200


def test_requests_beyond_those_that_an_address_may_have_open_are_refused(service, answering, monkeypatch):
    answering.clear()
    service.submit(campaign("pilot", service.upload(some_tasks(1, "llm_judge"))))
    with service.admin.stream("GET", "/v1/campaigns/pilot/events"):
        monkeypatch.setattr(throttle, "MAX_OPEN_REQUESTS", 1)
        assert service.client().get("/v1/whoami").status_code == 429
    until(lambda: service.admin.get("/v1/whoami").is_success)
