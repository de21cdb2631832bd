package kit

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/antchfx/xpath"
)

// Condition is an XPath expression, taken as a boolean. It serves one goroutine.
//
// The library has no variables. So the document, which is the body, is given a parent
// whose children are the message's trees, and $Root is rewritten to /../Root.
type Condition struct {
	expression *xpath.Expr
	// trees are those that it names, and Root, which has the body.
	trees    []Tree
	prefixes map[string]string // by namespace
	// fetched are the variables that it names of those that only a selection has.
	fetched []Location
}

const lastOne = "[last()]"

// rewritable matches a variable, PREFIX:*, /NAME[last()], a bracket, and a literal, in which the others mean nothing.
var rewritable = compileWhenUsed(`\$[\pL\pN_]*|` + xmlName + `:\*|/(?:` + xmlName + `:)?` + xmlName + regexp.QuoteMeta(lastOne) + `|[()]|"[^"]*"|'[^']*'`)

// CompileCondition reads XPath 1.0 about the trees as they came to a node.
func CompileCondition(pattern string, namespaces Namespaces) (*Condition, error) {
	return compile(pattern, namespaces)
}

// CompileSelection is for a node that has fetched something. It also sees $ResultRoot, and the Output trees as the node has changed them.
func CompileSelection(pattern string, namespaces Namespaces) (*Condition, error) {
	return compile(pattern, namespaces, "$ResultRoot", "$OutputRoot", "$OutputLocalEnvironment")
}

func compile(pattern string, namespaces Namespaces, fetched ...string) (_ *Condition, err error) {
	c, uris, depth := &Condition{trees: []Tree{Root}, prefixes: map[string]string{}}, namespaces.ByPrefix(), 0
	for _, row := range slices.Backward(namespaces) {
		c.prefixes[row.URI] = row.Prefix
	}
	pattern = rewritable().ReplaceAllStringFunc(pattern, func(token string) string {
		switch prefix, isWildcard := strings.CutSuffix(token, ":*"); {
		case token == "(":
			depth++
		case token == ")": // the library stops without a word at one too many
			if depth--; depth < 0 {
				err = errors.New("it closes a bracket that is not open")
			}
		case slices.Contains(fetched, token):
			if !slices.ContainsFunc(c.fetched, func(l Location) bool { return l.String() == token }) {
				c.fetched = append(c.fetched, MustLocation(token))
			}
			return "/../" + token[1:]
		case token[0] == '$':
			path := c.variable(token[1:])
			if path == "" {
				err = fmt.Errorf("there is no variable %s", token)
			}
			return path
		case token[0] == '/': // the library would count the siblings again for each of them
			name := strings.TrimSuffix(token[1:], lastOne)
			return "/" + name + "[not(following-sibling::" + name + ")]"
		case isWildcard: // which the library reads, and never matches
			if _, known := uris[prefix]; !known {
				err = fmt.Errorf("the prefix %s is not in the node's nsMappingTable", prefix)
			}
			return `*[namespace-uri()="` + uris[prefix] + `"]`
		}
		return token
	})
	if err != nil {
		return nil, err
	}
	if c.expression, err = xpath.CompileWithNS("boolean("+pattern+")", uris); err != nil {
		// Its messages may quote the pattern as it was rewritten.
		return nil, errors.New(strings.ReplaceAll(err.Error(), "boolean("+pattern+")", "it"))
	}
	return c, nil
}

// variable returns the path that stands for one, or "" if there is none such.
func (c *Condition) variable(name string) string {
	name = strings.TrimPrefix(strings.TrimPrefix(name, "Input"), "Output")
	switch name {
	case "Body":
		return "/../Root/*[last()]"
	case "Properties":
		return "/../Root/Properties"
	}
	l, err := ParseLocation(name)
	if err != nil || l.Tree == ResultRoot {
		return ""
	}
	if !slices.Contains(c.trees, l.Tree) {
		c.trees = append(c.trees, l.Tree)
	}
	return "/../" + string(l.Tree)
}

// Holds evaluates it.
func (c *Condition) Holds(ctx context.Context, trees *Trees) (result bool, err error) {
	f := &forest{ctx: ctx, open: trees.Open, names: slices.Clip(c.trees), prefixes: c.prefixes}
	for _, name := range c.trees {
		top, err := trees.Input(name)
		if err != nil {
			return false, err
		}
		f.tops = append(f.tops, top)
	}
	for _, l := range c.fetched {
		top, err := l.Find(trees)
		if err != nil {
			return false, err
		}
		f.names, f.tops = append(f.names, Tree(strings.TrimPrefix(l.String(), "$"))), append(f.tops, top)
	}
	defer func() { // as the library reports an argument of the wrong type
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return c.expression.Evaluate(&navigator{forest: f}) == true, f.err
}
