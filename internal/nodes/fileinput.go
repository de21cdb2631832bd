package nodes

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/charset"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/folder"
	"github.com/integrationserver/integrationserver/internal/records"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func fileInputType() flow.Type {
	return flow.Type{
		Name:       "fileInput",
		Help:       "Reads the finished files of a folder, oldest first, and then archives them. One that cannot be read to its end is quarantined.",
		Terminals:  inputTerminals(),
		Properties: func() flow.Properties { return &fileInput{} },
	}
}

type fileInput struct {
	inputNode
	Directory    string         `key:"directory" required:"true" help:"The folder, which is created if need be"`
	Pattern      string         `key:"pattern" default:"*" help:"The names to read, such as *.csv"`
	Records      string         `key:"records" default:"auto" oneOf:"auto,whole,lines,jsonl,json,csv" help:"What a message is, as for put --format; with format xml, auto is the whole file"`
	Delimiter    string         `key:"delimiter" help:"The character between CSV cells, or tab; detected if not set"`
	Header       []string       `key:"header" help:"The names of the columns, for CSV that has no row of names"`
	Format       message.Format `key:"format" oneOf:"json,xml,blob" help:"How a message is parsed; if not set, blob for lines, and otherwise json"`
	QuietFor     time.Duration  `key:"quietFor" default:"2s" help:"How long a file must be unchanged to count as finished"`
	PollInterval time.Duration  `key:"pollInterval" default:"1s" min:"1ms" help:"How often to look for new files"`
	FilesAtOnce  int            `key:"filesAtOnce" default:"4" min:"1" max:"256" help:"How many files to read side by side. An ordered flow reads one"`
	Archive      string         `key:"archive" help:"Where finished files go, on the same file system; DIRECTORY/archive if not set"`
	Quarantine   string         `key:"quarantine" help:"Where faulty files go, each with NAME.error beside it; DIRECTORY/quarantine if not set"`
	StopWhenDone bool           `key:"stopWhenDone" default:"false" help:"Stop the flow once no file is left"`
	textEncoding
	backout
}

// options says how files are split.
func (n *fileInput) options(s *flow.Setup) records.Options {
	delimiter, ok := records.ParseDelimiter(n.Delimiter)
	if !ok {
		s.Problem("delimiter", "the delimiter must be one character, or tab")
	}
	options := records.Options{Format: n.Records, Delimiter: delimiter, Header: n.Header, Spelling: records.Properties}
	if err := options.Check(); err != nil {
		s.Problem("records", "%v", err)
	}
	options.XML = n.Format == message.XML
	options.Encoding, _ = charset.Named(n.Encoding) // decoder reports one that is unknown
	return options
}

func (n *fileInput) Prepare(s *flow.Setup) {
	if _, err := filepath.Match(n.Pattern, ""); err != nil || n.Pattern != filepath.Base(n.Pattern) {
		s.Problem("pattern", "the pattern must be for names in the folder itself, such as *.csv")
	}
	archive, quarantine := cmp.Or(n.Archive, filepath.Join(n.Directory, "archive")), cmp.Or(n.Quarantine, filepath.Join(n.Directory, "quarantine"))
	if dir := filepath.Clean(n.Directory); dir == filepath.Clean(archive) || dir == filepath.Clean(quarantine) {
		s.Problem("directory", "archive and quarantine must be other folders, or their files would be read again")
	}
	format := message.JSON
	if n.Records == "lines" {
		format = message.Blob
	}
	options := n.options(s)
	decode := n.decoder(s, cmp.Or(n.Format, format), false)
	name := s.NodeName()
	s.Claims("directory", "the folder "+filepath.Clean(n.Directory))
	if n.Pattern == "*" { // another may leave out what the flow writes
		s.Reads(flow.FolderPlace(n.Directory))
	}
	n.declare(s, flow.Input{Kind: flow.FolderInput, Format: cmp.Or(n.Format, format), Ends: n.StopWhenDone, Open: func(_ context.Context, f flow.Running) (transport.Receiver, error) {
		return folder.Open(folder.Config{
			Flow: f, Node: name, Dir: f.Locate(n.Directory), Rules: &fileRules{
				dir: f.Locate(n.Directory), archive: f.Locate(archive), quarantine: f.Locate(quarantine), pattern: n.Pattern,
				options: options, decode: decode, maxSize: f.MaxMessageSize,
			},
			Splitting: n.splitting(),
			QuietFor:  n.QuietFor, PollInterval: n.PollInterval, AtOnce: n.FilesAtOnce, StopWhenDone: n.StopWhenDone,
		})
	}})
}

// splitting names the properties that decide where records begin.
func (n *fileInput) splitting() string {
	text := "records: " + n.Records
	if n.Records == "auto" && n.Format == message.XML {
		text += ", format: xml"
	}
	if n.Delimiter != "" {
		text += fmt.Sprintf(", delimiter: %q", n.Delimiter)
	}
	if len(n.Header) > 0 {
		text += fmt.Sprintf(", header: [%s]", strings.Join(n.Header, ", "))
	}
	return text
}
