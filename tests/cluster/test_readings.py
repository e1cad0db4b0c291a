"""What is read from the cluster's objects, in the cases that one healthy node cannot bring about."""

from types import SimpleNamespace

import pytest

from darebench_controller.cluster import pending_pods
from darebench_controller.cluster.pending_pods import PodDelay, StartTimer, refusal
from darebench_controller.cluster.settings import ClusterSettings, gateway_host, load_cluster_settings
from darebench_controller.sandbox.kubernetes.endings import ending_of
from darebench_controller.sandbox.kubernetes.job import job
from darebench_controller.sandbox.launcher import Launch, SandboxLimits
from darebench_controller.sandbox.supervised import reason_for
from darebench_core.errors import BadInput
from darebench_core.spec.environment import Environment
from darebench_core.spec.outcomes import status_of


def pod(state, phase="Failed", ready=False, **status):
    containers = [
        {"name": "sidecar", "state": {"running": {}}},
        {"name": "sandbox", "state": state, "ready": ready},
    ]
    status = {"phase": phase, "containerStatuses": containers, **status}
    return {"metadata": {}, "spec": {"nodeName": "node"}, "status": status}


def ended(code, reason="Error", **more):
    return {"terminated": {"exitCode": code, "reason": reason, **more}}


def disrupted(reason):
    return [{"type": "DisruptionTarget", "status": "True", "reason": reason}]


OWN_DISK = 'Container sandbox exceeded its local ephemeral storage limit "1Gi". '
NOT_READY = [{"type": "Ready", "status": "False"}]
ENDINGS = {
    "node pressure": (
        pod(ended(137), reason="Evicted", message="The node was low on resource: ephemeral-storage."),
        ("evicted", "infra_error"),
    ),
    "preemption": (
        pod(ended(137), conditions=disrupted("PreemptionByScheduler")),
        ("evicted", "infra_error"),
    ),
    "a silent node": (
        pod({"running": {}}, "Running", True, conditions=NOT_READY),
        ("node_lost", "infra_error"),
    ),
    "a node that shuts down": (
        pod(ended(137), reason="Terminated", conditions=disrupted("TerminationByKubelet")),
        ("node_lost", "infra_error"),
    ),
    "a node that restarted": (pod(ended(255, "Unknown")), ("node_lost", "infra_error")),
    "a kubelet with no room": (pod({}, reason="OutOfcpu"), ("sandbox_failed", "infra_error")),
    "a lost controller": (pod(ended(75)), ("sandbox_failed", "infra_error")),
    "a lost controller, after a child ran out of memory": (
        pod(ended(75, "OOMKilled")),
        ("sandbox_failed", "infra_error"),
    ),
    "its own memory": (pod(ended(137, "OOMKilled")), ("out_of_memory", "agent_error")),
    "its own disk": (
        pod(ended(137), reason="Evicted", message=OWN_DISK, conditions=disrupted("TerminationByKubelet")),
        ("out_of_disk", "agent_error"),
    ),
    "a supervisor's CPU limit": (pod(ended(137)), ("supervisor_died", "agent_error")),
    "an agent's forged message": (
        pod(ended(1, message="Evicted: the node was lost")),
        ("supervisor_died", "agent_error"),
    ),
}


@pytest.mark.parametrize(("found", "expected"), ENDINGS.values(), ids=ENDINGS)
def test_each_ending_is_laid_at_the_right_door(found, expected):
    reason = reason_for(ending_of(found, gone=False), agent_ran=True)
    assert (reason, status_of(reason)) == expected


def test_nobody_is_blamed_for_a_kill_until_the_kubelet_has_had_its_say():
    assert ending_of(pod(ended(137), phase="Running"), gone=False) is None
    assert ending_of(pod({"running": {}}, "Running", True), gone=False) is None


@pytest.mark.parametrize(
    ("amounts", "kind"),
    [
        ("requested: cpu=500m,memory=1Gi, used: cpu=2,memory=4Gi, limited: cpu=2,memory=4096Mi", "no_room"),
        ("requested: cpu=500m,memory=5Gi, used: cpu=2,memory=0, limited: cpu=2,memory=4096Mi", "refused"),
        ("requested: a.com/gpu=1, used: a.com/gpu=0, limited: a.com/gpu=0", "refused"),
    ],
)
def test_a_quota_means_waiting_only_if_the_pod_could_ever_fit_it(amounts, kind):
    assert refusal(f'pods "x" is forbidden: exceeded quota: team, {amounts}').kind == kind


def test_each_kind_of_delay_has_its_own_clock_and_a_queue_that_moves_resets_it(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(pending_pods, "time", clock)
    timer = StartTimer(wait_seconds=100, start_seconds=50)

    def left_at(now, kind, last_busy=0):
        clock.now = now
        return timer.left(PodDelay(kind, ""), last_busy)

    assert [left_at(0, "no_room"), left_at(90, "no_room"), left_at(5000, "no_room", 4990)] == [100, 10, 90]
    assert [left_at(5000, "starting"), left_at(5020, "no_pod"), left_at(5030, "starting")] == [50, 600, 30]


def pod_spec(**pods):
    sandbox = {"namespace": "boxes", "image": "image", **pods}
    settings = ClusterSettings(instance="one", namespace="home", sandbox=sandbox)
    return job("name", Launch("run", "ticket", Environment(), SandboxLimits()), settings, "10.0.0.1:8081")[
        "spec"
    ]


def test_a_job_runs_once_ends_by_itself_and_limits_every_resource():
    spec = pod_spec(memory_request="64Gi")
    resources = spec["template"]["spec"]["containers"][0]["resources"]
    assert spec["backoffLimit"] == 0
    assert spec["activeDeadlineSeconds"] and spec["ttlSecondsAfterFinished"]
    assert resources["limits"] == {"cpu": "2", "memory": "3904Mi", "ephemeral-storage": "1Gi"}
    assert resources["requests"]["memory"] == "3904Mi"


def test_the_user_can_be_left_to_the_cluster_and_the_runtime_chosen():
    spec = pod_spec(user=None, runtime_class_name="gvisor", image_pull_secrets=["pull"])["template"]["spec"]
    assert spec["securityContext"].keys() == {"runAsNonRoot", "seccompProfile"}
    assert (spec["runtimeClassName"], spec["imagePullSecrets"]) == ("gvisor", [{"name": "pull"}])


def test_bad_settings_name_the_field_and_the_remedy(tmp_path, monkeypatch):
    monkeypatch.delenv("DAREBENCH_CLUSTER", raising=False)
    with pytest.raises(BadInput, match="Helm chart"):
        load_cluster_settings()
    (tmp_path / "cluster.yaml").write_text("{instance: a, namespace: b, sandbox: {namespace: c, imge: d}}")
    monkeypatch.setenv("DAREBENCH_CLUSTER", str(tmp_path / "cluster.yaml"))
    with pytest.raises(BadInput, match=r"(?s)sandbox\.imge.*Did you mean 'image'"):
        load_cluster_settings()
    monkeypatch.setenv("DAREBENCH_GATEWAY_HOST", "darebench.svc")
    with pytest.raises(BadInput, match="must be an IP address"):
        gateway_host()
