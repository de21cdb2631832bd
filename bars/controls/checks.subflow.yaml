description: Two slow checks, which stand in for remote calls, and a limit that each use may set.

threadingModel: dedicated
terminals: [refused]

nodes:
  - name: sanctions
    type: work
    wait: 10ms

  - name: fraud
    type: work
    wait: 10ms

  - name: limit
    type: filter
    when: body.amount <= 1000
    wires: {out: out, else: refused}
