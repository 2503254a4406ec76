# Prometheus alert rules for kwire's /metrics. The thresholds are examples.
groups:
  - name: kwire
    rules:
      - alert: KafkaUnreadable
        expr: kwire_cluster_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cluster }} cannot be read"
      - alert: KafkaCritical
        expr: kwire_findings{severity="critical"} > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.rule }}"
      - alert: KafkaWarning
        expr: kwire_findings{severity="warning"} > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.rule }}"
      - alert: KafkaUnchecked
        expr: kwire_check_complete{critical="true"} == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.cluster }}: {{ $labels.rule }} cannot be checked"
      - alert: KafkaConsumerStuck
        expr: kwire_consumergroup_partition_status{status=~"stuck|past-end"}
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $labels.status }} in {{ $labels.topic }}-{{ $labels.partition }}"
      - alert: KafkaConsumerBehind
        expr: kwire_consumergroup_status{status=~"stalled|falling-behind|blocked"}
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.consumergroup }} is {{ $labels.status }}"
      - alert: KafkaLagGrowing
        expr: kafka_consumergroup_lag_sum > 10000 and deriv(kafka_consumergroup_lag_sum[15m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.consumergroup }} is falling behind on {{ $labels.topic }}"
      - alert: KwireIsNotWatching
        expr: kwire_store_writable == 0 or sum by (cluster) (increase(kwire_watcher_samples_total[10m])) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "kwire stores no samples, and so sends no alerts"
