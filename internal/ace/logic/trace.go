package logic

import (
	"errors"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// The most bytes that one message adds to the log, and to a file.
const maxLogged, maxFiled = 64 << 10, 16 << 20

// trace is not Irreversible: a message that is tried again is traced again.
type trace struct {
	Destination string `key:"destination" default:"userTrace" oneOf:"userTrace,localError,file,none" help:"userTrace is the log at level debug, and localError the log at level info"`
	Path        string `key:"filePath" help:"The file to append to. Its folder must exist; a relative path starts at the working folder"`
	Pattern     string `key:"pattern" help:"Text, with ESQL expressions in ${ }"`
	Number      int    `key:"messageNumber" default:"3051" help:"The number in the log's entry"`

	flow   *kit.Flow
	name   string
	pieces []piece
	// level is that of its entries in the log. It is unused if toFile is set.
	level  zerolog.Level
	toFile bool
	// failing is set while the file cannot be written, so that this is logged once.
	failing atomic.Bool
}

// piece is text, or an expression.
type piece struct {
	text string
	code *esql.Code
}

var (
	// placeholder allows for braces in an expression: around a computed name, and in quotes.
	placeholder = regexp.MustCompile(`\$\{((?:'[^']*'|"[^"]*"|\{[^{}]*\}|[^{}])*)\}`)
	windowsPath = regexp.MustCompile(`^([A-Za-z]:|\\)`)
)

func (n *trace) Prepare(s *flow.Setup) {
	s.Supplies()
	n.flow, n.name, n.level = kit.FlowOf(s), s.NodeName(), zerolog.DebugLevel
	switch {
	case n.Destination == "none" || n.flow.Config != nil && !n.flow.Config.TraceNodes:
		n.level = zerolog.Disabled
		return
	case n.Destination == "userTrace":
	// Written straight to the server's own output, a message could forge lines of the log.
	case n.Destination == "localError" || slices.Contains([]string{"/dev/stdout", "/dev/stderr", "/proc/self/fd/1", "/proc/self/fd/2"}, n.Path):
		n.level = zerolog.InfoLevel
	case n.Path == "" || runtime.GOOS != "windows" && windowsPath.MatchString(n.Path):
		n.flow.Note(s, "filePath %q names no file on this system, so the trace goes to the log, at level debug", n.Path)
	default:
		n.toFile = true
	}
	n.readPattern(s)
}

// readPattern leaves as text what cannot be worked out, since a trace changes no result.
func (n *trace) readPattern(s *flow.Setup) {
	done := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(n.Pattern, -1) {
		code, problems := n.flow.TryExpression(s, "pattern", n.Pattern[at[2]:at[3]])
		if len(problems) > 0 {
			n.flow.Note(s, "%.100q is traced as it stands: %s", n.Pattern[at[0]:at[1]], problems[0].Message)
			continue
		}
		n.pieces, done = append(n.pieces, piece{text: n.Pattern[done:at[0]]}, piece{code: code}), at[1]
	}
	n.pieces = append(n.pieces, piece{text: n.Pattern[done:]})
}

func (n *trace) NewNode() flow.Node { return n }

func (n *trace) Process(c *flow.Context, m *message.Message) error {
	if err := n.write(c, m); err != nil {
		return err
	}
	return c.Send(flow.Out, m)
}

// write fails only if the work is cut short.
func (n *trace) write(c *flow.Context, m *message.Message) error {
	if n.toFile {
		text, err := n.render(c, m, maxFiled)
		if err == nil {
			n.file(c, text)
		}
		return err
	}
	entry := c.Log().WithLevel(n.level)
	if !entry.Enabled() {
		return nil
	}
	text, err := n.render(c, m, maxLogged)
	if err == nil {
		entry.Int("number", n.Number).Str("text", text).Msg("trace")
	}
	return err
}

func (n *trace) render(c *flow.Context, m *message.Message, limit int) (string, error) {
	p := &printer{limit: limit}
	for _, piece := range n.pieces {
		if p.write(piece.text); piece.code == nil {
			continue
		}
		switch scalar, element, err := n.flow.Evaluate(c, m, n.name, piece.code); {
		case err != nil && failure.KindOf(err) != failure.Own:
			return "", err
		case err != nil:
			p.fault(err)
		case element != nil:
			p.element(element)
		default:
			p.write(literal(scalar))
		}
	}
	return p.String(), nil
}

func (n *trace) file(c *flow.Context, text string) {
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	err := appendTo(c.Resources().Locate(n.Path), text)
	if wasFailing := n.failing.Swap(err != nil); err != nil && !wasFailing {
		c.Log().Warn().Err(err).Msg("traces are lost until their file can be written")
	}
}

// appendTo opens the file each time, so that it can be rotated. One write keeps the traces of several instances apart.
func appendTo(path, text string) error {
	// Without O_NONBLOCK, a named pipe with no reader would hold up the flow.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
