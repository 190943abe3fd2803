# Alerts for Prometheus. Each node exports its own part of a job, so every rule joins the parts.
groups:
  - name: spc
    rules:
      - alert: SpcJobDeadlocked
        expr: max by (job_id, tag, user) (spc_job_verdict{verdict="deadlock"}) == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "MPI job {{ $labels.tag }} of {{ $labels.user }} is deadlocked"
          description: "Its ranks wait for each other. `spc-top why` names them."

      # One node cannot prove a deadlock that spans several. Silence on all of them shows it.
      - alert: SpcJobStuck
        expr: |
          min by (job_id, tag, user) (spc_job_quiet_seconds) > 900
          and max by (job_id, tag, user) (spc_job_stuck) == 1
          unless max by (job_id, tag, user) (spc_job_verdict{verdict="deadlock"}) == 1
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "MPI job {{ $labels.tag }} of {{ $labels.user }} is stuck"
          description: "Ranks are waiting, and no MPI call has begun or ended for {{ $value | humanizeDuration }}."

      - alert: SpcJobInefficient
        expr: |
          sum by (job_id, tag, user) (rate(spc_useful_seconds_total[10m]))
          / sum by (job_id, tag, user) (rate(spc_rank_seconds_total[10m])) < 0.5
          and sum by (job_id, tag, user) (spc_job_ranks{state="running"}) > 0
          unless min by (job_id, tag, user) (spc_job_stuck) == 1
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "MPI job {{ $labels.tag }} of {{ $labels.user }} wastes most of its allocation"
          description: "It works outside MPI for {{ $value | humanizePercentage }} of the time. `spc-top report` says why."

      - alert: SpcUserNotRead
        expr: spc_exporter_user_up == 0 or spc_exporter_truncated_jobs > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The metrics of user {{ $labels.uid }} on {{ $labels.instance }} are incomplete"
          description: "That user's files are too many or too slow to read."
