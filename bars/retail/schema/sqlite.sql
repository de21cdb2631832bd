-- No unique key: two equal lines are two sales, and the ledger alone keeps out repeats.
CREATE TABLE IF NOT EXISTS sales (
    invoice     VARCHAR(20) NOT NULL,
    stock_code  VARCHAR(20) NOT NULL,
    description VARCHAR(200),
    quantity    INTEGER NOT NULL,
    sold_at     TEXT NOT NULL,
    unit_price  NUMERIC NOT NULL,
    customer_id INTEGER,
    country     VARCHAR(60) NOT NULL
);
