# Prometheus alert rules for EscrowMQ. Scrape every broker's /metrics in a job called "escrowmq".
# With accounts, give the job basic_auth for one that "escrowmq user add prometheus --metrics" makes. With TLS, scheme: https.
groups:
  - name: escrowmq-transactions
    rules:
      - alert: EscrowMQLateCommit
        expr: escrowmq_transactions_late_commits > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.producer_group }} committed {{ $value }} messages after their final rollback"
          description: "They were not delivered. Look in the sender's database, then republish or roll back each: escrowmq txn list --late"
      - alert: EscrowMQTransactionsParked
        expr: escrowmq_transactions_parked > 0
        labels: {severity: critical}
        annotations:
          summary: "Checks have failed to settle {{ $value }} transactions of {{ $labels.producer_group }}"
          description: "escrowmq txn list --parked"
      - alert: EscrowMQTransactionOld
        # A check's rollback stays provisional for 10 minutes.
        expr: escrowmq_transaction_oldest_seconds > 900
        labels: {severity: warning}
        annotations:
          summary: "A transaction of {{ $labels.producer_group }} has been open for {{ $value | humanizeDuration }}"
          description: "escrowmq doctor says whether a producer is connected, and whether it answers."
      - alert: EscrowMQContraryDecision
        expr: increase(escrowmq_contrary_decisions_total[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A decision on {{ $labels.node_id }} contradicted a final one"
          description: "A sender and its checker disagree. The broker's log has the message's keys, for escrowmq trace."

  - name: escrowmq-consumers
    rules:
      - alert: EscrowMQConsumerFrozen
        expr: escrowmq_consumer_still_seconds > 300 unless on (cluster, consumer_group) escrowmq_consumer_flag{kind="paused"}
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumer_group }} has not moved in {{ $labels.topic }} for {{ $value | humanizeDuration }}"
          description: "escrowmq doctor"
      - alert: EscrowMQConsumerBehind
        expr: rocketmq_consumer_lag_latency_milliseconds / 1000 > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer_group }} is {{ $value | humanizeDuration }} behind in {{ $labels.topic }}"
      - alert: EscrowMQConsumerAmiss
        expr: escrowmq_consumer_flag{kind!~"paused|holds-segments"} > 0
        for: 15m # Members disagree for a while in any rolling upgrade.
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer_group }} is flagged {{ $labels.kind }}"
          description: "escrowmq doctor"
      - alert: EscrowMQDeadLetters
        expr: escrowmq_dead_letters > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumer_group }} has {{ $value }} dead letters"
      - alert: EscrowMQUnreadDiscarded
        expr: increase(escrowmq_discarded_unread_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Retention has deleted messages that {{ $labels.consumer_group }} had not read"

  - name: escrowmq-brokers
    rules:
      - alert: EscrowMQBrokerDown
        expr: up{job="escrowmq"} == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: EscrowMQNoMaster
        expr: max by (cluster, node_id) (escrowmq_ready) == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node_id }} has no master, and takes no writes"
          description: "escrowmq cluster status"
      - alert: EscrowMQSlaveBehind
        expr: escrowmq_replica_up == 0 or escrowmq_replica_lag_entries > 10000
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Broker {{ $labels.replica }} of {{ $labels.node_id }} could not take over"
      - alert: EscrowMQDiskShort
        expr: escrowmq_disk_free_bytes < 3 * escrowmq_disk_reserve_bytes or escrowmq_disk_free_bytes / escrowmq_disk_size_bytes < 0.1
        labels: {severity: critical}
        annotations:
          summary: "The disk of broker {{ $labels.broker_id }} of {{ $labels.node_id }} is nearly full"
          description: "escrowmq doctor says what holds it."
      - alert: EscrowMQRetentionHeld
        expr: escrowmq_retention_holders > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Unread messages keep the log of {{ $labels.node_id }} growing"
          description: "escrowmq doctor"
      - alert: EscrowMQSyncSlow
        expr: histogram_quantile(0.99, rate(escrowmq_sync_seconds_bucket[5m])) > 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Syncs on broker {{ $labels.broker_id }} of {{ $labels.node_id }} take {{ $value | humanizeDuration }}"
      - alert: EscrowMQTimersLate
        expr: rocketmq_timer_dequeue_latency_milliseconds > 5000
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Delayed messages on {{ $labels.node_id }} are overdue"
