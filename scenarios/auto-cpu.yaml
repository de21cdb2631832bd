title: auto on a CPU-bound flow
description: Each message takes 5 ms of one CPU and inserts a row. Once the CPU is full, more instances add nothing.

application: apps/events
setup: {postgres: sql/tables.sql, sqlite: sql/tables.sql, mysql: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

settings: {work.cpu: 5ms}

variants:
  fixed:
    settings: {startInstancesWhenFlowStarts: true, maxSize: 32, commitCount: 1}
    sweep: {additionalInstances: [0, 1, 2, 3, 7]}
    backlog: 2000
    phases: [{for: 5s}]
    windows:
      settled: {from: 1s}
  auto:
    settings: {additionalInstances: auto, maxSize: 32, idleTimeout: 2s, commitCount: 1}
    backlog: 8000
    phases: [{for: 30s}]
    windows:
      settled: {from: 20s}
    thresholds:
      - {versus: fixed, minThroughputRatio: 0.9, maxConnectionsRatio: 2}
