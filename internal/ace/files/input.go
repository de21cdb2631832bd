package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/folder"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// quietFor is how long a file must be unchanged to count as finished. Few writers lock theirs, which is what ACE goes by.
const quietFor = time.Second

type fileInput struct {
	Directory    string        `key:"inputDirectory" required:"true" help:"The directory, which is created if need be"`
	Recursive    bool          `key:"recursiveDirectories" default:"false" help:"Read its subdirectories too"`
	Pattern      pattern       `key:"filenamePattern" default:"*" help:"The names to read, with * and ? as wildcards"`
	Exclude      pattern       `key:"excludePattern" help:"The names to leave alone"`
	WaitInterval time.Duration `key:"waitInterval" default:"5" min:"1ms" help:"Seconds between looks for new files"`
	Processed    disposal      `key:"processedFileAction" default:"delete" oneOf:"delete,moveToArchive,moveToArchiveWithTimestamp" help:"What becomes of a file after its last record"`
	Failed       disposal      `key:"failedFileAction" default:"moveToBackout" oneOf:"moveToBackout,moveToBackoutWithTimestamp,delete" help:"What becomes of a file at a failure that the flow does not handle"`
	Replace      bool          `key:"replaceDuplicateArchives" default:"false" help:"Replace an archived file of the same name. Otherwise the flow pauses until that has gone"`
	SkipFirst    bool          `key:"skipFirstRecord" default:"false" help:"Leave out each file's first record, unless that is the whole file"`
	Transaction  string        `key:"transactionMode" default:"no" oneOf:"yes,no,true,false" help:"Whether queue outputs that are left on automatic wait for the commit"`
	parsing
	retry
	kit.Instances

	name        string
	reportsEnds bool
}

func (n *fileInput) Prepare(s *flow.Setup) {
	n.name, n.reportsEnds = s.NodeName(), s.Wired(endOfData)
	n.check(s)
	noteDirectory(s, "inputDirectory", n.Directory)
	reader := sha256.Sum256([]byte(s.FlowName() + "#" + n.name))
	s.Input(flow.Input{Kind: flow.FolderInput, Format: n.Domain.Format(), Transactional: n.isTransactional, Open: func(_ context.Context, f flow.Running) (transport.Receiver, error) {
		dir, err := locate(f.Resources, n.Directory)
		if err != nil {
			return nil, err
		}
		return folder.Open(folder.Config{
			Rules: &inputRules{n, dir, f.Resources}, Flow: f, Node: n.name, Dir: dir, Reader: "reader-" + hex.EncodeToString(reader[:6]),
			Stepwise: true, QuietFor: quietFor, PollInterval: n.WaitInterval,
		})
	}})
	n.Declare(s)
	s.Supplies()
}

func (n *fileInput) NewNode() flow.Node { return n }

func (n *fileInput) Process(c *flow.Context, delivered *message.Message) error {
	d, err := deliveryOf(delivered)
	if err != nil {
		return err
	}
	terminal, format := flow.Out, n.Domain.Format()
	if d.isEnd {
		terminal, format = endOfData, message.Blob
	}
	root, err := n.root(c, d.data, format)
	if err != nil {
		return err
	}
	m, err := envelope.Message(root, n.localEnvironment(d), message.New(nil, nil, format))
	if err != nil {
		return err
	}
	if err := n.parseNow(c, root); err != nil {
		return giveUp(c, m, &flow.Error{Node: n.name, Err: err})
	}
	return n.attempt(c, m, func() error { return c.Rescue(terminal, m) })
}

func (n *fileInput) isTransactional(message.Headers) bool {
	return n.Transaction == "yes" || n.Transaction == "true"
}

func (n *fileInput) localEnvironment(d delivery) *tree.Element {
	return tree.Lazy("LocalEnvironment", func(local *tree.Element) error {
		file := local.AddField("File", value.Value{})
		d.describe(file)
		file.AddField("Offset", value.Int(d.offset))
		file.AddField("Record", value.Int(d.number))
		d.describeContent(file)
		wild, _ := n.Pattern.match(d.name)
		local.AddField("Wildcard", value.Value{}).AddField("WildcardMatch", value.Text(wild))
		return nil
	})
}
