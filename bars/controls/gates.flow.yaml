description: >
  Cleanses five tables at a time for each application, and only two at a time are published.
  Try: put TABLES.IN bars/controls/tables.jsonl

workload:
  gate: {name: cleansing, limit: 5, key: body.app, expiration: 10m}
  additionalInstances: 10         # five for sales, five for finance, and one to take expired messages away

nodes:
  - name: read
    type: queueInput
    queue: TABLES.IN
    wires: {out: cleanse, expired: late}

  - name: late
    type: queueOutput
    queue: TABLES.EXPIRED
    wires: {}

  - name: cleanse
    type: work
    wait: 200ms

  - name: publish
    type: work
    wait: 10ms
    concurrentTasks: 2

  - name: done
    type: queueOutput
    queue: TABLES.DONE
