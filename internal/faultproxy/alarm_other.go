//go:build !linux

package faultproxy

import (
	"context"
	"time"
)

// An alarm sleeps on the runtime's timers, which only Linux needs to improve on.
type alarm struct{}

func (*alarm) sleep(ctx context.Context, d time.Duration) { sleep(ctx, d) }

func (*alarm) close() {}
