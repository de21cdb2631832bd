package failure_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

func TestKindOf(t *testing.T) {
	lost := failure.Mark(failure.Transient, io.EOF)
	for name, c := range map[string]struct {
		err  error
		want failure.Kind
	}{
		"unmarked":            {io.EOF, failure.Own},
		"wrapped":             {fmt.Errorf("save: %w", lost), failure.Transient},
		"outermost mark wins": {failure.Mark(failure.Unreachable, lost), failure.Unreachable},
		"cancelled":           {fmt.Errorf("save: %w", context.Canceled), failure.Shutdown},
		"expired":             {context.DeadlineExceeded, failure.Timeout},
		"mark beats context":  {failure.Errorf(failure.Overload, "pool: %w", context.DeadlineExceeded), failure.Overload},
	} {
		if got := failure.KindOf(c.err); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if !errors.Is(lost, io.EOF) {
		t.Error("a mark hides its cause")
	}
	if failure.Mark(failure.Transient, nil) != nil {
		t.Error("marking nil made an error")
	}
}
