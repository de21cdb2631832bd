package yamlfile

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Punctuation that the scanner must take for text is swapped, one for one so
// that columns hold, for the Unicode noncharacters that begin at firstMask.
const (
	maskable  = "{}[],:<"
	firstMask = '\uFDD0'
)

var (
	// envReference is text even inside {a: b}, where YAML would end the value at its brace.
	envReference = regexp.MustCompile(`\$\{\w+(:-[^{}\n"'#]*)?\}`)
	// angles takes the scanner quadratic time.
	angles = regexp.MustCompile(`<{3,}`)
)

// prepare returns the text as the scanner is to see it, and refuses control characters.
func (f *file) prepare(text string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	f.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range f.lines {
		if at := strings.IndexFunc(line, forbidden); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			f.problems.Add(f.at(i+1, utf8.RuneCountInString(line[:at])+1), "the invisible character %U is not allowed in YAML: delete it", r)
			return ""
		}
		if strings.TrimFunc(line, isBlank) == "" {
			f.lines[i] = ""
		} else if strings.Count(line, "\t") > maxTabs {
			f.problems.Add(f.at(i+1, 0), "the line has more tabs than the limit of %d", maxTabs)
			return ""
		}
	}
	text = strings.Join(f.lines, "\n") + "\n"
	text = envReference.ReplaceAllStringFunc(text, mask)
	text = angles.ReplaceAllStringFunc(text, mask)
	return maskInnerColons(text)
}

func forbidden(r rune) bool {
	return (unicode.IsControl(r) && r != '\t') || isMask(r)
}

// isBlank is true of every character that looks like indentation.
func isBlank(r rune) bool {
	return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF'
}

// maskInnerColons keeps the scanner from splitting {hosts: [db:5432]} at the second colon.
func maskInnerColons(text string) string {
	var b strings.Builder
	for i := range len(text) {
		// The text ends in a newline, so a colon is never last.
		if text[i] == ':' && i > 0 && !strings.ContainsRune("\"' \t\n", rune(text[i-1])) && !strings.ContainsRune(" \t\n,[]{}", rune(text[i+1])) {
			b.WriteString(mask(":"))
		} else {
			b.WriteByte(text[i])
		}
	}
	return b.String()
}

func isMask(r rune) bool {
	return r >= firstMask && int(r-firstMask) < len(maskable)
}

func mask(text string) string {
	return strings.Map(func(r rune) rune {
		for i, m := range []rune(maskable) {
			if r == m {
				return firstMask + rune(i)
			}
		}
		return r
	}, text)
}

func unmask(text string) string {
	return strings.Map(func(r rune) rune {
		if isMask(r) {
			return rune(maskable[r-firstMask])
		}
		return r
	}, text)
}
