package yamlfile

import (
	"regexp"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/document"
)

var variable = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)

// ExpandEnv replaces ${NAME} and ${NAME:-default} in the scalar values under n,
// in place. As in a shell, the default also stands in for an empty variable.
// "$${" gives a literal "${". What a variable holds stays text: it is neither
// parsed nor expanded again.
func ExpandEnv(n *document.Node, lookup func(string) (string, bool)) document.Problems {
	if n == nil {
		return nil
	}
	problems := expandScalar(n, lookup)
	for _, item := range n.Items {
		problems = append(problems, ExpandEnv(item, lookup)...)
	}
	for _, f := range n.Fields {
		problems = append(problems, ExpandEnv(f.Value, lookup)...)
	}
	return problems
}

// expandScalar leaves the text as it was if there is a problem.
func expandScalar(n *document.Node, lookup func(string) (string, bool)) document.Problems {
	var problems document.Problems
	var expanded strings.Builder
	rest := n.Text
	for at := strings.Index(rest, "${"); at >= 0; at = strings.Index(rest, "${") {
		before, escaped := strings.CutSuffix(rest[:at], "$")
		expanded.WriteString(before)
		if escaped {
			expanded.WriteString("${")
			rest = rest[at+len("${"):]
			continue
		}
		match := variable.FindStringSubmatch(rest[at:])
		if match == nil || strings.Contains(match[2], "${") {
			problems.Add(n.Pos, `"${" must begin ${NAME} or ${NAME:-default}, and these do not nest; write "$${" for the characters themselves`)
			break
		}
		name := match[1]
		value, set := lookup(name)
		if fallback, given := strings.CutPrefix(match[2], ":-"); given && value == "" {
			value = fallback
		} else if !set {
			problems.Add(n.Pos, "the environment variable %s is not set: set it, or write ${%s:-default}", name, name)
		}
		expanded.WriteString(value)
		rest = rest[at+len(match[0]):]
	}
	if len(problems) == 0 {
		n.Text = expanded.String() + rest
	}
	return problems
}
