title: The runaway
description: >-
  Every transaction updates one row of PostgreSQL, and there is a backlog. Instances that grow on demand see only that messages wait,
  so they grow to 64, each with a connection, and make the database slower. auto keeps an instance only if it adds throughput.

application: apps/hotrow
setup: {postgres: sql/tables.sql}
table: load_events
brokerSync: 2m
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

settings: {maxSize: 64, commitCount: 1}
backlog: 100000
phases: [{for: 20s}]
windows:
  settled: {from: 10s}

variants:
  64 on demand:
    settings: {additionalInstances: 63}
  auto:
    settings: {additionalInstances: auto, maxInstances: 64}
    thresholds:
      - {versus: 64 on demand, minThroughputRatio: 1.2, maxConnectionsRatio: 0.25}
