# Computes for a while, on one modelled CPU, and inserts a row.
nodes:
  - name: read
    type: queueInput
    queue: LOAD.IN
  - name: work
    type: work
    cpu: 1ms
  - name: save
    type: insert
    dataSource: LOAD
    table: load_events
    columns:
      seq: body.seq
      amount: body.amount
