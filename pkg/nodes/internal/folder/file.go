package folder

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/integrationserver/integrationserver/internal/records"
)

// recordBits is the part of a position that numbers a file's records. The rest is its serial.
const recordBits = 32

// file is a claimed file. Its records count from 1.
type file struct {
	serial     uint64
	name, path string

	handle  *os.File
	records *records.Reader // nil until it is read, and after an error of the file system
	// read counts the records that have been returned; done, the first ones that are settled. early has later ones that are.
	read, done uint64
	early      map[uint64]bool
	ended      bool
	// fault is why it could not be read to its end.
	fault error
}

func (f *file) position(record uint64) uint64 { return f.serial<<recordBits | record }

// next returns a record, or sets ended. An error is the file system's, and the call can be made again.
func (f *file) next(cfg *Config) (data []byte, err error) {
	if f.records == nil {
		err = f.resume(cfg)
	}
	if err == nil {
		data, err = f.records.Next()
	}
	if err == nil && f.read == 1<<recordBits-1 {
		err = errors.New(f.name + ": it has more records than the limit of 4,294,967,295")
	}
	if err == nil {
		f.read++
		return data, nil
	}
	f.close()
	if _, system := errors.AsType[*fs.PathError](err); system && !errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if f.ended = true; !errors.Is(err, io.EOF) {
		f.fault = err
	}
	return nil, nil
}

// resume reads past what has been returned. An offset would not do for UTF-16, or for CSV and its header.
func (f *file) resume(cfg *Config) (err error) {
	if f.handle, err = os.Open(f.path); err != nil {
		return err
	}
	f.records, err = records.NewReader(f.handle, records.Options{Name: f.name, Format: cfg.Records, MaxSize: cfg.MaxSize})
	for skipped := uint64(0); err == nil && skipped < f.read; skipped++ {
		_, err = f.records.Next()
	}
	return err
}

func (f *file) settle(record uint64) {
	if record > f.done {
		f.early[record] = true
	}
	for f.early[f.done+1] {
		f.done++
		delete(f.early, f.done)
	}
}

func (f *file) close() {
	if f.handle != nil {
		f.handle.Close()
	}
	f.handle, f.records = nil, nil
}
