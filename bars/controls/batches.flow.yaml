description: >
  Keeps customers' names up to date in batches, and writes only what has changed.
  Try: put CUSTOMERS.IN bars/controls/customers.jsonl

workload:
  order: queue                    # so that the last name is the latest
  commitCount: 1000               # or auto, with targetDuration: 1s
  commitInterval: 1s
  parallelism: 2                  # for a batch of 500 records or more

nodes:
  - name: read
    type: queueInput
    queue: CUSTOMERS.IN

  - name: tidy
    type: transform
    body: {code: upper(trim(body.code)), name: trim(body.name)}

  - name: latest
    type: deduplicate
    key: body.code
    keep: last

  - name: changed
    type: deduplicate
    key: body.code
    keep: changed

  - name: save
    type: insert
    dataSource: ORDERS
    table: customers
    columns: {code: body.code, name: body.name}
    onConflict: update
    key: [code]
