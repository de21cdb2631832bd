-- Runs before every run, on any of the databases. load_events has no key, so that a repeated row would show in the books.
DROP TABLE IF EXISTS load_events;
CREATE TABLE load_events (seq BIGINT NOT NULL, amount INTEGER NOT NULL);

DROP TABLE IF EXISTS load_totals;
CREATE TABLE load_totals (id INTEGER PRIMARY KEY, total BIGINT NOT NULL);
INSERT INTO load_totals (id, total) VALUES (1, 0);
