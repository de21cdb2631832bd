description: >
  Stores an order and its lines in one transaction, and confirms it on a queue.
  If any part fails, nothing of the order stays, and it goes to ORDERS.IN.BACKOUT.

workload:
  additionalInstances: 1
  startInstancesWhenFlowStarts: true

nodes:
  - name: read
    type: queueInput
    queue: ORDERS.IN

  - name: customer
    type: sql
    dataSource: ORDERS
    statement: SELECT id, name FROM customers WHERE code = :code
    params: {code: body.customer}
    result: row
    into: customer
    wires: {out: order, notFound: unknownCustomer}

  - name: unknownCustomer
    type: throw
    message: unknown customer
    detail: body.customer

  - name: order
    type: insert
    dataSource: ORDERS
    table: orders
    columns:
      reference: body.reference
      customer_id: vars.customer.id
      total: sum(body.lines, decimal(.price) * .qty)
    returning: [id]
    into: order

  - name: lines
    type: split
    items: body.lines
    wires: {out: line, done: receipt}

  - name: line
    type: insert
    dataSource: ORDERS
    table: order_lines
    columns:
      order_id: vars.order.id
      line_no: vars.index + 1
      sku: body.sku
      qty: body.qty
      price: decimal(body.price)
    wires: {}

  - name: receipt
    type: transform
    body:
      reference: body.reference
      orderId: vars.order.id
      customer: vars.customer.name
      lines: len(body.lines)

  - name: confirm
    type: queueOutput
    queue: ORDERS.STORED
