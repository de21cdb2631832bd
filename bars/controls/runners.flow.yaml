description: >
  Four readers feed four instances, which drop repeated visits and add the customer's name from a cache.
  Try: put VISITS.IN bars/controls/visits.jsonl

workload:
  tickInterval: 1m                # idle instances then drop what has expired from their memory

nodes:
  - name: read
    type: queueInput
    queue: VISITS.IN
    readers: 4

  - name: once
    type: deduplicate
    key: body.visit
    time: 1h

  - name: customer
    type: lookup
    dataSource: ORDERS
    statement: SELECT name FROM customers WHERE code = :code
    params: {code: body.customer}
    into: customer
    cacheSize: 10000
    cacheExpiry: 5m

  - name: name
    type: transform
    set: {name: vars.customer.name}

  - name: done
    type: queueOutput
    queue: VISITS.NAMED
