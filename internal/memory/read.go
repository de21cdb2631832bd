package memory

import "io"

// firstRead is the room that ReadAll starts with.
const firstRead = 4 << 10

// ReadAll is io.ReadAll that asks charge before it takes more memory. It takes at most twice what has arrived, whatever
// length is expected. That is negative if it is not known.
func ReadAll(r io.Reader, expected int64, charge func(bytes int) error) ([]byte, error) {
	var data []byte
	for {
		if len(data) == cap(data) {
			size := max(firstRead, 2*len(data))
			if int64(len(data)) <= expected {
				size = int(min(int64(size-1), expected)) + 1 // with a byte to find the end in
			}
			if err := charge(size - cap(data)); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, size), data...)
		}
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if err == io.EOF {
			return data, nil
		}
		if err != nil {
			return nil, err
		}
	}
}
