// Package fault holds the fault suite. Each case drives the real binary through
// a crash, an outage or a bad message, and then balances the books: every id sent
// is in the table once or on the backout queue once, and the input queue is empty.
//
// TestRandomFaults is short by default. The long run, for one database, is:
//
//	go test ./test/fault -v -timeout 30m -run TestRandomFaults/postgres/outside \
//	    -messages 1000000 -kills 200 -faults 200 -seed 1
package fault
