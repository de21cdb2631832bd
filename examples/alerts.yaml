# Prometheus alert rules to start from. They expect the scrape job to be named integrationserver.
groups:
  - name: integrationserver
    rules:
      - alert: IntegrationServerDown
        expr: up{job="integrationserver"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"

      - alert: IntegrationApplicationFailed
        expr: integrationserver_application_failed == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.application }} cannot run; `integrationserver status` says why"

      - alert: IntegrationFlowStuck
        expr: integrationserver_flow_condition{condition="stuck"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.flow }} is stuck; `integrationserver status` says why"

      # An average, since a failing flow whose messages come in bursts is idle between them.
      - alert: IntegrationFlowFailing
        expr: avg_over_time(integrationserver_flow_condition{condition="failing"}[5m]) > 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.flow }} fails on most of its work; `integrationserver status` says why"

      - alert: IntegrationFlowBackingOut
        expr: increase(integrationserver_flow_backed_out_total[10m]) > 0 or increase(integrationserver_flow_quarantined_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.flow }} has backed out messages in the last ten minutes"

      - alert: IntegrationBackoutsWaiting
        expr: integrationserver_queue_messages{backout="true"} > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.queue }} holds {{ $value }} messages to browse and replay"

      # Only queues that a flow reads: it is not this server's fault if its outputs lie unread.
      - alert: IntegrationBacklogOld
        expr: >-
          integrationserver_queue_oldest_age_seconds > 300
          and on (job, instance, broker, queue) integrationserver_flow_input_info
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest message on {{ $labels.queue }} has waited {{ $value | humanizeDuration }}"

      # Under clusterMaxSize, a member's cap is its share.
      - alert: IntegrationPoolSaturated
        expr: >-
          avg_over_time(integrationserver_pool_waiting_borrowers[5m]) >= 1
          and avg_over_time(integrationserver_pool_active_connections[5m])
          >= 0.9 * (avg_over_time(integrationserver_pool_share_connections[5m]) or integrationserver_pool_max_connections)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Pool {{ $labels.pool }} is at its cap, and instances wait for connections"

      - alert: IntegrationPoolDown
        expr: integrationserver_pool_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} cannot reach its database"

      - alert: IntegrationBrokerDown
        expr: integrationserver_broker_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Broker {{ $labels.broker }} does not answer"

      - alert: IntegrationBrokerDamaged
        expr: integrationserver_broker_damage_reports > 0
        labels: {severity: critical}
        annotations:
          summary: "Broker {{ $labels.broker }} reports damage; status says what was lost"

      - alert: IntegrationLeaseLost
        expr: integrationserver_cluster_lease_held == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Member {{ $labels.member }} of {{ $labels.cluster_name }} has no lease"

      # Put in the fewest members that you mean to run. One without a lease has only old news of the others.
      - alert: IntegrationMembersFew
        expr: max by (cluster_name) (integrationserver_cluster_members and integrationserver_cluster_lease_held == 1) < 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Cluster {{ $labels.cluster_name }} has too few members: {{ $value }}"
