# For `promtool test rules`. Job a runs on the nodes n1 and n2.
rule_files:
  - ../packaging/spc.rules.yml

tests:
  - name: a deadlock alerts once
    interval: 1m
    input_series:
      - { series: 'spc_job_verdict{job_id="a", verdict="deadlock"}', values: "0 1+0x30" }
      - { series: 'spc_job_stuck{job_id="a"}', values: "0 1+0x30" }
      - { series: 'spc_job_quiet_seconds{job_id="a"}', values: "0+60x31" }
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: [{ labels: '{alertname="SpcJobDeadlocked"}', value: 1 }]

  - name: one node waits for another that has fallen silent
    interval: 1m
    input_series:
      - { series: 'spc_job_stuck{job_id="a", instance="n1"}', values: "1+0x30" }
      - { series: 'spc_job_stuck{job_id="a", instance="n2"}', values: "0+0x30" }
      - { series: 'spc_job_quiet_seconds{job_id="a", instance="n1"}', values: "0+60x30" }
      - { series: 'spc_job_quiet_seconds{job_id="a", instance="n2"}', values: "0+0x10 60+60x20" }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: *firing
        eval_time: 30m
        exp_samples: [{ labels: '{alertname="SpcJobStuck"}', value: 1 }]

  - name: of two jobs, the one that works a third of the time is inefficient
    interval: 1m
    input_series:
      - { series: 'spc_job_ranks{job_id="a", state="running"}', values: "1+0x40" }
      - { series: 'spc_rank_seconds_total{job_id="a"}', values: "0+60x40" }
      - { series: 'spc_useful_seconds_total{job_id="a"}', values: "0+20x40" }
      - { series: 'spc_job_ranks{job_id="b", state="running"}', values: "1+0x40" }
      - { series: 'spc_rank_seconds_total{job_id="b"}', values: "0+60x40" }
      - { series: 'spc_useful_seconds_total{job_id="b"}', values: "0+40x40" }
    promql_expr_test:
      - { expr: *firing, eval_time: 20m, exp_samples: [] }
      - expr: count by (alertname, job_id) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples: [{ labels: '{alertname="SpcJobInefficient", job_id="a"}', value: 1 }]

  - name: a user who cannot be read
    interval: 1m
    input_series:
      - { series: 'spc_exporter_user_up{uid="1000"}', values: "0+0x15" }
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{ labels: '{alertname="SpcUserNotRead"}', value: 1 }]
