package files

import (
	"strconv"
	"time"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// parsing is the attributes of a node that makes messages of records.
type parsing struct {
	detection
	Domain   kit.Domain `key:"messageDomainProperty" help:"How a record is parsed; BLOB if not set"`
	CCSID    code       `key:"messageCodedCharSetIdProperty" default:"brokerCCSID" help:"The character set. By default it is the document's own, or UTF-8"`
	Encoding code       `key:"messageEncodingProperty" default:"brokerEncoding" help:"What Properties.Encoding says; 546 by default"`
	Timing   string     `key:"validateTiming" default:"deferred" oneOf:"deferred,immediate,complete" help:"Unless deferred, a record that cannot be parsed is a failure of this node"`
}

// code is the number of a character set or an encoding, or zero for the server's own.
type code int64

// UnmarshalDocument also takes ACE's words for the server's own.
func (c *code) UnmarshalDocument(n *document.Node) (problems document.Problems) {
	number, err := strconv.ParseUint(n.Text, 10, 31)
	if *c = code(number); err != nil && n.Text != "brokerCCSID" && n.Text != "brokerEncoding" {
		problems.Add(n.Pos, "messageCodedCharSetIdProperty and messageEncodingProperty take a number, brokerCCSID or brokerEncoding, not %.60q", n.Text)
	}
	return problems
}

// DocumentType names it in the manual.
func (code) DocumentType() string { return "integer" }

func (p parsing) check(s *flow.Setup) {
	p.framing.check(s, p.Records)
	if p.Records == parsed && p.Domain.Format() != message.XML {
		s.Problem("recordDetection", "a parsed record sequence is supported in the XMLNSC domain alone")
	}
	if _, err := value.Encode("a", int64(p.CCSID)); p.CCSID != 0 && err != nil {
		s.Problem("messageCodedCharSetIdProperty", "%v", err)
	}
}

// root returns Properties and the body. A file has no headers.
func (p parsing) root(c *flow.Context, data []byte, format message.Format) (*tree.Element, error) {
	headers := message.Headers{}
	for header, n := range map[string]code{"MQMD-CodedCharSetId": p.CCSID, "MQMD-Encoding": p.Encoding} {
		if n != 0 {
			headers[header] = []string{strconv.FormatInt(int64(n), 10)}
		}
	}
	root, err := envelope.Root(message.New(data, headers, format), compute.OriginOf(c))
	if err != nil {
		return nil, err
	}
	for root.First().Next() != root.Last() {
		root.First().Next().Delete()
	}
	return root, nil
}

// parseNow does so if the node is not to leave that to the first that reads the body.
func (p parsing) parseNow(c *flow.Context, root *tree.Element) error {
	if p.Timing == "deferred" {
		return nil
	}
	// One visit can read many records, of which each is garbage when the next is read.
	defer c.Memory().Rewind(c.Memory().Mark())
	if err := c.Memory().Charge(root.Last().OpenCost()); err != nil {
		return err
	}
	return root.Last().Open()
}

// found is a file as the LocalEnvironment describes it.
type found struct {
	directory, name string
	modified, begun time.Time
}

func (f found) describe(e *tree.Element) {
	e.AddField("Directory", value.Text(f.directory))
	e.AddField("Name", value.Text(f.name))
	if !f.modified.IsZero() {
		e.AddField("LastModified", value.Moment(value.Timestamp, f.modified))
	}
	e.AddField("TimeStamp", value.Text(timestamp(f.begun)))
}

// describeContent adds what FileInput and FileRead both say of a record.
func (r record) describeContent(e *tree.Element) {
	var delimiter value.Value
	if r.before != "" {
		delimiter = value.Text(r.before)
	}
	e.AddField("Delimiter", delimiter)
	e.AddField("IsEmpty", value.Bool(len(r.data) == 0))
}
