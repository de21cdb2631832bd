package yamlfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/textfile"
)

var (
	variable  = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
	valueFile = regexp.MustCompile(`^\$\{file:([^}]+)\}`)
	quotation = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// maxValueFile is what Kubernetes allows a secret.
const maxValueFile = 1 << 20

// Expander fills in values from the environment and from files.
type Expander struct {
	LookupEnv func(string) (string, bool)
	// Dir is where relative paths start.
	Dir string
	// IsSecret, if set, says whether the environment's values are secrets at the given keys. Those of files always are.
	IsSecret func(keys []string) bool
	// OnSecret, if set, is called for each secret that is filled in, with the reference as it is written.
	OnSecret func(reference, value string)

	withSecrets map[document.Position]expansion
}

type expansion struct{ written, value string }

// Expand replaces ${NAME}, ${NAME:-default} and ${file:PATH} in the scalar values
// under n, in place. As in a shell, the default also stands in for an empty variable.
// "$${" gives a literal "${". What a variable or a file holds stays text: it is
// neither parsed nor expanded again.
func (e *Expander) Expand(n *document.Node) document.Problems { return e.expand(n, nil, false) }

// ExpandLoosely is [Expander.Expand], except that a variable which is not set is empty, and a "${" that begins no reference is text.
func (e *Expander) ExpandLoosely(n *document.Node) document.Problems { return e.expand(n, nil, true) }

func (e *Expander) expand(n *document.Node, keys []string, loosely bool) document.Problems {
	if n == nil {
		return nil
	}
	problems := e.expandScalar(n, keys, loosely)
	for _, item := range n.Items {
		problems = append(problems, e.expand(item, keys, loosely)...)
	}
	for _, f := range n.Fields {
		problems = append(problems, e.expand(f.Value, append(keys, f.Key), loosely)...)
	}
	return problems
}

// expandScalar leaves the text as it was if there is a problem.
func (e *Expander) expandScalar(n *document.Node, keys []string, loosely bool) document.Problems {
	var problems document.Problems
	var expanded strings.Builder
	rest, hasSecret := n.Text, false
	for at := strings.Index(rest, "${"); at >= 0; at = strings.Index(rest, "${") {
		before, escaped := strings.CutSuffix(rest[:at], "$")
		expanded.WriteString(before)
		if escaped {
			expanded.WriteString("${")
			rest = rest[at+len("${"):]
			continue
		}
		reference := rest[at:]
		if next := strings.Index(reference[1:], "${"); next >= 0 {
			reference = reference[:1+next]
		}
		match, resolve := variable.FindStringSubmatch(reference), func(match []string) (string, error) { return e.variable(match, loosely) }
		fromFile := match == nil
		if fromFile {
			match, resolve = valueFile.FindStringSubmatch(reference), e.file
		}
		if match == nil && loosely {
			expanded.WriteString("${")
			rest = rest[at+len("${"):]
			continue
		}
		if match == nil {
			problems.Add(n.Pos, `"${" must begin ${NAME}, ${NAME:-default} or ${file:PATH}, and these do not nest; write "$${" for the characters themselves`)
			break
		}
		value, err := resolve(match)
		if err != nil {
			problems.Add(n.Pos, "%v", err)
		}
		// A default stands in the document for all to read.
		if fromFile || e.IsSecret != nil && e.IsSecret(keys) && match[2] != ":-"+value {
			hasSecret = true
			if e.OnSecret != nil {
				e.OnSecret(match[0], value)
			}
		}
		expanded.WriteString(value)
		rest = rest[at+len(match[0]):]
	}
	if len(problems) > 0 {
		return problems
	}
	written := n.Text
	n.Text = expanded.String() + rest
	if hasSecret {
		if e.withSecrets == nil {
			e.withSecrets = map[document.Position]expansion{}
		}
		e.withSecrets[n.Pos] = expansion{written, n.Text}
	}
	return nil
}

func (e *Expander) variable(match []string, loosely bool) (string, error) {
	name := match[1]
	value, set := e.LookupEnv(name)
	if fallback, given := strings.CutPrefix(match[2], ":-"); given && value == "" {
		return fallback, nil
	}
	if !set && !loosely {
		return "", fmt.Errorf("the environment variable %s is not set: set it, or write ${%s:-default}", name, name)
	}
	return value, nil
}

func (e *Expander) file(match []string) (string, error) {
	path := strings.TrimSpace(match[1])
	if !filepath.IsAbs(path) {
		path = filepath.Join(e.Dir, path)
	}
	return ReadValue(path)
}

// ReadValue returns the text of a file that holds one value, such as a secret, without the line ends after it.
func ReadValue(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxValueFile+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxValueFile {
		return "", fmt.Errorf("%s is larger than the limit of %s for a value", path, document.Size(maxValueFile))
	}
	if data, err = textfile.Decode(data); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return strings.TrimRight(string(data), "\r\n"), nil
}

// Conceal rewrites the problems with values that hold secrets, so that they quote the references as they are written.
func (e *Expander) Conceal(problems document.Problems) document.Problems {
	for i, p := range problems {
		if x := e.withSecrets[p.Position]; x.value != "" {
			problems[i].Message = x.conceal(p.Message)
		}
	}
	return problems
}

// conceal finds the value whole, tidied as a path, or quoted in part.
func (x expansion) conceal(message string) string {
	message = quotation.ReplaceAllStringFunc(message, func(quoted string) string {
		if part, err := strconv.Unquote(quoted); err != nil || part == "" || !strings.Contains(x.value, strings.TrimSuffix(part, "...")) {
			return quoted
		}
		return `"` + x.written + `"`
	})
	return strings.NewReplacer(x.written, x.written, x.value, x.written, filepath.Clean(x.value), x.written).Replace(message)
}
