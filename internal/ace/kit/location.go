package kit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/flow"
)

// Location is an attribute that names one element of a message's Trees, as ESQL does (InputRoot.MQMD.CorrelId)
// or as XPath does ($Body/ns:order/@id). A node that has any declares Namespaces too, and calls their Resolve.
type Location struct {
	// Tree is the one that it starts in. It is empty if the attribute is not set.
	Tree Tree
	// input is set if it means the tree as it came, whatever the node has changed since.
	input bool
	steps []step
	text  string
}

type step struct {
	tree.Match
	// prefix is empty once it has been resolved.
	prefix string
	// index counts from 1, or back from -1. Zero is the one after the last.
	index int
}

var bodyStep = step{Match: tree.Match{AnyName: true, AnyNamespace: true}, index: -1}

// ParseLocation reads either spelling.
func ParseLocation(text string) (Location, error) {
	text = strings.TrimSpace(text)
	path, read := text, (*Location).readField
	if strings.HasPrefix(path, "/") {
		path = "$Body" + path
	}
	path, isXPath := strings.CutPrefix(path, "$")
	if isXPath {
		read = (*Location).readXPathStep
	}
	name := treeName.FindString(path)
	l, err := locationOf(name)
	for rest := path[len(name):]; rest != "" && err == nil; {
		rest, err = read(&l, path[:len(path)-len(rest)], rest)
	}
	if err != nil {
		return Location{}, fmt.Errorf("the location %.200q is not supported: %w", text, err)
	}
	l.text = text
	return l, nil
}

// MustLocation is ParseLocation for a constant.
func MustLocation(text string) Location {
	l, err := ParseLocation(text)
	if err != nil {
		panic(err)
	}
	return l
}

// UnmarshalDocument reads either spelling.
func (l *Location) UnmarshalDocument(n *document.Node) (problems document.Problems) {
	var err error
	if *l, err = ParseLocation(n.Text); err != nil {
		problems.Add(n.Pos, "%v", err)
	}
	return problems
}

func (l Location) String() string { return l.text }

// IsWhole reports whether it names all of its tree.
func (l Location) IsWhole() bool { return len(l.steps) == 0 }

// locationOf knows the names that a path can start with.
func locationOf(name string) (l Location, err error) {
	bare, input := strings.CutPrefix(name, "Input")
	l.input, bare = input, strings.TrimPrefix(bare, "Output")
	switch bare {
	case "Root", "LocalEnvironment", "Environment", "ExceptionList", "ResultRoot":
		l.Tree = Tree(bare)
	case "DestinationList":
		l.Tree = LocalEnvironment
	case "Body":
		l.Tree, l.steps = Root, []step{bodyStep}
	case "ResultBody":
		l.Tree, l.steps = ResultRoot, []step{bodyStep}
	case "Properties":
		l.Tree, l.steps = Root, []step{{Match: tree.Match{Name: bare}, index: 1}}
	default:
		err = errors.New("it must start with a tree, such as Root, Body, LocalEnvironment or Environment")
	}
	return l, err
}

const (
	fieldName = `[\pL_][\pL\pN_$#]*|"(?:[^"]|"")*"|\*`
	xmlName   = `[\pL_][\pL\pN_.-]*`
)

var (
	treeName  = regexp.MustCompile(`^\pL*`)
	field     = compileWhenUsed(`^\.(?:\(([\w.]+)\))?(?:(` + fieldName + `)?:)?(` + fieldName + `)(?:\[((?:[^\[\]]|\[[^\[\]]*\])+)\])?`)
	xpathStep = compileWhenUsed(`^/(@)?\??(?:(` + xmlName + `):)?(` + xmlName + `|\*)(?:\[\s*([1-9]\d{0,8}|last\(\))\s*\])?`)
	fromEnd   = regexp.MustCompile(`^([<>]?)([1-9]\d{0,8})?$`)
)

// compileWhenUsed is for patterns of many Unicode classes, which would add milliseconds to the start of every command.
func compileWhenUsed(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// readField takes a step of ESQL from rest, which follows before.
func (l *Location) readField(before, rest string) (string, error) {
	m := field().FindStringSubmatch(rest)
	if m == nil {
		return "", fmt.Errorf("%.40q is no plain name", rest)
	}
	unquoted := func(name string) string {
		if name == "" || name[0] != '"' {
			return name
		}
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	s := step{Match: tree.Match{Name: unquoted(m[3]), AnyName: m[3] == "*", AnyNamespace: m[2] == "*" || m[2] == "" && m[3] == "*"}, index: 1}
	if strings.HasPrefix(m[2], `"`) {
		s.Namespace = unquoted(m[2])
	} else if m[2] != "*" {
		s.prefix = m[2]
	}
	var known bool
	if s.Type, known = tree.TypeConstant(m[1]); m[1] != "" && !known {
		return "", fmt.Errorf("there is no field type %s", m[1])
	}
	squeezed := func(text string) string { return strings.Join(strings.Fields(text), "") }
	index, self := squeezed(m[4]), before+strings.TrimSuffix(m[0], "["+m[4]+"]")
	switch counted := fromEnd.FindStringSubmatch(index); {
	case counted != nil:
		s.index, _ = strconv.Atoi(cmp.Or(counted[2], "1"))
		if counted[1] == "<" {
			s.index = -s.index
		}
	case strings.EqualFold(index, "LAST"):
		s.index = -1
	case strings.EqualFold(index, "CARDINALITY("+squeezed(self)+"[])+1"):
		s.index = 0
	default:
		return "", errors.New("an index must be a number, < for the last, or CARDINALITY(the same path[])+1")
	}
	l.steps = append(l.steps, s)
	return rest[len(m[0]):], nil
}

func (l *Location) readXPathStep(_, rest string) (string, error) {
	if rest == "/" || rest == "/text()" {
		return "", nil
	}
	m := xpathStep().FindStringSubmatch(rest)
	if m == nil {
		return "", fmt.Errorf("%.40q is no plain name or position", rest)
	}
	s := step{Match: tree.Match{Name: m[3], AnyName: m[3] == "*", AnyNamespace: m[2] == "" && m[3] == "*"}, prefix: m[2], index: -1}
	if m[1] != "" {
		s.Type = tree.XMLAttribute
	}
	if m[4] != "last()" {
		s.index, _ = strconv.Atoi(cmp.Or(m[4], "1"))
	}
	l.steps = append(l.steps, s)
	return rest[len(m[0]):], nil
}

// Namespaces is the table nsMappingTable.
type Namespaces []struct {
	Prefix string `key:"nsPrefix" help:"A prefix in the node's paths"`
	URI    string `key:"namespace" help:"What it stands for"`
}

// ByPrefix returns the table as a map.
func (n Namespaces) ByPrefix() map[string]string {
	uris := map[string]string{}
	for _, row := range n {
		uris[row.Prefix] = row.URI
	}
	return uris
}

// Resolve looks up the prefixes in a node's locations, and reports those that the table lacks.
func (n Namespaces) Resolve(s *flow.Setup, locations ...*Location) {
	uris := n.ByPrefix()
	for _, l := range locations {
		l.steps = slices.Clone(l.steps)
		for i, at := range l.steps {
			if uri, known := uris[at.prefix]; known && at.prefix != "" {
				l.steps[i].Namespace, l.steps[i].prefix = uri, ""
			} else if at.prefix != "" {
				s.Problem("", "%v", l.unresolved(at))
			}
		}
	}
}

func (l Location) unresolved(at step) error {
	return fmt.Errorf("the prefix %s in %s is not in the node's nsMappingTable", at.prefix, l)
}
