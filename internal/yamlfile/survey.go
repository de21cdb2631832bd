package yamlfile

import (
	"cmp"
	"strings"

	"github.com/goccy/go-yaml/token"
)

// level is a map or a list that is open at the current token.
type level struct {
	opener       token.Type // ":" or "-" in block style, "{" or "[" in flow style
	line, column int
	keys         int
	path         int // length of the parser's path to the current entry
}

func (l level) flow() bool {
	return l.opener == token.MappingStartType || l.opener == token.SequenceStartType
}

// surveyor follows the structure of the tokens just far enough to enforce the
// limits, and to find the common slips, of which the parser would report only
// the first, obscurely, or none.
type surveyor struct {
	*file
	open     []level
	kept     token.Tokens
	paths    int
	lineHead *token.Token // where the current line's key would begin
	keyLine  int          // the last line that had a key in block style
	ended    bool         // a document marker has followed the content
	stopped  bool
	faulty   int // the last line reported: one problem a line is enough
}

// survey returns the tokens for the parser: those of the one document, with
// empty values spelt out, because the parser takes linear time to insert each.
// The tokens are complete unless the scanner gave up part of the way.
func (f *file) survey(tokens token.Tokens, complete bool) token.Tokens {
	s := &surveyor{file: f}
	for i := 0; i < len(tokens) && !s.stopped; i++ {
		switch tk := tokens[i]; {
		case tk.Type == token.DocumentHeaderType, tk.Type == token.DocumentEndType:
			s.ended = len(s.kept) > 0
		case s.ended:
			s.stop(tk, `a second document begins here, and a file holds only one: remove the "---" or split the file`)
		case tk.Type == token.DirectiveType && len(s.kept) == 0 && strings.HasPrefix(f.line(tk.Position.Line), "%YAML"):
			for i+1 < len(tokens) && tokens[i+1].Position.Line == tk.Position.Line {
				i++
			}
		default:
			s.visit(tk)
		}
	}
	if top := s.top(); top.flow() && complete && !s.stopped {
		f.problems.Add(f.at(top.line, top.column), "the bracket that opens here is never closed")
	}
	return s.kept
}

func (s *surveyor) report(tk *token.Token, format string, args ...any) {
	if tk.Position.Line != s.faulty {
		s.faulty = tk.Position.Line
		s.problems.Add(s.position(tk), format, args...)
	}
}

func (s *surveyor) stop(tk *token.Token, format string, args ...any) {
	s.report(tk, format, args...)
	s.stopped = true
}

func (s *surveyor) top() level {
	if len(s.open) == 0 {
		return level{}
	}
	return s.open[len(s.open)-1]
}

// last returns the nth token before the current one.
func (s *surveyor) last(n int) *token.Token {
	if n > len(s.kept) {
		return &token.Token{Position: &token.Position{}}
	}
	return s.kept[len(s.kept)-n]
}

func (s *surveyor) visit(tk *token.Token) {
	previous := s.last(1)
	if previous.Type == token.LiteralType || previous.Type == token.FoldedType {
		// The text of a block scalar, whose position is not reliable.
		tk.Position = previous.Position
		s.kept.Add(tk)
		return
	}
	if s.runsOn(tk) {
		s.stopped = true
		return
	}
	if tk.Position.Line != previous.Position.Line {
		s.beginLine(tk)
	} else if previous.Type == token.SequenceEntryType {
		s.lineHead = tk
	}
	if s.top().flow() {
		s.visitFlow(tk)
	} else {
		s.visitBlock(tk)
	}
	switch tk.Type {
	case token.MappingStartType, token.SequenceStartType:
		s.push(tk, tk.Position.Column)
	case token.TagType:
		if tk.Value != "!!str" {
			s.report(tk, bangValue)
		}
	case token.MappingKeyType:
		s.stop(tk, `a value that starts with "? " must be put in quotes`)
	case token.DirectiveType:
		s.stop(tk, `a value that starts with "%%" must be put in quotes`)
	case token.AnchorType:
		if previous.Type == token.AnchorType || s.last(2).Type == token.AnchorType && previous.Position.Line == tk.Position.Line {
			s.stop(tk, `a value that starts with "&" must be put in quotes`)
		}
	default:
	}
	s.kept.Add(tk)
	if s.paths += s.top().path; s.paths > maxPaths {
		s.stop(tk, "too many values lie under long or deeply nested keys: their paths pass the limit of %d MiB", maxPaths>>20)
	}
}

// runsOn reports unquoted text that has taken in the line below by mistake.
func (s *surveyor) runsOn(tk *token.Token) bool {
	previous := s.last(1)
	number, cause := previous.Position.Line, ""
	switch {
	case s.top().flow():
		return false
	case tk.Type == token.StringType && dashContinuation.MatchString(tk.Origin):
		// The scanner misplaces such text, and takes comments into it.
		for number++; number < len(s.lines) && !strings.HasPrefix(strings.TrimSpace(s.line(number)), "-"); {
			number++
		}
		cause = `this "-" continues the value above: indent a list item like its neighbours, or start a long value with ">"`
	case tk.Type != token.MappingValueType || tk.Position.Line == number:
		return false
	case previous == s.lineHead && !strings.HasPrefix(strings.TrimSpace(s.line(number)), "- "):
		cause = `expected "key: value", with a colon and a space after the key`
	default:
		cause = `this key continues the value above: indent it like its neighbours, or add the ": " that is missing above`
		if lineCause(s.line(number)) == "" {
			number = tk.Position.Line
		}
	}
	s.problems.Add(s.at(number, 0), "%s", cmp.Or(lineCause(s.line(number)), cause))
	return true
}

func (s *surveyor) beginLine(tk *token.Token) {
	s.lineHead = tk
	if cause := badIndentation(s.line(tk.Position.Line), s.top().flow()); cause != "" {
		s.report(tk, "%s", cause)
	}
	if s.top().flow() {
		return
	}
	column, isItem := tk.Position.Column, tk.Type == token.SequenceEntryType
	// A list may stand in the same column as the key it belongs to.
	continues := column > s.top().column || (column == s.top().column && isItem && s.top().opener == token.MappingValueType)
	if previous := s.last(1).Type; !continues && (previous == token.MappingValueType || previous == token.SequenceEntryType) {
		s.addNull()
	}
	for top := s.top(); top.column > column || (top.column == column && top.opener == token.SequenceEntryType && !isItem); top = s.top() {
		s.open = s.open[:len(s.open)-1]
	}
}

func (s *surveyor) visitBlock(tk *token.Token) {
	switch tk.Type {
	case token.SequenceEntryType:
		s.enter(tk, tk.Position.Column)
	case token.MappingValueType:
		if s.keyLine == tk.Position.Line {
			s.report(tk, "%s", colonCause(s.line(tk.Position.Line)))
			return
		}
		s.keyLine = tk.Position.Line
		s.enter(tk, s.lineHead.Position.Column)
		s.countKey(tk)
	default:
	}
}

func (s *surveyor) visitFlow(tk *token.Token) {
	switch tk.Type {
	case token.MappingValueType:
		s.countKey(tk)
	case token.CollectEntryType, token.MappingEndType, token.SequenceEndType:
		before := s.last(2).Type
		switch previous := s.last(1); {
		case previous.Type == token.MappingValueType:
			s.addNull()
		case s.top().opener == token.MappingStartType && previous.Indicator != token.FlowCollectionIndicator &&
			(before == token.CollectEntryType || before == token.MappingStartType):
			s.report(previous, `expected "key: value" inside { }: put a space after the colon, and quotes round a value that contains a comma`)
		}
		if tk.Type != token.CollectEntryType {
			s.open = s.open[:len(s.open)-1]
		}
	case token.StringType:
		if strings.Contains(tk.Value, ": ") {
			s.report(tk, colonInValue+", unless a comma is missing")
		}
	case token.SequenceEntryType:
		s.stop(tk, `a list item ("- ") cannot stand inside { } or [ ]: is a closing bracket missing above?`)
	default:
	}
}

// enter opens a map or a list in block style, unless it is open already.
func (s *surveyor) enter(tk *token.Token, column int) {
	if top := s.top(); top.opener != tk.Type || top.column != column {
		s.push(tk, column)
	}
}

func (s *surveyor) push(tk *token.Token, column int) {
	s.open = append(s.open, level{opener: tk.Type, line: tk.Position.Line, column: column, path: s.top().path + len("[0]")})
	if len(s.open) > maxDepth {
		s.stop(tk, tooDeep, maxDepth)
	}
}

func (s *surveyor) countKey(colon *token.Token) {
	top := &s.open[len(s.open)-1]
	top.path = len(s.last(1).Value) + 1
	if len(s.open) > 1 {
		top.path += s.open[len(s.open)-2].path
	}
	if top.keys++; top.keys > maxKeys {
		s.stop(colon, "a map has more keys than the limit of %d", maxKeys)
	}
}

func (s *surveyor) addNull() {
	at := *s.last(1).Position
	at.Column++
	s.kept.Add(token.New("null", " null", &at))
}
