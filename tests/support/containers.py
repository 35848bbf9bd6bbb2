"""Stand-ins for a container and for the files that its runtime leaves on the host."""
import hashlib
import json
from pathlib import Path

SECRET = "hunter2-do-not-leak"
POD_UID = "0a1b2c3d-1111-4222-8333-444455556666"
CONTAINERD = "run/containerd/io.containerd.runtime.v2.task"


def container_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def pod_slice(uid=POD_UID):
    return f"kubepods.slice/kubepods-pod{uid.replace('-', '_')}.slice"


class Host:
    """A directory for --host-root. Each configuration that it writes also holds SECRET."""

    def __init__(self, root="host"):
        self.root = Path(root).resolve()
        self.root.mkdir()

    def path(self, relative):
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, relative, value):
        self.path(relative).write_text(json.dumps(value))

    def kubelet_pod(self, namespace, pod, uid=POD_UID):
        self.path(f"var/log/pods/{namespace}_{pod}_{uid}").mkdir()

    def kubelet_container(self, namespace, pod, container, id):
        name = f"{pod}_{namespace}_{container}-{id}"[:251]
        self.path(f"var/log/containers/{name}.log").symlink_to("/var/log/pods/rotated-away")

    def oci(self, relative, annotations):
        self.write(relative, {"process": {"env": [f"TOKEN={SECRET}"], "args": [SECRET]},
                              "annotations": {"example.org/token": SECRET, **annotations}})

    def containerd(self, namespace, pod, container, id, uid=POD_UID):
        names = {"sandbox-namespace": namespace, "sandbox-name": pod, "sandbox-uid": uid}
        names.update({"container-name": container} if container else {"container-type": "sandbox"})
        self.oci(f"{CONTAINERD}/k8s.io/{id}/config.json",
                 {f"io.kubernetes.cri.{key}": value for key, value in names.items()})

    def docker(self, name, id, labels={}, root="var/lib/docker"):
        self.write(f"{root}/containers/{id}/config.v2.json",
                   {"Name": f"/{name}", "Args": [SECRET],
                    "Config": {"Env": [f"TOKEN={SECRET}"], "Labels": {"token": SECRET, **labels}}})


def contained(script, *arguments):
    """A command that runs a script as pid 1, with an empty ./app that the host does not see."""
    Path("app").mkdir(exist_ok=True)
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-ec",
            f"mount -t tmpfs app app; {script}", "sh", *arguments]
