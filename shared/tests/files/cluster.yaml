version: 1
topics:
  - name: orders
    partitions: 6
    replication_factor: 3
    configs:
      retention.ms: 7d
      flush.messages: 9223372036854775807
      cleanup.policy: null
  - name: no
  - name: 2024
acls:
  - principal: User:billing
    resource: Topic
    name: payments.
    pattern: Prefixed
    operations: [Read, Describe]
quotas:
  - for: {user: billing}
    limits: {consumer_byte_rate: 1048576}
