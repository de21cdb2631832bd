package natsjs

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/rs/zerolog"
)

// serverLog passes the embedded server's log to ours. The log is also the only
// place where the server tells of a failed write before it answers the request.
type serverLog struct {
	log     zerolog.Logger
	secret  string // the server quotes protocol lines that it cannot parse
	started atomic.Bool
	fatal   atomic.Pointer[string] // the first reason for not starting
	// writeFailed is called, under the server's locks, when the server will store nothing more.
	writeFailed func(error)
	// complained is set by each warning and error, after which the store is worth a closer look.
	complained atomic.Bool
}

func (l *serverLog) Tracef(format string, v ...any)  { l.write(zerolog.TraceLevel, format, v) }
func (l *serverLog) Debugf(format string, v ...any)  { l.write(zerolog.TraceLevel, format, v) }
func (l *serverLog) Noticef(format string, v ...any) { l.write(zerolog.DebugLevel, format, v) }
func (l *serverLog) Errorf(format string, v ...any)  { l.write(zerolog.ErrorLevel, format, v) }

func (l *serverLog) Warnf(format string, v ...any) {
	level := zerolog.WarnLevel
	// These advise on a server configuration file, which our users do not have.
	if strings.HasPrefix(format, "Plaintext passwords") || strings.HasPrefix(format, "Maximum payloads over") {
		level = zerolog.DebugLevel
	}
	l.write(level, format, v)
}

func (l *serverLog) Fatalf(format string, v ...any) {
	if l.started.Load() {
		l.write(zerolog.ErrorLevel, format, v)
		return
	}
	l.fatal.CompareAndSwap(nil, new(l.text(format, v)))
}

func (l *serverLog) write(level zerolog.Level, format string, v []any) {
	if level >= zerolog.WarnLevel {
		l.complained.Store(true)
		if endsWriting(format) {
			l.writeFailed(l.errorAmong(format, v))
		}
	}
	l.log.WithLevel(level).MsgFunc(func() string { return l.text(format, v) })
}

func (l *serverLog) text(format string, v []any) string {
	text := fmt.Sprintf(format, v...)
	if l.secret == "" {
		return text
	}
	return strings.ReplaceAll(text, l.secret, "[hidden]")
}

func endsWriting(format string) bool {
	return strings.Contains(strings.ToLower(format), "critical write error") ||
		strings.Contains(format, "disabling JetStream")
}

// errorAmong returns the error that a line quotes, or else the line.
func (l *serverLog) errorAmong(format string, v []any) error {
	for _, value := range slices.Backward(v) {
		if err, ok := value.(error); ok {
			return err
		}
	}
	return errors.New(l.text(format, v))
}
