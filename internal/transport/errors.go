package transport

import "errors"

// ErrNoQueue is wrapped by errors about a queue that does not exist.
var ErrNoQueue = errors.New("no such queue")

// ErrNoReader is wrapped by errors about a queue that keeps no message until it has a reader.
var ErrNoReader = errors.New("the queue has no reader")

// ErrDone is what Receive returns when an input has no more messages, will have none, and holds none.
var ErrDone = errors.New("the input is at its end")
