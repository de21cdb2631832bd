# promtool test rules examples/alerts_test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: an outage alerts, and a restart does not
    interval: 1m
    input_series:
      - series: 'up{job="integrationserver",instance="a"}'
        values: 1 0 1 1 0x10
      - series: 'integrationserver_application_failed{job="integrationserver",instance="a",application="shop"}'
        values: 0x3 1x10
      - series: 'integrationserver_pool_up{job="integrationserver",instance="a",pool="DB"}'
        values: 1 0 1 1 0x10
      - series: 'integrationserver_broker_up{job="integrationserver",instance="a",broker="default"}'
        values: 1 0 1 1 0x10
    alert_rule_test:
      - {eval_time: 1m, alertname: IntegrationServerDown}
      - {eval_time: 1m, alertname: IntegrationApplicationFailed}
      - {eval_time: 1m, alertname: IntegrationPoolDown}
      - {eval_time: 1m, alertname: IntegrationBrokerDown}
      - eval_time: 6m
        alertname: IntegrationServerDown
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical}
            exp_annotations: {summary: "a does not answer"}
      - eval_time: 6m
        alertname: IntegrationApplicationFailed
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, application: shop}
            exp_annotations: {summary: "shop cannot run; `integrationserver status` says why"}
      - eval_time: 6m
        alertname: IntegrationPoolDown
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, pool: DB}
            exp_annotations: {summary: "Pool DB cannot reach its database"}
      - eval_time: 6m
        alertname: IntegrationBrokerDown
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, broker: default}
            exp_annotations: {summary: "Broker default does not answer"}

  - name: a damaged store, until its report is deleted
    interval: 1m
    input_series:
      - series: 'integrationserver_broker_damage_reports{job="integrationserver",instance="a",broker="default"}'
        values: 0 1 0
    alert_rule_test:
      - eval_time: 1m
        alertname: IntegrationBrokerDamaged
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, broker: default}
            exp_annotations: {summary: "Broker default reports damage; status says what was lost"}
      - {eval_time: 2m, alertname: IntegrationBrokerDamaged}

  - name: flows that are stuck or failing, and one that is only limited
    interval: 1m
    input_series:
      - series: 'integrationserver_flow_condition{job="integrationserver",instance="a",flow="shop/a",condition="stuck"}'
        values: 0 1x10
      - series: 'integrationserver_flow_condition{job="integrationserver",instance="a",flow="shop/b",condition="failing"}'
        values: 0 1 1 0 1 1 0 1 1 0
      - series: 'integrationserver_flow_condition{job="integrationserver",instance="a",flow="shop/c",condition="limited"}'
        values: 1x10
    alert_rule_test:
      - {eval_time: 2m, alertname: IntegrationFlowStuck}
      - eval_time: 3m
        alertname: IntegrationFlowStuck
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, flow: shop/a, condition: stuck}
            exp_annotations: {summary: "shop/a is stuck; `integrationserver status` says why"}
      - {eval_time: 2m, alertname: IntegrationFlowFailing}
      - eval_time: 9m
        alertname: IntegrationFlowFailing
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: critical, flow: shop/b, condition: failing}
            exp_annotations: {summary: "shop/b fails on most of its work; `integrationserver status` says why"}

  - name: backouts, and a counter that only starts again
    interval: 1m
    input_series:
      - series: 'integrationserver_flow_backed_out_total{job="integrationserver",instance="a",flow="shop/a"}'
        values: 0 0 2x40
      - series: 'integrationserver_flow_backed_out_total{job="integrationserver",instance="a",flow="shop/b"}'
        values: 7 7 0x40
      - series: 'integrationserver_queue_messages{job="integrationserver",instance="a",broker="default",queue="IN.BACKOUT",backout="true"}'
        values: 0 0 2x40
      - series: 'integrationserver_queue_messages{job="integrationserver",instance="a",broker="default",queue="IN",backout="false"}'
        values: 9x42
    alert_rule_test:
      - eval_time: 3m
        alertname: IntegrationFlowBackingOut
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: warning, flow: shop/a}
            exp_annotations: {summary: "shop/a has backed out messages in the last ten minutes"}
      - {eval_time: 15m, alertname: IntegrationFlowBackingOut}
      - {eval_time: 15m, alertname: IntegrationBackoutsWaiting}
      - eval_time: 35m
        alertname: IntegrationBackoutsWaiting
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: warning, broker: default, queue: IN.BACKOUT, backout: "true"}
            exp_annotations: {summary: "IN.BACKOUT holds 2 messages to browse and replay"}

  - name: an old backlog counts once, and only on a queue that is read
    interval: 1m
    input_series:
      - series: 'integrationserver_queue_oldest_age_seconds{job="integrationserver",instance="a",broker="default",queue="IN",backout="false"}'
        values: 0+60x20
      - series: 'integrationserver_queue_oldest_age_seconds{job="integrationserver",instance="a",broker="default",queue="OUT",backout="false"}'
        values: 0+60x20
      - series: 'integrationserver_flow_input_info{job="integrationserver",instance="a",flow="shop/a",broker="default",queue="IN"}'
        values: 1x20
      - series: 'integrationserver_flow_input_info{job="integrationserver",instance="a",flow="shop/b",broker="default",queue="IN"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 8m, alertname: IntegrationBacklogOld}
      - eval_time: 12m
        alertname: IntegrationBacklogOld
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: warning, broker: default, queue: IN, backout: "false"}
            exp_annotations: {summary: "The oldest message on IN has waited 12m 0s"}

  - name: a full pool is saturated only if borrowers wait
    interval: 1m
    input_series:
      - series: 'integrationserver_pool_max_connections{job="integrationserver",instance="a",pool="DB"}'
        values: 8x20
      - series: 'integrationserver_pool_active_connections{job="integrationserver",instance="a",pool="DB"}'
        values: 8x20
      - series: 'integrationserver_pool_waiting_borrowers{job="integrationserver",instance="a",pool="DB"}'
        values: 3x20
      - series: 'integrationserver_pool_max_connections{job="integrationserver",instance="a",pool="FULL"}'
        values: 8x20
      - series: 'integrationserver_pool_active_connections{job="integrationserver",instance="a",pool="FULL"}'
        values: 8x20
      - series: 'integrationserver_pool_waiting_borrowers{job="integrationserver",instance="a",pool="FULL"}'
        values: 0x20
    alert_rule_test:
      - {eval_time: 5m, alertname: IntegrationPoolSaturated}
      - eval_time: 12m
        alertname: IntegrationPoolSaturated
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: warning, pool: DB}
            exp_annotations: {summary: "Pool DB is at its cap, and instances wait for connections"}

  - name: a member's pool is saturated at its share
    interval: 1m
    input_series:
      - series: 'integrationserver_pool_max_connections{job="integrationserver",instance="a",pool="DB"}'
        values: 20x20
      - series: 'integrationserver_pool_share_connections{job="integrationserver",instance="a",pool="DB"}'
        values: 4x20
      - series: 'integrationserver_pool_active_connections{job="integrationserver",instance="a",pool="DB"}'
        values: 4x20
      - series: 'integrationserver_pool_waiting_borrowers{job="integrationserver",instance="a",pool="DB"}'
        values: 3x20
    alert_rule_test:
      - eval_time: 12m
        alertname: IntegrationPoolSaturated
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: a, severity: warning, pool: DB}
            exp_annotations: {summary: "Pool DB is at its cap, and instances wait for connections"}

  - name: a member that is cut off does not count the others
    interval: 1m
    input_series:
      - series: 'integrationserver_cluster_lease_held{job="integrationserver",instance="a",cluster_name="shop",member="a"}'
        values: 1x20
      - series: 'integrationserver_cluster_members{job="integrationserver",instance="a",cluster_name="shop",member="a"}'
        values: 2x4 1x15
      - series: 'integrationserver_cluster_lease_held{job="integrationserver",instance="b",cluster_name="shop",member="b"}'
        values: 1x4 0x15
      - series: 'integrationserver_cluster_members{job="integrationserver",instance="b",cluster_name="shop",member="b"}'
        values: 2x20
    alert_rule_test:
      - {eval_time: 4m, alertname: IntegrationLeaseLost}
      - eval_time: 7m
        alertname: IntegrationLeaseLost
        exp_alerts:
          - exp_labels: {job: integrationserver, instance: b, severity: critical, cluster_name: shop, member: b}
            exp_annotations: {summary: "Member b of shop has no lease"}
      - {eval_time: 7m, alertname: IntegrationMembersFew}
      - eval_time: 12m
        alertname: IntegrationMembersFew
        exp_alerts:
          - exp_labels: {severity: warning, cluster_name: shop}
            exp_annotations: {summary: "Cluster shop has too few members: 1"}
