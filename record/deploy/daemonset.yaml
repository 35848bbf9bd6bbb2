# cgrec and its follower on every node. docs/always-on.md says how to build the image, and how to
# ask questions with kubectl exec.
apiVersion: v1
kind: Namespace
metadata:
  name: cgrec
  labels:
    pod-security.kubernetes.io/enforce: privileged  # for hostPID, hostPath and the capabilities
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgrec
  namespace: cgrec
spec:
  selector:
    matchLabels: {app: cgrec}
  template:
    metadata:
      labels: {app: cgrec}
      annotations:
        kubectl.kubernetes.io/default-container: follow
    spec:
      hostPID: true  # Processes outside its pid namespace would have no names.
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux}
      tolerations:
        - operator: Exists
      containers:
        - name: record
          image: localhost/cgrec:2.0.0
          command: [cgrec, -a, --why, -z, -F, "19", --interval, 10s, --off-cpu-thresh, 10s,
                    --rotate, 1m, --keep-age, 1h, --keep-size, 1G, --keep-files-max, 1G,
                    -o, /var/lib/cgrec/perf.data, --host-root, /host, --hostname, $(NODE)]
          env:
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
          resources:
            requests: {cpu: 200m, memory: 256Mi}  # A CPU limit would lose samples.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # The runtime's default profile and label forbid reading other containers' processes.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              # docs/privileges.md says what each is for. Where kernel.perf_event_paranoid is above
              # 2, as on Debian and Ubuntu, set it to 2, or add SYS_ADMIN and remove
              # allowPrivilegeEscalation.
              add: [PERFMON, BPF, SYSLOG, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE,
                    IPC_LOCK, SYS_NICE]
          volumeMounts:
            - {name: state, mountPath: /var/lib/cgrec}
            - {name: cgroups, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
        - name: follow
          image: localhost/cgrec:2.0.0
          command: [cganalyze, follow, /var/lib/cgrec, -d, /var/lib/cgrec/perf.db,
                    --keep-age, 1d, --keep-size, 8G, --metrics, /metrics/cgrec.prom]
          env:
            - {name: SQLITE_TMPDIR, value: /var/lib/cgrec}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seLinuxOptions: {type: spc_t}
            capabilities:
              drop: [ALL]
              add: [SYSLOG]  # for the kernel's symbols
          volumeMounts:
            - {name: state, mountPath: /var/lib/cgrec}
            - {name: metrics, mountPath: /metrics}
      volumes:
        - name: state
          hostPath: {path: /var/lib/cgrec, type: DirectoryOrCreate}
        - name: metrics  # Give this folder to node_exporter's --collector.textfile.directory.
          hostPath: {path: /var/lib/prometheus/node-exporter, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        - name: host  # for the names of pods and containers
          hostPath: {path: /, type: Directory}
