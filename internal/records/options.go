package records

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/document"
)

// Options say how a file is read.
type Options struct {
	// Name is the file's name, for messages and for its extension. "" and "-" mean standard input.
	Name string
	// Format is auto (or ""), jsonl, json, csv, lines or whole.
	Format string
	// Delimiter separates the cells of CSV, and so implies that format. Zero detects it.
	Delimiter rune
	// Header names the columns of CSV that has no row of names, and so implies that format.
	Header []string
	// XML says that the messages are XML. The format auto then takes the file whole, unless it has one on each line.
	XML bool
	// Encoding is that of a file with no byte order mark. A whole file is not converted.
	Encoding charset.Charset
	// MaxSize is the largest message in bytes. Zero means 4 MiB.
	MaxSize int
	// Spelling is how the user writes these options, for the advice in errors.
	Spelling Spelling
}

// Spelling is a way to write options.
type Spelling int

// Flags are those of a command, and Properties the keys of a YAML file.
const (
	Flags Spelling = iota
	Properties
)

// option writes the name of an option.
func (s Spelling) option(name string) string {
	if s == Flags {
		return "--" + name
	}
	return "the property " + name
}

// format writes the choice of a format.
func (s Spelling) format(format string) string {
	switch {
	case s == Properties:
		return "records: " + format
	case format == "whole":
		return "--whole"
	}
	return "--format " + format
}

// ParseDelimiter reads a delimiter as users write it. None is zero.
func ParseDelimiter(text string) (delimiter rune, ok bool) {
	switch text {
	case "":
		return 0, true
	case "tab", `\t`:
		return '\t', true
	}
	delimiter, size := utf8.DecodeRuneInString(text)
	return delimiter, size == len(text)
}

// impliesCSV reports whether an option is set that only CSV has.
func (o Options) impliesCSV() bool { return o.Delimiter != 0 || len(o.Header) > 0 }

// Check refuses options that do not fit together.
func (o Options) Check() error {
	formats := []string{"auto", "jsonl", "json", "csv", "lines", "whole"}
	mayBeCSV := o.Format == "auto" || o.Format == "csv"
	switch {
	case !slices.Contains(formats, o.Format):
		return fmt.Errorf("the format must be one of %s, not %q%s",
			strings.Join(formats, ", "), o.Format, document.Suggest(o.Format, formats))
	case o.MaxSize < 0:
		return fmt.Errorf("the size limit must not be negative, and is %d", o.MaxSize)
	case o.Delimiter != 0 && !mayBeCSV:
		return fmt.Errorf("a delimiter applies to CSV only, and the format is %s", o.Format)
	case len(o.Header) > 0 && !mayBeCSV:
		return fmt.Errorf("a header applies to CSV only, and the format is %s", o.Format)
	case !utf8.ValidRune(o.Delimiter) || strings.ContainsRune("\"\r\n", o.Delimiter):
		return fmt.Errorf("%q cannot be a delimiter", o.Delimiter)
	}
	for i, name := range o.Header {
		if strings.TrimSpace(name) == "" || slices.Index(o.Header, name) < i {
			return fmt.Errorf("column %d of the header needs a name of its own", i+1)
		}
	}
	return nil
}
