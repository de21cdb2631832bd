CREATE TABLE IF NOT EXISTS customers (
    id   BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    code VARCHAR(20) NOT NULL UNIQUE,
    name VARCHAR(100) NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    reference   VARCHAR(40) NOT NULL,
    customer_id BIGINT NOT NULL,
    total       NUMERIC(12, 2) NOT NULL,
    FOREIGN KEY (customer_id) REFERENCES customers (id)
);

CREATE TABLE IF NOT EXISTS order_lines (
    order_id BIGINT NOT NULL,
    line_no  INTEGER NOT NULL,
    sku      VARCHAR(20) NOT NULL,
    qty      INTEGER NOT NULL,
    price    NUMERIC(12, 2) NOT NULL,
    PRIMARY KEY (order_id, line_no),
    FOREIGN KEY (order_id) REFERENCES orders (id),
    CONSTRAINT qty_is_positive CHECK (qty > 0)
);

INSERT INTO customers (code, name)
VALUES ('C1', 'Corner shop'), ('C2', 'Garden centre'), ('C3', 'Museum gift shop')
ON CONFLICT (code) DO NOTHING;
