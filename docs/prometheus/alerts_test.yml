# Run with: promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a crash loop fires for its root cause only, until it recovers
    interval: 1m
    input_series:
      - series: 'plenum_engine_manifold_consecutive_failures{engine="app", manifold="store"}'
        values: 0 3 6 9 0
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="store"}'
        values: 0 1 1 1 0
      - series: 'plenum_engine_manifold_consecutive_failures{engine="app", manifold="server"}'
        values: 0 3 6 9 0
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="server"}'
        values: 0x4
    alert_rule_test:
      - {eval_time: 2m, alertname: PlenumManifoldCrashLooping, exp_alerts: []}
      - eval_time: 3m
        alertname: PlenumManifoldCrashLooping
        exp_alerts:
          - exp_labels: {engine: app, manifold: store, severity: warning}
            exp_annotations:
              summary: store in app has failed 9 times in a row
              hint: "`plenum engine why` gives its error."
      - {eval_time: 4m, alertname: PlenumManifoldCrashLooping, exp_alerts: []}

  - name: the alerts fire on a compact scrape, where a healthy nested manifold has no series
    interval: 1m
    input_series:
      - series: 'plenum_engine_manifold_consecutive_failures{engine="app/0", manifold="log-sender"}'
        values: _ _ 6 9 12 stale
      - series: 'plenum_engine_manifold_root_cause{engine="app/0", manifold="log-sender"}'
        values: _ _ 1 1 1 stale
      - series: 'plenum_engine_manifold_stuck{engine="app/1", manifold="uniter"}'
        values: _ _ 1x10
      - series: 'plenum_engine_manifold_root_cause{engine="app/1", manifold="uniter"}'
        values: _ _ 1x10
      - series: 'plenum_engine_manifold_down_since_timestamp_seconds{engine="app/2", manifold="api-caller"}'
        values: _ _ 120x10
      - series: 'plenum_engine_manifold_root_cause{engine="app/2", manifold="api-caller"}'
        values: _ _ 1x10
    alert_rule_test:
      - eval_time: 3m
        alertname: PlenumManifoldCrashLooping
        exp_alerts:
          - exp_labels: {engine: app/0, manifold: log-sender, severity: warning}
            exp_annotations:
              summary: log-sender in app/0 has failed 9 times in a row
              hint: "`plenum engine why` gives its error."
      - {eval_time: 5m, alertname: PlenumManifoldCrashLooping, exp_alerts: []}
      - eval_time: 4m
        alertname: PlenumManifoldStuck
        exp_alerts:
          - exp_labels: {engine: app/1, manifold: uniter, severity: critical}
            exp_annotations:
              summary: uniter in app/1 is stuck starting or stopping
              hint: "`plenum engine stacks` gives its goroutines."
      - eval_time: 12m
        alertname: PlenumManifoldDown
        exp_alerts:
          - exp_labels: {engine: app/2, manifold: api-caller, severity: critical}
            exp_annotations:
              summary: api-caller in app/2 has been down for 10m 0s
              hint: "`plenum engine why` gives the reason."

  - name: a manifold that was given up on is down, not looping, and its dependent is neither
    interval: 1m
    input_series:
      - series: 'plenum_engine_manifold_consecutive_failures{engine="app", manifold="store"}'
        values: 5x15
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="store"}'
        values: 1x15
      - series: 'plenum_engine_manifold_down_since_timestamp_seconds{engine="app", manifold="store"}'
        values: 0x15
      - series: 'plenum_engine_manifold_state{engine="app", manifold="store", state="failed"}'
        values: 1x15
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="server"}'
        values: 0x15
      - series: 'plenum_engine_manifold_down_since_timestamp_seconds{engine="app", manifold="server"}'
        values: 0x15
    alert_rule_test:
      - {eval_time: 9m, alertname: PlenumManifoldCrashLooping, exp_alerts: []}
      - {eval_time: 9m, alertname: PlenumManifoldDown, exp_alerts: []}
      - eval_time: 10m
        alertname: PlenumManifoldDown
        exp_alerts:
          - exp_labels: {engine: app, manifold: store, severity: critical}
            exp_annotations:
              summary: store in app has been down for 10m 0s
              hint: "`plenum engine why` gives the reason."

  - name: a stuck worker fires once, and its host does not
    interval: 1m
    input_series:
      - series: 'plenum_engine_manifold_stuck{engine="app", manifold="store"}'
        values: 1x15
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="store"}'
        values: 1x15
      - series: 'plenum_engine_manifold_down_since_timestamp_seconds{engine="app", manifold="store"}'
        values: 0x15
      - series: 'plenum_engine_manifold_stuck{engine="app", manifold="host"}'
        values: 1x15
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="host"}'
        values: 0x15
    alert_rule_test:
      - {eval_time: 1m, alertname: PlenumManifoldStuck, exp_alerts: []}
      - eval_time: 2m
        alertname: PlenumManifoldStuck
        exp_alerts:
          - exp_labels: {engine: app, manifold: store, severity: critical}
            exp_annotations:
              summary: store in app is stuck starting or stopping
              hint: "`plenum engine stacks` gives its goroutines."
      - {eval_time: 15m, alertname: PlenumManifoldDown, exp_alerts: []}

  - name: a gated worker never fires, not even as its gate opens
    interval: 1m
    input_series:
      - series: 'plenum_engine_manifold_consecutive_failures{engine="app", manifold="job"}'
        values: 7x21
      - series: 'plenum_engine_manifold_root_cause{engine="app", manifold="job"}'
        values: 0x19 1 0
      - series: 'plenum_engine_manifold_down_since_timestamp_seconds{engine="app", manifold="job"}'
        values: 0x20 stale
    alert_rule_test:
      - {eval_time: 19m, alertname: PlenumManifoldCrashLooping, exp_alerts: []}
      - {eval_time: 19m, alertname: PlenumManifoldDown, exp_alerts: []}
      - {eval_time: 20m, alertname: PlenumManifoldDown, exp_alerts: []}
      - {eval_time: 21m, alertname: PlenumManifoldDown, exp_alerts: []}

  - name: a hung hook fires until it ends, and a machine that is busy with short ones does not
    interval: 1m
    input_series:
      - series: 'plenum_machine_lock_held_seconds{engine="machine-0"}'
        values: 0+60x40 0
      - series: 'plenum_machine_lock_held_seconds{engine="machine-1"}'
        values: 0+60x19 0+60x21
    alert_rule_test:
      - {eval_time: 29m, alertname: PlenumMachineLockHeld, exp_alerts: []}
      - eval_time: 40m
        alertname: PlenumMachineLockHeld
        exp_alerts:
          - exp_labels: {engine: machine-0, severity: warning}
            exp_annotations:
              summary: a hook has held the machine lock of machine-0 for 40m 0s
              hint: "`plenum status` shows the unit and the hook."
      - {eval_time: 41m, alertname: PlenumMachineLockHeld, exp_alerts: []}

  - name: a store that fills up is first nearly full, then full, and neither once there is room
    interval: 1m
    input_series:
      - series: 'plenum_store_used_bytes{engine="controller-0"}'
        values: 79x9 85x9 95x9 10
      - series: 'plenum_store_quota_bytes{engine="controller-0"}'
        values: 100x30
    alert_rule_test:
      - {eval_time: 9m, alertname: PlenumStoreNearlyFull, exp_alerts: []}
      - {eval_time: 14m, alertname: PlenumStoreNearlyFull, exp_alerts: []}
      - eval_time: 19m
        alertname: PlenumStoreNearlyFull
        exp_alerts:
          - exp_labels: {engine: controller-0, severity: warning}
            exp_annotations:
              summary: the controller's store is at 85% of its quota
              hint: Remove what is no longer needed, or raise store-quota-mib in agent.conf.
      - {eval_time: 19m, alertname: PlenumStoreFull, exp_alerts: []}
      - eval_time: 29m
        alertname: PlenumStoreFull
        exp_alerts:
          - exp_labels: {engine: controller-0, severity: critical}
            exp_annotations:
              summary: the controller's store is at 95% of its quota, and refuses to grow
              hint: Remove what is no longer needed, or raise store-quota-mib in agent.conf.
      - {eval_time: 29m, alertname: PlenumStoreNearlyFull, exp_alerts: []}
      - {eval_time: 30m, alertname: PlenumStoreFull, exp_alerts: []}

  - name: a failing hook fires until it is resolved, and one that a retry fixes does not
    interval: 1m
    input_series:
      - series: 'plenum_uniter_consecutive_failures{engine="web/0"}'
        values: 0 1+1x6 0
      - series: 'plenum_uniter_consecutive_failures{engine="web/1"}'
        values: 0 1 2 0x5
    alert_rule_test:
      - {eval_time: 5m, alertname: PlenumHookFailing, exp_alerts: []}
      - eval_time: 6m
        alertname: PlenumHookFailing
        exp_alerts:
          - exp_labels: {engine: web/0, severity: warning}
            exp_annotations:
              summary: "a failed hook keeps web/0 in error (failures in a row: 6)"
              hint: "`plenum engine why` gives the hook, its error and its next retry."
      - {eval_time: 8m, alertname: PlenumHookFailing, exp_alerts: []}

  # The clock starts at 0. 90 days are 7776000 s, and a year is 31536000 s.
  - name: a certificate fires from 90 days before its expiry until it is renewed, and the CA from a year before
    interval: 1m
    input_series:
      - series: 'plenum_certificate_expiry_timestamp_seconds{engine="controller", certificate="peer"}'
        values: 7776600x20 31537260x20
      - series: 'plenum_certificate_expiry_timestamp_seconds{engine="controller", certificate="server"}'
        values: 10000000x41
      - series: 'plenum_certificate_expiry_timestamp_seconds{engine="controller", certificate="ca"}'
        values: 31537800x41
    alert_rule_test:
      - {eval_time: 14m, alertname: PlenumCertificateExpiring, exp_alerts: []}
      - eval_time: 20m
        alertname: PlenumCertificateExpiring
        exp_alerts:
          - exp_labels: {engine: controller, certificate: peer, severity: warning}
            exp_annotations:
              summary: the peer certificate of controller expires within 90 days
              hint: "`plenum renew-certificates` renews it, or says why it cannot."
      - {eval_time: 21m, alertname: PlenumCertificateExpiring, exp_alerts: []}
      - {eval_time: 34m, alertname: PlenumCAExpiring, exp_alerts: []}
      - eval_time: 40m
        alertname: PlenumCAExpiring
        exp_alerts:
          - exp_labels: {engine: controller, certificate: ca, severity: warning}
            exp_annotations:
              summary: the certificate authority of controller expires within a year
              hint: "It cannot be renewed. Migrate the models to a new controller."
