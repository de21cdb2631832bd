CREATE TABLE IF NOT EXISTS customers (
    id   INTEGER PRIMARY KEY,
    code VARCHAR(20) NOT NULL UNIQUE,
    name VARCHAR(100) NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id          INTEGER PRIMARY KEY,
    reference   VARCHAR(40) NOT NULL,
    customer_id INTEGER NOT NULL,
    total       NUMERIC NOT NULL,
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);

CREATE TABLE IF NOT EXISTS order_lines (
    order_id INTEGER NOT NULL,
    line_no  INTEGER NOT NULL,
    sku      VARCHAR(20) NOT NULL,
    qty      INTEGER NOT NULL,
    price    NUMERIC NOT NULL,
    PRIMARY KEY (order_id, line_no),
    FOREIGN KEY (order_id) REFERENCES orders (id),
    CONSTRAINT qty_is_positive CHECK (qty > 0)
);

INSERT INTO customers (code, name)
VALUES ('C1', 'Corner shop'), ('C2', 'Garden centre'), ('C3', 'Museum gift shop')
ON CONFLICT (code) DO NOTHING;
