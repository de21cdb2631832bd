title: auto on a wait-bound flow
description: The database is healthy but 10 ms away, so every instance adds throughput, up to the 32 that auto may have.

application: apps/events
setup: {postgres: sql/tables.sql, mysql: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

settings: {work.cpu: 100us}
faults:
  - {delay: 10ms}

variants:
  fixed:
    settings: {startInstancesWhenFlowStarts: true, maxSize: 32, commitCount: 1}
    sweep: {additionalInstances: [3, 7, 15, 23, 31]}
    backlog: 8000
    phases: [{for: 5s}]
    windows:
      settled: {from: 1s}
  auto:
    settings: {additionalInstances: auto, maxSize: 32, idleTimeout: 2s, commitCount: 1}
    backlog: 40000
    phases: [{for: 30s}]
    windows:
      settled: {from: 20s}
    thresholds:
      - {versus: fixed, minThroughputRatio: 0.9, maxConnectionsRatio: 2}
