package transport

import (
	"context"
	"errors"

	"github.com/integrationserver/integrationserver/pkg/failure"
)

// Logs is a Broker that keeps logs: named lists of entries, to which several servers can append.
type Logs interface {
	// DeclareLogs makes sure that logs can be kept, creating their storage if that is allowed.
	// It returns the size of the largest entry.
	DeclareLogs(ctx context.Context) (maxSize int, err error)
	// ReadLog returns some of the entries after a position, oldest first, and none only if there are none.
	ReadLog(ctx context.Context, log string, after uint64) ([]LogEntry, error)
	// AppendLog adds an entry if the log's last position is still last, which is zero for an empty log.
	// Otherwise it returns ErrLogMoved. After any other error the entry may have been added.
	AppendLog(ctx context.Context, log string, last uint64, data []byte) (position uint64, err error)
	// TrimLog removes the entries before a position.
	TrimLog(ctx context.Context, log string, before uint64) error
}

// LogEntry is one entry of a log. Positions rise, with gaps.
type LogEntry struct {
	Position uint64
	Data     []byte
}

// ErrLogMoved says that another writer has appended to a log first.
var ErrLogMoved = failure.Mark(failure.Transient, errors.New("the log has a newer entry"))
