"""The package's units under a real systemd, and the image under runc, each in a guest."""
import json
import re
import shlex
from pathlib import Path

import pytest
import yaml

from kernels.guest import run_in_guest
from support.programs import BUILD, ROOT, run
from support.units import unit_setting

POD_UID, CONTAINER_ID = "0b7f3c1e-9d2a-4c55-8e61-2f4a6b8c0d1e", "c0" * 32
WAIT = """
await() {
    for _ in $(seq 120); do "$@" >awaited 2>&1 && return; sleep 1; done
    echo "in vain: $*"; cat awaited; return 1
}
"""


def rows(results, name):
    return json.loads((results / name).read_text())


UNITS = WAIT + """
trap 'journalctl --no-pager -u cgrec -u cganalyze-follow >journal' EXIT
rm /usr/local/bin/cgrec /usr/local/bin/cganalyze
systemctl start systemd-journald
sysctl kernel.perf_event_paranoid=4  # as on Ubuntu
# The guest has the libraries, but dpkg has no record of them.
/usr/bin/dpkg --force-depends --force-bad-path --install /cgrec.deb
systemctl start cganalyze-follow
busy() { systemd-run -p DefaultDependencies=no --unit "$1" act count 900000; }
shows() { cganalyze report symbols --cgroup "$1.service" | grep count; }
pid() { systemctl show -P MainPID "$1"; }

from=$(date +%H:%M)
busy first
await shows first
systemctl stop first
await grep 'cgrec_cpu_seconds_total.*first.service' /var/lib/prometheus/node-exporter/cgrec.prom

echo "$(pid cgrec) $(pid cganalyze-follow)" >pids
kill -KILL $(cat pids)
busy second
await shows second
echo "$(pid cgrec) $(pid cganalyze-follow)" >>pids
cganalyze report why --from "$from" --format json >why.json 2>why.log
systemctl stop cganalyze-follow cgrec
systemctl show -P Result cganalyze-follow cgrec >results
cganalyze report stacks --cgroup second.service --format json >stacks.json
"""


def test_the_units_record_follow_and_come_back_after_a_kill(tmp_path):
    package = max(BUILD.glob("cgrec_*.deb"))
    results = run_in_guest("6.1", UNITS, tmp_path, layout="systemd",
                           packages=["dpkg", "coreutils"], files={"/cgrec.deb": package})

    before, after = (line.split() for line in (results / "pids").read_text().splitlines())
    assert not set(before) & set(after) and "0" not in after
    running = {row["label"] for row in rows(results, "why.json") if row["state"] == "running"}
    assert {"first.service", "second.service"} <= running
    assert "/var/lib/cgrec/perf.db" in (results / "why.log").read_text()
    assert rows(results, "stacks.json")[0]["ending"] == "root"
    assert (results / "results").read_text().split() == ["success", "success"]


def pod_of_daemonset():
    _, daemonset = yaml.safe_load_all((ROOT / "record/deploy/daemonset.yaml").read_text())
    return daemonset["spec"]["template"]["spec"]


def test_the_daemonset_has_the_settings_of_the_units():
    record, follow = (each["command"][1:] for each in pod_of_daemonset()["containers"])

    assert record == [*unit_setting("cgrec", "ExecStart")[1:], "--host-root", "/host",
                      "--hostname", "$(NODE)"]
    assert follow[:-1] == unit_setting("cganalyze-follow", "ExecStart")[1:-1]


def runtime_config(pod, container, image_config):
    """What a container runtime makes of the DaemonSet."""
    volumes = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    security = container["securityContext"]
    assert security["capabilities"]["drop"] == ["ALL"] and not security.get("privileged")
    granted = [f"CAP_{name}" for name in security["capabilities"]["add"]]
    namespaces = ["mount", "network", "ipc", "uts", "cgroup", *["pid"][pod["hostPID"]:]]
    fields = {"spec.nodeName": "node-7"}
    env = {entry["name"]: entry.get("value") or fields[entry["valueFrom"]["fieldRef"]["fieldPath"]]
           for entry in container["env"]}
    return {
        "ociVersion": "1.0.2",
        "root": {"path": "/image", "readonly": security["readOnlyRootFilesystem"]},
        "process": {
            "cwd": image_config["WorkingDir"],
            "args": [re.sub(r"\$\((\w+)\)", lambda name: env[name[1]], word)
                     for word in container["command"]],
            "env": image_config["Env"] + [f"{name}={value}" for name, value in env.items()],
            "noNewPrivileges": not security["allowPrivilegeEscalation"],
            "capabilities": dict.fromkeys(["bounding", "effective", "permitted"], granted),
        },
        "mounts": [
            {"destination": "/proc", "type": "proc", "source": "proc"},
            {"destination": "/dev", "type": "tmpfs", "source": "tmpfs"},
            {"destination": "/sys", "type": "sysfs", "source": "sysfs", "options": ["ro"]},
            *({"destination": mount["mountPath"], "type": "bind", "source": volumes[mount["name"]],
               "options": ["rbind", "ro" if mount.get("readOnly") else "rw"]}
              for mount in container["volumeMounts"])],
        "linux": {"cgroupsPath": f"/cgrec/{container['name']}",
                  "namespaces": [{"type": name} for name in namespaces],
                  "maskedPaths": ["/proc/kcore", "/proc/keys", "/sys/firmware"],
                  "readonlyPaths": ["/proc/sys"]},
    }


TENANT = {
    "ociVersion": "1.0.2",
    "root": {"path": "/tenant"},
    "process": {"cwd": "/", "user": {"uid": 1000, "gid": 1000},
                "args": ["/app/server", "count", "2000"]},
    "mounts": [{"destination": "/proc", "type": "proc", "source": "proc"}],
    "linux": {"cgroupsPath": f"/kubepods/burstable/pod{POD_UID}/{CONTAINER_ID}",
              "namespaces": [{"type": "pid"}, {"type": "mount"}, {"type": "cgroup"}]},
}

NODE = WAIT + f"""
sysctl kernel.perf_event_paranoid=2
mkdir -p /var/log/containers /tenant/app
touch /var/log/containers/api-7d9c_shop_server-{CONTAINER_ID}.log
cp -RL /lib /lib64 /tenant
mv "$(realpath /usr/local/bin/act)" /tenant/app/server
rm /usr/local/bin/cgrec /usr/local/bin/cganalyze
start() {{ runc run --no-pivot --detach --bundle "/bundles/$1" "$1" >"$1.log" 2>&1; }}
ask() {{ runc exec follow cganalyze "$@"; }}
start record
start follow
await sh -c 'ls /var/lib/cgrec/.*.part'
runc run --no-pivot --bundle /bundles/tenant tenant
rm -r /tenant
named() {{ ask report symbols --cgroup shop/api-7d9c/server | grep count; }}
await named
ask report symbols --cgroup shop/api-7d9c/server --format json >symbols.json
ask report stacks --cgroup shop/api-7d9c/server --format json >stacks.json
ask report why --cgroup shop/api-7d9c/server --format json >why.json
ask report symbols --frames kernel --format json >kernel.json
cp /var/lib/prometheus/node-exporter/cgrec.prom .
"""


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_the_daemonset_names_the_functions_of_another_container(kernel, tmp_path):
    archive = f"oci-archive:{BUILD}/cgrec-image.tar"
    # skopeo checks the digests and the manifest, as a registry's client would.
    run("skopeo", "--insecure-policy", "copy", archive, "dir:copy")
    image_config = json.loads(run("skopeo", "inspect", "--config", archive).stdout)["config"]
    (layer,) = json.loads(Path("copy/manifest.json").read_text())["layers"]
    Path("image").mkdir()
    run("tar", "-C", "image", "-xf", "copy/" + layer["digest"].removeprefix("sha256:"))
    pod = pod_of_daemonset()
    configs = {each["name"]: runtime_config(pod, each, image_config) for each in pod["containers"]}
    for name, config in {**configs, "tenant": TENANT}.items():
        Path("bundles", name).mkdir(parents=True)
        Path("bundles", name, "config.json").write_text(json.dumps(config))
    folders = shlex.join(volume["hostPath"]["path"] for volume in pod["volumes"])

    results = run_in_guest(kernel, f"mkdir -p {folders}\n{NODE}", tmp_path / "results",
                           files={"/image": "image", "/bundles": "bundles"})

    assert rows(results, "symbols.json")[0]["symbol"] == "count"
    assert rows(results, "stacks.json")[0]["ending"] == "root"
    assert rows(results, "symbols.json")[0]["host"] == "node-7"
    assert rows(results, "kernel.json")[0]["symbol"]
    assert "running" in {row["state"] for row in rows(results, "why.json")}
    assert 'pod="api-7d9c"' in (results / "cgrec.prom").read_text()
