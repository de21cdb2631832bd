package secret

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"
)

// jsonString finds a string, and the key that it is the value of, if any.
var jsonString = regexp.MustCompile(`(?:"(\w+)":)?("(?:[^"\\]|\\.)*")`)

// Log returns a writer for the lines of a JSON log, one to a call, that masks their values.
func (m *Mask) Log(out io.Writer) io.Writer {
	if m.empty() {
		return out
	}
	return logWriter{m, out}
}

type logWriter struct {
	mask *Mask
	out  io.Writer
}

func (w logWriter) Write(line []byte) (int, error) {
	masked, done := make([]byte, 0, len(line)), 0
	for _, at := range jsonString.FindAllSubmatchIndex(line, -1) {
		from, to := at[4], at[5]
		if to < len(line) && line[to] == ':' || at[2] >= 0 && isLabel(string(line[at[2]:at[3]])) {
			continue
		}
		masked = append(append(masked, line[done:from]...), w.maskString(line[from:to])...)
		done = to
	}
	if _, err := w.out.Write(append(masked, line[done:]...)); err != nil {
		return 0, err
	}
	return len(line), nil
}

// isLabel reports whether a field is one that lines are found by. Such a name may come from a variable too.
func isLabel(key string) bool {
	return slices.Contains([]string{"time", "level", "flow", "node", "queue", "reference"}, key)
}

func (w logWriter) maskString(quoted []byte) []byte {
	var text string
	if json.Unmarshal(quoted, &text) != nil {
		return []byte(w.mask.Text(string(quoted)))
	}
	masked := w.mask.Text(text)
	if masked == text {
		return quoted
	}
	quoted, _ = json.Marshal(masked) // text cannot fail
	return quoted
}
