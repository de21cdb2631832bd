package transport

import "errors"

// ErrNoQueue is wrapped by errors about a queue that does not exist.
var ErrNoQueue = errors.New("no such queue")
