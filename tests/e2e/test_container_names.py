"""Names that cgrec saves from the files of kubelet and the runtimes."""
import csv
import os
import shutil
from pathlib import Path

import pytest

from support.containers import CONTAINERD, POD_UID, SECRET, Host, container_id, pod_slice
from support.programs import TESTDATA, WORKLOADS, cganalyze, cgrec, load

ENCODER = WORKLOADS / "encoder"
SERVER, PROXY, WEB = map(container_id, ("server", "proxy", "web"))


@pytest.fixture
def host():
    return Host()


def record(host, cgroup, *words):
    return cgrec("--no-counters", "--host-root", f"{host.root}/", "-G", cgroup.path, *words)


def labels(db, cgroup):
    """By path below the test's cgroup."""
    return {path[len(cgroup.path) + 1:]: label for path, label in db.rows(
        "SELECT path, label FROM cgroups WHERE path GLOB ?", f"{cgroup.path}/*")}


def check_labels(host, cgroup, expected):
    for path in expected:
        (cgroup / path).dir.mkdir(parents=True, exist_ok=True)
    record(host, cgroup, "--", "true")
    db = load("perf.data")
    found = labels(db, cgroup)
    assert {path: found[path] for path in expected} == expected
    assert SECRET.encode() not in Path("perf.data").read_bytes()
    return db


def top_by(what):
    table = cganalyze("report", "top", "--by", what, "--format", "csv").stdout
    return {row["label"]: int(row["samples"]) for row in csv.DictReader(table.splitlines())}


def test_a_pod_of_two_containers_rolls_up():
    with open(TESTDATA / "node.cgroups.tsv") as table:
        in_pod = [int(row["samples"]) for row in csv.DictReader(table, delimiter="\t")
                  if "pod92237a12_" in row["path"]]
    load(TESTDATA / "node.data")
    assert len(in_pod) == 2
    assert top_by("pod")["pod:92237a12"] == sum(in_pod)
    containers = top_by("container")
    assert [containers["pod:92237a12/3946ca64ff78"],
            containers["pod:92237a12/43bb00d0ce77"]] == in_pod
    assert {"docker:f64551fcd6f0", "podman:7d087a2e212c", "qemu:web-vm"} <= containers.keys()


@pytest.mark.privileged
def test_names_outlive_the_containers_and_secrets_stay_behind(host, cgroup):
    host.containerd("shop", "api-7d9c", "server", SERVER)
    host.kubelet_pod("shop", "api-7d9c")
    host.kubelet_container("shop", "api-7d9c", "proxy", PROXY)
    host.docker("web", WEB)
    paths = [f"{pod_slice()}/cri-containerd-{SERVER}.scope",
             f"{pod_slice()}/cri-containerd-{PROXY}.scope", f"docker/{WEB}"]
    record(host, cgroup, "--", "sh", "-ec",
           'for d; do mkdir -p $d; echo 0 > $d/cgroup.procs; "$0" 100; done', ENCODER,
           *((cgroup / path).dir for path in paths))
    cgroup.remove()
    shutil.rmtree(host.root)

    load("perf.data")
    assert {"shop/api-7d9c/server", "shop/api-7d9c/proxy", "web"} <= top_by("container").keys()
    assert top_by("pod")["shop/api-7d9c"] == top_by("namespace")["shop"] > 100
    for output in ("perf.data", "perf.db"):
        assert SECRET.encode() not in Path(output).read_bytes()


@pytest.mark.privileged
def test_each_runtimes_files(host, cgroup):
    ids = {name: container_id(name) for name in (
        "pause", "crio", "stored", "crun", "k3s", "nerdctl", "podman", "volatile", "moved", "shim",
        "ecs", "nomad", "long", "unknown", "k0s", "microk8s")}
    kubernetes = {"io.kubernetes.pod.name": "api-7d9c", "io.kubernetes.pod.namespace": "shop"}
    storage = "var/lib/containers/storage/overlay-containers"
    long_pod, task = "p" * 220, "5e2d" * 8

    host.containerd("shop", "api-7d9c", None, ids["pause"])
    host.oci(f"run/containers/storage/overlay-containers/{ids['crio']}/userdata/config.json",
             {**kubernetes, "io.kubernetes.container.name": "crio"})
    host.oci(f"run/crun/{ids['crun']}/config.json",
             {**kubernetes, "io.kubernetes.container.name": "crun"})
    for name, state in [("k3s", "run/k3s"), ("k0s", "run/k0s"),
                        ("microk8s", "var/snap/microk8s/common/run")]:
        host.oci(f"{state}/containerd/io.containerd.runtime.v2.task/k8s.io/{ids[name]}/config.json",
                 {"io.kubernetes.cri.container-name": name})
    host.oci(f"{CONTAINERD}/default/{ids['nerdctl']}/config.json", {"nerdctl/name": "cache"})
    host.oci(f"{storage}/{ids['podman']}/userdata/config.json", {})
    host.write(f"{storage}/containers.json", [
        {"id": ids["podman"], "names": ["db"], "metadata": SECRET},
        {"id": ids["stored"], "names": [f"k8s_stored_api-7d9c_shop_{POD_UID}_0"]}])
    host.write(f"{storage}/volatile-containers.json", [{"id": ids["volatile"], "names": ["job"]}])
    host.path("etc/docker/daemon.json").write_text('\ufeff{\r\n "data-root": "/srv/docker"\r\n}')
    host.docker("moved", ids["moved"], root="srv/docker")
    host.docker("ignored", ids["shim"], {**kubernetes, "io.kubernetes.container.name": "shim"})
    host.docker("ecs-cart-1-app-f0", ids["ecs"], {
        "com.amazonaws.ecs.container-name": "app",
        "com.amazonaws.ecs.task-definition-family": "cart"})
    host.docker("api-77", ids["nomad"], {f"com.hashicorp.nomad.{key}": value for key, value in dict(
        task_name="api", job_name="billing", namespace="prod", alloc_id="77").items()})
    host.kubelet_container("ns", long_pod, "long", ids["long"])

    db = check_labels(host, cgroup, {
        pod_slice(): "shop/api-7d9c",
        f"{pod_slice()}/cri-containerd-{ids['pause']}.scope": "shop/api-7d9c/POD",
        f"{pod_slice()}/crio-{ids['crio']}.scope/container": "shop/api-7d9c/crio",
        f"{pod_slice()}/crio-conmon-{ids['crio']}.scope": "shop/api-7d9c/conmon:crio",
        f"{pod_slice()}/crio-{ids['stored']}.scope": "shop/api-7d9c/stored",
        f"{pod_slice()}/crio-{ids['crun']}.scope": "shop/api-7d9c/crun",
        **{f"{pod_slice()}/cri-containerd-{ids[name]}.scope": f"shop/api-7d9c/{name}"
           for name in ("k3s", "k0s", "microk8s")},
        f"{pod_slice()}/docker-{ids['shim']}.scope": "shop/api-7d9c/shim",
        f"kubepods/pod{'0' * 32}/{ids['long']}": f"ns/{long_pod}/long",
        f"nerdctl-{ids['nerdctl']}.scope": "cache",
        f"libpod-{ids['podman']}.scope": "db",
        f"libpod-{ids['volatile']}.scope": "job",
        f"docker/{ids['moved']}": "moved",
        f"ecs/{task}/{ids['ecs']}": "cart/app",
        f"docker/{ids['nomad']}": "prod/billing/api",
        f"docker/{ids['unknown']}": f"docker:{ids['unknown'][:12]}",
    })
    assert db.diagnostics()["containers_unnamed"] >= 1


@pytest.mark.privileged
def test_kubelets_directory_alone_names_the_pod(host, cgroup):
    host.kubelet_pod("shop", "api-7d9c")
    check_labels(host, cgroup, {f"kubepods/pod{POD_UID}/{SERVER}": f"shop/api-7d9c/{SERVER[:12]}"})


@pytest.mark.privileged
def test_a_user_names_only_their_own_containers(host, cgroup):
    host.path("etc/passwd").write_text("ann:x:1000:1000::/home/ann:/bin/sh\n")
    host.docker("notes", WEB, root="home/ann/.local/share/docker")
    host.write("home/ann/.local/share/containers/storage/overlay-containers/containers.json",
               [{"id": SERVER, "names": ["mine"]}, {"id": PROXY, "names": ["forged"]}])
    check_labels(host, cgroup, {f"user@1000.service/docker-{WEB}.scope": "notes",
                                f"user@1000.service/libpod-{SERVER}.scope": "mine",
                                f"machine.slice/libpod-{PROXY}.scope": f"podman:{PROXY[:12]}"})


@pytest.mark.privileged
def test_odd_files_cost_only_their_own_names(host, cgroup):
    odd = {name: container_id(name) for name in ("fifo", "escape", "cut", "types", "list")}
    config = {name: host.path(f"var/lib/docker/containers/{id}/config.v2.json")
              for name, id in odd.items()}
    os.mkfifo(config["fifo"])
    Path("outside.json").write_text('{"Name": "/outside"}')
    config["escape"].symlink_to(Path("outside.json").resolve())
    config["cut"].write_text('{"Name": "/cut", "Conf')
    config["types"].write_text(f'{{"Name": ["{SECRET}"], "Config": 7, "annotations": null}}')
    config["list"].write_text("[]")
    host.write("var/lib/containers/storage/overlay-containers/containers.json",
               [7, {"id": odd["list"], "names": SECRET}, {"id": odd["cut"], "names": [{}]}])
    host.docker("web", WEB, root="data")
    host.path(f"var/lib/docker/containers/{WEB}").symlink_to(f"/data/containers/{WEB}")

    check_labels(host, cgroup, {f"docker/{WEB}": "web",
                                **{f"docker/{id}": f"docker:{id[:12]}" for id in odd.values()}})


@pytest.mark.privileged
def test_files_that_come_late_and_go_early(host, cgroup):
    host.docker("brief", WEB, root="brief")
    host.docker("last", SERVER, root="last")
    record(host, cgroup, "--", "sh", "-ec", """
        mkdir "$0/docker-$1.scope" "$0/docker-$2.scope"; mkdir -p host/var/lib
        sleep 0.2; mv host/brief host/var/lib/docker
        sleep 1.5; rm -r host/var/lib/docker; mv host/last host/var/lib/docker
        """, cgroup.dir, WEB, SERVER)
    assert sorted(labels(load("perf.data"), cgroup).values()) == ["brief", "last"]


@pytest.mark.privileged
def test_each_rotated_file_has_the_names(host, cgroup):
    host.docker("web", WEB)
    web = (cgroup / f"docker-{WEB}.scope").create()
    record(host, cgroup, "--rotate", 1, "-o", "series.data", "--",
           *web.command("sh", "-ec", 'sleep 0.7; rm -r host/var; sleep 1.6; "$0" 50', ENCODER))
    files = list(Path().glob("series*"))
    assert len(files) >= 3
    for file in files:
        assert list(labels(load(file), cgroup).values()) == ["web"]


def test_a_host_root_that_is_no_directory_is_refused():
    Path("perf.data").write_text("earlier")
    for root in ("missing", "perf.data"):
        assert f"--host-root {root}" in cgrec("--host-root", root, "--", "true", status=1).stderr
    assert Path("perf.data").read_text() == "earlier"
