package files

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/nodes"
	"github.com/integrationserver/integrationserver/pkg/message"
)

var (
	writtenDestination = kit.MustLocation("$LocalEnvironment/WrittenDestination/File")
	ccsidLocation      = kit.MustLocation("$Properties/CodedCharSetId")
)

const utf8CCSID = 1208

type fileOutput struct {
	Directory string `key:"outputDirectory" help:"The directory, which is created if need be"`
	Name      string `key:"outputFilename" help:"The file's name. LocalEnvironment.Wildcard.WildcardMatch takes the place of a *"`
	request
	DataAt    kit.Location `key:"dataLocation" default:"$Body" help:"What is written"`
	WriteMode string       `key:"writeMode" default:"writeInTransit" oneOf:"writeInTransit,writeInPlace" help:"Whether a file stays in mqsitransit until it is finished"`
	Mode      disposal     `key:"outputMode" default:"createOrReplace" oneOf:"createOrReplace,append,create,archiveAndReplace,archiveAndReplaceWithTimestamp" help:"What is done about a file that exists; with create, that is a failure"`
	Replace   bool         `key:"replaceDuplicateArchives" default:"false" help:"Replace an archived file of the same name, and do not fail"`
	Records   string       `key:"recordDefinition" default:"wholeFile" oneOf:"wholeFile,asIs,fixedLength,delimited" help:"What a message becomes"`
	Padding   hexBytes     `key:"recordPadding" default:"20" help:"The byte that fills a record of fixed length, in hexadecimal"`
	framing
	InTerminal string `key:"inTerminal" oneOf:"EOD" help:"Set by the wiring, and not an attribute"`
}

func (n *fileOutput) Prepare(s *flow.Setup) {
	s.Irreversible()
	n.Namespaces.Resolve(s, &n.DirectoryAt, &n.NameAt, &n.DataAt)
	n.check(s, n.Records)
	if n.InTerminal == "" {
		noteDirectory(s, "outputDirectory", n.Directory)
	}
	if len(n.Padding) != 1 {
		s.Problem("recordPadding", "recordPadding must be one byte")
	}
	if err := checkName(n.Name); err != nil && n.Name != "" {
		s.Problem("outputFilename", "%v", err)
	}
}

func (n *fileOutput) NewNode() flow.Node { return n }

func (n *fileOutput) Process(c *flow.Context, m *message.Message) error {
	trees, begun := kit.TreesOf(c, m), time.Now()
	to, err := n.destination(c, trees)
	if err != nil {
		return err
	}
	terminal, work := endOfData, writing.finish
	if n.InTerminal == "" {
		data, err := n.record(trees, m)
		if err != nil {
			return err
		}
		terminal, work = flow.Out, func(w writing) (action, error) { return w.add(data) }
	}
	done, err := n.write(c, to, begun, work)
	if err != nil {
		return to.blame(c, err)
	}
	if terminal == flow.Out {
		c.CountRecords(1)
	}
	if !c.Wired(terminal) {
		return nil
	}
	written, err := writtenDestination.Make(trees)
	if err != nil {
		return err
	}
	written.Clear()
	written.AddField("Directory", value.Text(to.directory))
	written.AddField("Name", value.Text(to.name))
	written.AddField("Action", value.Text(string(done)))
	written.AddField("Timestamp", value.Text(timestamp(begun)))
	return trees.Send(terminal)
}

func (n *fileOutput) destination(c *flow.Context, trees *kit.Trees) (target, error) {
	to, err := n.target(c, trees, n.Directory, n.Name)
	if err != nil {
		return to, err
	}
	if e, _ := permissions.Find(trees); e != nil { // an error comes again below
		return to, fmt.Errorf("%s is not supported", permissions)
	}
	if strings.Count(to.name, "*") > 1 {
		return to, fmt.Errorf("the file name %.100q has more than one *", to.name)
	}
	wild, err := textAt(trees, wildcardMatch)
	if to.name = filled(to.name, wild); err != nil {
		return to, err
	}
	return to, checkName(to.name)
}

func (n *fileOutput) write(c *flow.Context, to target, begun time.Time, work func(writing) (action, error)) (action, error) {
	unlock, err := lockDirectory(c.Context(), to.directory)
	if err != nil {
		return "", err
	}
	defer unlock()
	root, err := os.OpenRoot(to.directory)
	if err != nil {
		return "", err
	}
	defer root.Close()
	origin := nodes.NextFileOrigin(c).Name
	return work(writing{node: n, directory: directory{root}, name: to.name, begun: begun, origin: origin})
}

// record is a message's data, with its padding or the delimiter that ends it.
func (n *fileOutput) record(trees *kit.Trees, m *message.Message) ([]byte, error) {
	data, err := n.data(trees, m)
	switch {
	case err != nil:
		return nil, err
	case n.Records == fixedLength && len(data) > n.Length:
		return nil, fmt.Errorf("the record has %d bytes, which is more than the recordLength of %d", len(data), n.Length)
	case n.Records == fixedLength:
		return slices.Concat(data, bytes.Repeat([]byte(n.Padding), n.Length-len(data))), nil
	case n.Records == delimited && !n.isInfix():
		return slices.Concat(data, n.delimiter()), nil
	}
	return data, nil
}

func (n *fileOutput) delimiter() []byte {
	switch {
	case n.isCustom():
		return []byte(n.Custom)
	case runtime.GOOS == "windows":
		return []byte("\r\n")
	}
	return []byte("\n")
}

func (n *fileOutput) data(trees *kit.Trees, m *message.Message) ([]byte, error) {
	if n.DataAt.Tree == kit.Root && n.DataAt.IsWhole() || slices.Contains([]string{"$Body", "$InputBody", "Body", "InputBody"}, n.DataAt.String()) {
		return m.Bytes()
	}
	e, err := n.DataAt.Find(trees)
	if err != nil {
		return nil, err
	}
	ccsid, err := countAt(trees, ccsidLocation)
	switch {
	case err != nil:
		return nil, err
	case e == nil:
		return nil, fmt.Errorf("the message has nothing at the dataLocation %s", n.DataAt)
	case e.Value().Kind() == value.Blob:
		return []byte(e.Value().Raw()), nil
	case e.First() == nil && !e.Value().IsNull():
		text, err := value.Encode(string(e.Value().AppendPlain(nil)), cmp.Or(ccsid, utf8CCSID))
		return []byte(text), err
	}
	isBody := e.Parent() == nil || e.Parent().Domain() != e.Domain()
	return tree.Write(e, tree.Options{CCSID: ccsid, Folder: !isBody})
}
