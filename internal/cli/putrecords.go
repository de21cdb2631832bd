package cli

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"

	"github.com/integrationserver/integrationserver/internal/admin"
	"github.com/integrationserver/integrationserver/internal/records"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// countRecords reads a file through and rewinds it. For a pipe it returns -1.
func countRecords(ctx context.Context, input io.Reader, options records.Options) (int, error) {
	file, ok := input.(*os.File)
	if !ok {
		return -1, nil
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return -1, err
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	count := 0
	if err := eachRecord(file, options, func([]byte) error { count++; return ctx.Err() }); err != nil {
		return 0, err
	}
	_, err = file.Seek(start, io.SeekStart)
	return count, err
}

func eachRecord(input io.Reader, options records.Options, use func([]byte) error) error {
	reader, err := records.NewReader(input, options)
	for err == nil {
		var record []byte
		if record, err = reader.Next(); err == nil {
			err = use(record)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// sendRecords reads the next batch while the last is on its way. A batch is what
// has been read by then, so a slow pipe's messages go out as they come.
func sendRecords(ctx context.Context, input io.Reader, options records.Options, headers message.Headers, send func([]server.Message) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// An unbuffered hand-over of growing batches bounds memory by bytes, which a buffered channel would not.
	read, readErr := make(chan []byte), make(chan error, 1)
	go func() {
		defer close(read)
		readErr <- eachRecord(input, options, func(record []byte) error {
			select {
			case read <- record:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()

	encodedHeaders, err := json.Marshal(headers)
	if err != nil {
		return err
	}
	var batch []server.Message
	var sent chan error // nil while no batch is on its way
	for size := 0; read != nil || sent != nil || len(batch) > 0; {
		if sent == nil && len(batch) > 0 {
			sent = make(chan error, 1)
			go func(batch []server.Message, sent chan<- error) { sent <- send(batch) }(batch, sent)
			batch, size = nil, 0
		}
		more, interrupted := read, ctx.Done()
		if len(batch) >= admin.BatchCount || size >= admin.BatchBytes {
			more = nil
		}
		if sent != nil {
			interrupted = nil // the send notices, and is waited for
		}
		select {
		case record, open := <-more:
			if !open {
				read = nil
				break
			}
			batch, size = append(batch, server.Message{Data: record, Headers: headers}), size+len(record)+len(encodedHeaders)
		case err := <-sent:
			if sent = nil; err != nil {
				return err
			}
		case <-interrupted:
			return ctx.Err()
		}
	}
	return <-readErr
}
