title: A ramp, a burst and a drain
description: One and two instances insert rows while the load rises, and then take a burst. It needs no set-up.

application: apps/events
setup: {sqlite: sql/tables.sql, postgres: sql/tables.sql, mysql: sql/tables.sql}
table: load_events
message:
  template: '{"seq": {{seq}}, "amount": {{int 1 100}}}'

sweep:
  additionalInstances: [0, 1]
phases:
  - {rate: 50, rampTo: 300, for: 3s}
  - {rate: 300, burst: 1000, for: 3s}
  - {drain: 30s}
thresholds:
  - {maxDrainTime: 15s, maxP99: 10s, maxConnections: 2}
