title: auto on a hot row
description: Every transaction updates one row of PostgreSQL. Past a few instances, more only fight over it.

application: apps/hotrow
setup: {postgres: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

variants:
  fixed:
    settings: {startInstancesWhenFlowStarts: true, maxSize: 32, commitCount: 1}
    sweep: {additionalInstances: [0, 1, 2, 3, 7, 15, 31]}
    backlog: 30000
    phases: [{for: 5s}]
    windows:
      settled: {from: 1s}
  auto:
    settings: {additionalInstances: auto, maxSize: 32, idleTimeout: 2s, commitCount: 1}
    backlog: 150000
    phases: [{for: 30s}]
    windows:
      settled: {from: 20s}
    thresholds:
      - {versus: fixed, minThroughputRatio: 0.9, maxConnectionsRatio: 2}
