title: A burst, with instances made ahead and on demand
description: >-
  1,000 messages arrive at once on top of 100 a second. The database is 5 ms away, and a connection takes half a second to open.
  Sixteen instances that exist already are set beside sixteen that must first be made and connected.

application: apps/events
setup: {postgres: sql/tables.sql, mysql: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

settings: {additionalInstances: 15, maxSize: 16, commitCount: 1}
faults:
  - {delay: 5ms, connectDelay: 500ms}
phases:
  - {rate: 100, for: 4s}
  - {rate: 100, burst: 1000, for: 10s}
  - {drain: 30s}
windows:
  before: {from: 3s, to: 4s}
  burst: {from: 4s}
thresholds:
  - {window: burst, maxConnections: 16}

variants:
  precreated:
    settings: {startInstancesWhenFlowStarts: true}
    thresholds:
      - {maxDrainTime: 4s}
  on demand:
    settings: {startInstancesWhenFlowStarts: false}
    thresholds:
      - {maxDrainTime: 10s}
