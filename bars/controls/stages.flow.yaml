description: >
  Payments keep their order, and still the slow checks work on several at once.
  Try: put PAYMENTS.IN bars/controls/payments.jsonl

workload:
  order: queue
  threadingModel: manual          # try dedicated or dynamic with: workload controls/stages threadingModel=dynamic

nodes:
  - name: read
    type: queueInput
    queue: PAYMENTS.IN

  - name: screen
    type: subflow
    subflow: checks
    properties: {limit.when: body.amount <= 5000}
    wires: {out: price, refused: refer}

  - name: refer
    type: queueOutput
    queue: PAYMENTS.REFERRED
    wires: {}

  - name: price
    type: work
    wait: 10ms
    threadedPort: true

  - name: done
    type: queueOutput
    queue: PAYMENTS.CLEARED
