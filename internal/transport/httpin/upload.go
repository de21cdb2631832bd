package httpin

import (
	"bytes"
	"compress/gzip"
	"errors"
	"net/http"
	"strings"

	"github.com/integrationserver/integrationserver/internal/memory"
)

// requestSize is about what an open request takes beside its headers and body.
const requestSize = 16 << 10

// readBody returns a request's body, or else the refusal. The buffer pays for the body as
// it arrives, so a client that is slow, or announces much and sends little, keeps no one out.
func (r *receiver) readBody(w http.ResponseWriter, request *http.Request, buffer *memory.Buffer) ([]byte, *answer) {
	charge := func(bytes int) error {
		if !buffer.TryAddWhole(bytes) {
			return memory.ErrNoRoom
		}
		return nil
	}
	const contentEncoding = "Content-Encoding"
	packing := strings.ToLower(request.Header.Get(contentEncoding))
	isPacked := r.Gunzip && (packing == "gzip" || packing == "x-gzip")
	var body []byte
	err := charge(requestSize + memory.OfHeaders(map[string][]string(request.Header)))
	if err == nil {
		body, err = memory.ReadAll(http.MaxBytesReader(w, request.Body, int64(r.MaxSize)), request.ContentLength, charge)
	}
	arrived := err == nil
	if arrived && isPacked && len(body) > 0 {
		request.Header.Del(contentEncoding)
		body, err = gunzip(body, r.MaxSize, charge)
	}
	_, large := errors.AsType[*http.MaxBytesError](err)
	switch {
	case large:
		return nil, tooLarge(r.MaxSize)
	case errors.Is(err, memory.ErrNoRoom):
		return nil, unavailable("the server's maxMessageMemory has no room for the request now")
	case err != nil && arrived:
		return nil, problem(http.StatusBadRequest, "the body is not valid gzip, though its Content-Encoding says so")
	case err != nil:
		return nil, problem(http.StatusRequestTimeout, "the body did not arrive whole and in time")
	}
	return body, nil
}

func gunzip(packed []byte, maxSize int, charge func(bytes int) error) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return memory.ReadAll(http.MaxBytesReader(nil, reader, int64(maxSize)), -1, charge)
}

func (r *receiver) isFull() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.open) >= r.MaxWaiting
}

// hasRoom reports whether the route can take a further message. With no other, it takes any. The caller holds the lock.
func (r *receiver) hasRoom(size int) bool {
	return len(r.open) == 0 || len(r.open) < r.MaxWaiting && size <= r.waiting.Room()
}

// dropBody lets go of an exchange's body. The caller holds the lock.
func (r *receiver) dropBody(e *exchange) {
	r.waiting.Remove(e.size)
	e.Data, e.size = nil, 0
}

func sizeOf(body []byte, headers map[string][]string) int {
	return cap(body) + memory.OfHeaders(headers)
}
