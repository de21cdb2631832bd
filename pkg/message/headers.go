package message

// Headers are a message's headers. Names are case-sensitive.
type Headers map[string][]string

// Get returns the first value of a header, or "" if there is none.
func (h Headers) Get(name string) string {
	if values := h[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}
