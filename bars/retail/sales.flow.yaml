description: >
  Loads sales lines from CSV, as in: integrationserver put SALES.IN bars/retail/sales.csv
  It needs a data source SALES, set up with a script from the schema folder.

nodes:
  - name: read
    type: queueInput
    queue: SALES.IN

  - name: save
    type: insert
    dataSource: SALES
    table: sales
    columns:                            # CSV cells are strings, or null when empty
      invoice: body.InvoiceNo
      stock_code: body.StockCode
      description: body.Description
      quantity: int(body.Quantity)
      sold_at: date(body.InvoiceDate)   # refuses 02/03/2026, which a database would guess at
      unit_price: decimal(body.UnitPrice)
      customer_id: int(body.CustomerID)
      country: body.Country
