# A flow that only spends time: it computes, and then waits as if for a database.
nodes:
  - name: read
    type: queueInput
    queue: LOAD.IN
  - name: work
    type: work
    cpu: 10ms
    wait: 10ms
