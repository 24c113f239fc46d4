# Alerts for any program that runs a Plenum engine; see ../framework/metrics.md.
#
# Those on manifolds require plenum_engine_manifold_root_cause, which is 0 for one that
# is finished, gated on purpose, or down only because another one is.
groups:
  - name: plenum-engine
    rules:
      - alert: PlenumManifoldCrashLooping
        expr: |
          plenum_engine_manifold_consecutive_failures >= 5
          and plenum_engine_manifold_root_cause == 1
          unless ignoring (state) plenum_engine_manifold_state{state="failed"}
        for: 30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.manifold }} in {{ $labels.engine }} has failed {{ $value }} times in a row"
          hint: "`plenum engine why` gives its error."

      - alert: PlenumManifoldStuck
        expr: |
          plenum_engine_manifold_stuck == 1
          and plenum_engine_manifold_root_cause == 1
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.manifold }} in {{ $labels.engine }} is stuck starting or stopping"
          hint: "`plenum engine stacks` gives its goroutines."

      # Ten minutes in all. Half is in `for`, so that a manifold which has long been
      # waiting for another has time to start before it is blamed.
      - alert: PlenumManifoldDown
        expr: |
          time() - plenum_engine_manifold_down_since_timestamp_seconds >= 5 * 60
          and plenum_engine_manifold_root_cause == 1
          unless plenum_engine_manifold_stuck == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.manifold }} in {{ $labels.engine }} has been down for {{ $value | humanizeDuration }}"
          hint: "`plenum engine why` gives the reason."

  - name: plenum-agents
    rules:
      # A hung hook is no failure of its worker, and the units that wait for it are not to blame.
      - alert: PlenumMachineLockHeld
        expr: plenum_machine_lock_held_seconds >= 30 * 60
        labels:
          severity: warning
        annotations:
          summary: "a hook has held the machine lock of {{ $labels.engine }} for {{ $value | humanizeDuration }}"
          hint: "`plenum status` shows the unit and the hook."

      # A hook that a retry soon fixes does not fire.
      - alert: PlenumHookFailing
        expr: plenum_uniter_consecutive_failures > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "a failed hook keeps {{ $labels.engine }} in error (failures in a row: {{ $value }})"
          hint: "`plenum engine why` gives the hook, its error and its next retry."

  - name: plenum-store
    rules:
      - alert: PlenumStoreNearlyFull
        expr: plenum_store_used_bytes / plenum_store_quota_bytes >= 0.8 < 0.9
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "the controller's store is at {{ $value | humanizePercentage }} of its quota"
          hint: "Remove what is no longer needed, or raise store-quota-mib in agent.conf."

      - alert: PlenumStoreFull
        expr: plenum_store_used_bytes / plenum_store_quota_bytes >= 0.9
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "the controller's store is at {{ $value | humanizePercentage }} of its quota, and refuses to grow"
          hint: "Remove what is no longer needed, or raise store-quota-mib in agent.conf."

  - name: plenum-certificates
    rules:
      # A node renews these four months before they expire, so it has been failing to for a month.
      - alert: PlenumCertificateExpiring
        expr: plenum_certificate_expiry_timestamp_seconds{certificate!="ca"} - time() < 90 * 86400
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "the {{ $labels.certificate }} certificate of {{ $labels.engine }} expires within 90 days"
          hint: "`plenum renew-certificates` renews it, or says why it cannot."

      - alert: PlenumCAExpiring
        expr: plenum_certificate_expiry_timestamp_seconds{certificate="ca"} - time() < 365 * 86400
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "the certificate authority of {{ $labels.engine }} expires within a year"
          hint: "It cannot be renewed. Migrate the models to a new controller."
