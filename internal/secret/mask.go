// Package secret keeps secrets out of what a server shows and stores. A [Mask] takes those of its configuration out
// of errors and the log. A [Sealer] encrypts the credentials of callers where they have to wait on a queue.
package secret

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// shortest is the length below which a value cannot be told from other text.
	shortest = 4
	// distinctive is the length from which a secret is found inside a word, and by its start alone.
	// Errors cut what they quote.
	distinctive = 8
)

// Mask replaces secrets in text with their names. A nil Mask changes nothing.
// It is safe for concurrent use once all secrets have been added.
type Mask struct {
	// forms has the ways in which the secrets can be written, by their first bytes.
	forms map[[shortest]byte][]form
}

type form struct {
	text, name string
	// least is how much of the text must be there.
	least int
}

// Add has a secret shown as name. That also covers its lines, the password in it if it is a URL,
// and what quoting, URL escaping and base64 make of these.
func (m *Mask) Add(name, value string) {
	value = strings.TrimSpace(value)
	if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		m.Add(name, password)
		// Many other URLs start as this one does.
		m.addForm(form{value, name, len(address.Scheme) + len("://") + distinctive + len(address.Host)})
		return
	}
	quoted := strconv.Quote(value)
	texts := []string{value, quoted[1 : len(quoted)-1], url.QueryEscape(value), url.PathEscape(value)}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= distinctive {
			texts = append(texts, line)
		}
	}
	if len(value) >= shortest {
		for _, text := range append(texts, base64Forms(value)...) {
			m.addForm(form{text, name, distinctive})
		}
	}
}

// base64Forms gives the characters that depend on the value alone, for each place that it can have in a group of three.
func base64Forms(value string) (forms []string) {
	for skip := range 3 {
		groups := value[skip:]
		text := base64.StdEncoding.EncodeToString([]byte(groups[:len(groups)/3*3]))
		if len(text) >= distinctive {
			forms = append(forms, text)
		}
	}
	return forms
}

func (m *Mask) addForm(f form) {
	if m.forms == nil {
		m.forms = map[[shortest]byte][]form{}
	}
	f.least = min(f.least, len(f.text))
	start := startOf(f.text)
	if !slices.Contains(m.forms[start], f) {
		m.forms[start] = append(m.forms[start], f)
	}
}

func startOf(text string) (start [shortest]byte) {
	copy(start[:], text)
	return start
}

func (m *Mask) empty() bool { return m == nil || len(m.forms) == 0 }

// Text returns text without its secrets.
func (m *Mask) Text(text string) string {
	if m.empty() {
		return text
	}
	var masked strings.Builder
	done := 0
	for at := 0; at+shortest <= len(text); at++ {
		if name, end := m.find(text, at); end > 0 {
			masked.WriteString(text[done:at])
			masked.WriteString(name)
			done, at = end, end-1
		}
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

// find gives the longest secret that starts at a place in the text. end is zero if none does.
func (m *Mask) find(text string, at int) (name string, end int) {
	whole := true
	for _, f := range m.forms[startOf(text[at:])] {
		length := commonLength(text[at:], f.text)
		if length < f.least || at+length <= end || length < distinctive && !isWord(text, at, at+length) {
			continue
		}
		name, end, whole = f.name, at+length, length == len(f.text)
	}
	// After a part of a secret the rest of the word goes too. Otherwise a sender whose text is quoted
	// could guess the secret letter by letter.
	for !whole && end < len(text) && !strings.ContainsRune(" \t\r\n\"'`\\,;:()[]{}<>", rune(text[end])) {
		end++
	}
	return name, end
}

func commonLength(a, b string) (length int) {
	for length < len(a) && length < len(b) && a[length] == b[length] {
		length++
	}
	return length
}

func isWord(text string, from, to int) bool {
	before, _ := utf8.DecodeLastRuneInString(text[:from])
	after, _ := utf8.DecodeRuneInString(text[to:])
	return !unicode.IsLetter(before) && !unicode.IsDigit(before) && !unicode.IsLetter(after) && !unicode.IsDigit(after)
}
