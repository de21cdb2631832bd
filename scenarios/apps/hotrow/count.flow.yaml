# Every transaction updates the same row, so they commit one at a time however many try.
nodes:
  - name: read
    type: queueInput
    queue: LOAD.IN
  - name: save
    type: insert
    dataSource: LOAD
    table: load_events
    columns:
      seq: body.seq
      amount: body.amount
  - name: add
    type: sql
    dataSource: LOAD
    statement: UPDATE load_totals SET total = total + :amount WHERE id = 1
    params: {amount: body.amount}
