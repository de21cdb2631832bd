package testrun

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/records"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
)

// inputKind is where an input node gets its messages from.
type inputKind int

const (
	fromElsewhere inputKind = iota
	fromQueue
	fromHTTP
	fromFolder
	fromTable
	fromTimer
)

func kindOf(in *flow.Input) inputKind {
	switch {
	case in.ReadsQueue():
		return fromQueue
	case in.Route != "":
		return fromHTTP
	}
	return map[flow.InputKind]inputKind{flow.FolderInput: fromFolder, flow.TableInput: fromTable, flow.TimerInput: fromTimer}[in.Kind]
}

// keys lists those of an Input that apply to the kind.
func (k inputKind) keys() []string {
	return map[inputKind][]string{
		fromQueue:  {"body", "text", "file", "headers", "records"},
		fromHTTP:   {"body", "text", "file", "headers", "path", "method"},
		fromFolder: {"body", "text", "file", "name"},
		fromTable:  {"body", "table"},
		fromTimer:  {"time"},
	}[k]
}

// input is one thing to give to an input node.
type input struct {
	pos  document.Position
	kind inputKind
	// reader is APP/FLOW#node.
	reader string
	payload

	broker, queue     string
	method, target    string
	secure            bool
	fileName          string
	dataSource, table string
	row               row
	due               time.Time // zero for now
}

// inputs returns several for a file of messages.
func (s *suite) inputs(given Input) []input {
	node := s.inputNode(&given)
	if node == nil {
		return nil
	}
	in := input{pos: given.pos(), kind: kindOf(node), reader: node.Source.Reader}
	if in.kind == fromElsewhere {
		s.problems.Add(in.pos, "node %s: a test cannot give input to a node of type %s", node.Step.Name, node.Step.Type)
		return nil
	}
	for _, key := range given.given("body", "text", "file", "headers", "records", "path", "method", "name", "table", "time") {
		if !slices.Contains(in.kind.keys(), key) {
			s.problems.Add(given.at(key), "%s is not for node %s: input for its type, %s, has %s", key, node.Step.Name, node.Step.Type, strings.Join(in.kind.keys(), ", "))
			return nil
		}
	}
	if in.kind != fromHTTP && in.kind != fromTimer && len(given.given("body", "text", "file")) == 0 {
		s.problems.Add(in.pos, "the input has no body")
		return nil
	}
	in.payload = s.payload(&given.place, &given.Content, node.Format)
	switch in.kind {
	case fromQueue:
		in.broker, in.queue = node.Broker, node.Source.Queue
		return s.split(in, &given)
	case fromHTTP:
		s.request(&in, &given, node.Route)
	case fromFolder:
		if in.fileName = cmp.Or(given.Name, path.Base(filepath.ToSlash(given.File))); in.fileName == "." || !filepath.IsLocal(in.fileName) || strings.ContainsAny(in.fileName, `/\`) {
			s.problems.Add(given.at("name"), "the file needs a name, with no folder in it")
		}
	case fromTable:
		in.dataSource, in.table, in.row = node.DataSource, given.Table, s.row(given.Body)
	case fromTimer:
		var err error
		if in.due, err = time.Parse(time.RFC3339, given.Time); err != nil && given.Time != "" {
			s.problems.Add(given.at("time"), "time must look like 2026-03-02T06:30:00Z or 2026-03-02T07:30:00+01:00")
		}
	case fromElsewhere:
	}
	return []input{in}
}

func (s *suite) inputNode(given *Input) *flow.Input {
	var names, own []string
	var nodes []*flow.Input
	for i, f := range s.flows {
		for _, in := range f.Graph.Inputs {
			names, nodes = append(names, strings.TrimPrefix(in.Source.Reader, s.source.Name+"/")), append(nodes, in)
			if i == 0 {
				own = append(own, in.Step.Name)
			}
		}
	}
	// The flow under test comes first, so an index in own is one in nodes too.
	if i := max(slices.Index(own, given.Node), slices.Index(names, given.Node)); i >= 0 {
		return nodes[i]
	}
	choices := slices.Compact(slices.Clone(own)) // a node that polls several tables is several inputs
	switch {
	case given.Node != "":
		hint := cmp.Or(document.Suggest(given.Node, slices.Concat(choices, names[len(own):])), " (the flow has "+strings.Join(choices, ", ")+")")
		s.problems.Add(given.at("node"), "there is no input node %q%s", given.Node, hint)
	case len(choices) == 1:
		return nodes[0]
	default:
		s.problems.Add(given.pos(), "set node to one of the flow's inputs: %s", strings.Join(choices, ", "))
	}
	return nil
}

// split reads a file as put does.
func (s *suite) split(in input, given *Input) (messages []input) {
	if given.File == "" && given.Records != "" {
		s.problems.Add(given.at("records"), "records has no effect without file")
	}
	if given.File == "" || in.data == nil {
		return []input{in}
	}
	reader, err := records.NewReader(bytes.NewReader(in.data), records.Options{
		Name: given.File, Format: given.Records, Spelling: records.Properties,
	})
	for err == nil {
		if in.data, err = reader.Next(); err == nil {
			in.data = bytes.Clone(in.data)
			messages = append(messages, in)
		}
	}
	if !errors.Is(err, io.EOF) {
		s.problems.Add(given.at("file"), "%v", err)
	} else if len(messages) == 0 {
		s.problems.Add(given.at("file"), "%s holds no messages", given.File)
	}
	return messages
}

func (s *suite) request(in *input, given *Input, route string) {
	method, pattern, example := httpin.Example(route, len(in.data) > 0)
	in.method, in.target, in.secure = cmp.Or(given.Method, method), cmp.Or(given.Path, example), httpin.IsSecure(route)
	if in.target == "" {
		s.problems.Add(in.pos, "set path to one that fits %s", pattern)
		return
	}
	address, err := url.ParseRequestURI(in.target)
	if err != nil || address.Host != "" || !httpin.Fits(route, &http.Request{Method: method, URL: address}) {
		s.problems.Add(given.at("path"), "the path does not fit %s", pattern)
	} else if !httpin.Fits(route, &http.Request{Method: in.method, URL: address}) {
		s.problems.Add(given.at("method"), "the node takes only %s", method)
	}
}
