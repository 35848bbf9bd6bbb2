# Prometheus alert rules for the metrics of `cganalyze follow --metrics`. See docs/following.md.
# A rate of 1 means that one thread waited, or was blocked, for the whole time.
groups:
  - name: cgrec
    rules:
      - alert: CgrecNoisyNeighbour
        expr: rate(cgrec_neighbour_wait_seconds_total[5m]) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} waits for a CPU behind {{ $labels.culprit }}"
          description: "On {{ $labels.instance }}, run: cganalyze report waits --from -10m"

      - alert: CgrecQuotaThrottled
        expr: rate(cgrec_wait_seconds_total{cause="quota"}[5m]) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} is held back by its CPU quota"
          description: "On {{ $labels.instance }}, run: cganalyze report waits --from -10m"

      - alert: CgrecStalled
        expr: rate(cgrec_blocked_seconds_total{reason=~"disk|memory"}[5m]) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cgroup }} is blocked on {{ $labels.reason }}"
          description: "On {{ $labels.instance }}, run: cganalyze report why --from -10m"

      # The second half is for a cgroup that is killed before its first scrape.
      - alert: CgrecOomKill
        expr: >-
          increase(cgrec_oom_kills_total[5m]) > 0
          or (cgrec_oom_kills_total > 0 unless cgrec_oom_kills_total offset 5m)
        labels: {severity: warning}
        annotations:
          summary: "A process of {{ $labels.cgroup }} was killed for lack of memory"
          description: "On {{ $labels.instance }}, run: cganalyze report why --from -10m"

      - alert: CgrecLosesRecords
        expr: >-
          rate(cgrec_lost_records_total[5m]) > 10
          or increase(cgrec_skipped_files_total[5m]) > 0
        labels: {severity: info}
        annotations:
          summary: "The profile of {{ $labels.instance }} has gaps"
          description: "On {{ $labels.instance }}, run: cganalyze report health"

      # Not cgrec_lag_seconds, which stands still if the follower has stopped.
      - alert: CgrecNoData
        expr: time() - cgrec_data_timestamp_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: "The profile of {{ $labels.instance }} is out of date"
          description: "The recorder or the follower has stopped, or the follower is far behind."
