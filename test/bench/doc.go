// Package bench measures the real binary beside a minimal loop and any outside
// command, in interleaved rounds on the same broker and database. It runs on Linux:
//
//	go test ./test/bench -v -timeout 1h -measure
//
// docs/performance.md describes the method and the flags.
package bench
