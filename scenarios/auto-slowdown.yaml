title: auto on a database that slows down and recovers
description: >-
  Each message takes 5 ms of one CPU and inserts a row. In mid-run every round trip to the database gains 10 ms, and later loses it
  again. auto has 20 seconds after each change, and is then set beside the best fixed setting for that phase.

application: apps/events
setup: {postgres: sql/tables.sql, mysql: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

settings: {work.cpu: 5ms}

variants:
  fixed:
    settings: {startInstancesWhenFlowStarts: true, maxSize: 32, commitCount: 1}
    sweep: {additionalInstances: [0, 1, 2, 3, 7, 11, 15]}
    backlog: 3000
    phases: [{for: 11s}]
    faults:
      - {at: 3.5s, for: 4s, delay: 10ms}
    windows:
      normal: {from: 0.5s, to: 3.5s}
      slow: {from: 4s, to: 7.5s}
      recovered: {from: 8s}
  auto:
    settings: {additionalInstances: auto, maxSize: 32, idleTimeout: 2s, commitCount: 1}
    backlog: 20000
    phases: [{for: 90s}]
    faults:
      - {at: 30s, for: 30s, delay: 10ms}
    windows:
      normal: {from: 20s, to: 30s}
      slow: {from: 50s, to: 60s}
      recovered: {from: 80s}
    thresholds:
      - {versus: fixed, minThroughputRatio: 0.9, maxConnectionsRatio: 2}
