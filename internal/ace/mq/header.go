package mq

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/integrationserver/integrationserver/internal/ace/kit"
	"github.com/integrationserver/integrationserver/internal/compute/envelope"
	"github.com/integrationserver/integrationserver/internal/esql/builtin"
	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func headerKind() kit.Kind {
	none := []string{"No", "no", "None", "none", "false", "Inherit"} // no broker makes reports
	return kit.Kind{
		Type: flow.Type{
			Name: "MQHeader", Help: "Adds, changes or removes the MQMD. A field is a literal, one of MQ's constants, a location that starts with $, or Inherit.",
			Terminals: []string{flow.Out}, Properties: func() flow.Properties { return &header{} },
		},
		Stored: []string{"ComIbmMQHeader"},
		Inert:  []string{"mqdlhCodedCharSetId", "mqdlhFormat", "mqdlhReason", "mqdlhDestQMgrName", "mqdlhDestQName", "mqdlhSaveDLQueue", "mqdlhSaveSrcQueue"},
		Only:   map[string][]string{"mqmdException": none, "mqmdExpiration": none, "mqmdCOA": none, "mqmdCOD": none, "mqmdNotification": none},
	}
}

type header struct {
	Action         string         `key:"mqmdAAAOptions" default:"Carry forward header" help:"Or Add header, Modify header or Delete header"`
	CCSID          string         `key:"mqmdCodedCharSetId" help:"CodedCharSetId"`
	Format         string         `key:"mqmdFormat" help:"Format"`
	Version        string         `key:"mqmdVersion" help:"Version"`
	Type           string         `key:"mqmdMsgType" help:"MsgType"`
	Expiry         string         `key:"mqmdExpiry" help:"Expiry, which no broker acts on"`
	Feedback       string         `key:"mqmdFeedback" help:"Feedback"`
	Priority       string         `key:"mqmdPriority" help:"Priority, which no broker acts on"`
	Persistence    string         `key:"mqmdPersistence" help:"Persistence"`
	MsgID          string         `key:"mqmdMsgId" help:"MsgId"`
	CorrelID       string         `key:"mqmdCorrelId" help:"CorrelId"`
	ReplyToQueue   string         `key:"mqmdReplyToQ" help:"ReplyToQ"`
	ReplyToManager string         `key:"mqmdReplyToQMgr" help:"ReplyToQMgr"`
	KeepsReport    bool           `key:"mqmdReport" default:"true" help:"false clears Report"`
	DeadLetter     string         `key:"mqdlhAAAOptions" default:"Carry forward header" help:"Or Modify header or Delete header, which do nothing: no message has an MQDLH"`
	Namespaces     kit.Namespaces `key:"nsMappingTable" help:"The prefixes in locations"`

	settings []setting
}

// setting is a field's new value, or where that is.
type setting struct {
	field    string
	value    value.Value
	location kit.Location
}

// The first words of the actions.
const carry, add, modify, remove = "Carry", "Add", "Modify", "Delete"

func (n *header) Prepare(s *flow.Setup) {
	if strings.HasPrefix(n.DeadLetter, add) {
		s.Problem("mqdlhAAAOptions", "an MQDLH header is not supported")
	}
	switch action, _, _ := strings.Cut(n.Action, " "); action {
	case carry, add, modify, remove:
		n.Action = action
	default:
		s.Problem("mqmdAAAOptions", "mqmdAAAOptions=%.60q is not supported", n.Action)
	}
	for _, f := range []struct {
		name, text string
		numeric    bool
	}{
		{"CodedCharSetId", n.CCSID, true}, {"Format", n.Format, false}, {"Version", n.Version, true}, {"MsgType", n.Type, true},
		{"Expiry", n.Expiry, true}, {"Feedback", n.Feedback, true}, {"Priority", n.Priority, true}, {"Persistence", n.Persistence, true},
		{"MsgId", n.MsgID, false}, {"CorrelId", n.CorrelID, false}, {"ReplyToQ", n.ReplyToQueue, false}, {"ReplyToQMgr", n.ReplyToManager, false},
	} {
		if f.text == "" || f.text == "Inherit" {
			continue
		}
		set, err := settingOf(f.name, f.text, f.numeric)
		if err != nil {
			s.Problem("mqmd"+f.name, "mqmd%s: %v", f.name, err)
		}
		n.Namespaces.Resolve(s, &set.location)
		n.settings = append(n.settings, set)
	}
	if !n.KeepsReport {
		n.settings = append(n.settings, setting{field: "Report", value: value.Int(0)})
	}
	if n.ReplyToQueue != "" && (n.Action == add || n.Action == modify) {
		s.AsksForReplies(mqName(n.ReplyToQueue))
	}
}

// numberedCCSID matches the Toolkit's own names, such as MQCCSI_UNICODE_1208.
var numberedCCSID = regexp.MustCompile(`^MQCCSI_\w+_(\d+)$`)

func settingOf(field, text string, numeric bool) (s setting, err error) {
	s = setting{field: field, value: value.Text(text)}
	constant, named := builtin.Constant(text)
	switch {
	case strings.HasPrefix(text, "$"):
		s.location, err = kit.ParseLocation(text)
	case named && strings.HasPrefix(text, "MQ"):
		s.value = constant
	case numeric:
		number, err := strconv.ParseInt(numberedCCSID.ReplaceAllString(text, "$1"), 10, 32)
		if s.value = value.Int(number); err != nil {
			return s, fmt.Errorf("%.60q is neither a number nor one of MQ's constants", text)
		}
	case strings.HasSuffix(field, "Id"):
		s.value = value.Bytes(envelope.IDOf(s.value))
	}
	return s, err
}

func (n *header) NewNode() flow.Node { return n }

func (n *header) Process(c *flow.Context, m *message.Message) error {
	trees := kit.TreesOf(c, m)
	if n.Action != carry {
		if err := n.change(trees); err != nil {
			return err
		}
	}
	return sendOn(c, flow.Out, trees)
}

func (n *header) change(trees *kit.Trees) error {
	// All are read before any is set, so that two fields can change places.
	values := make([]value.Value, len(n.settings))
	for i, s := range n.settings {
		found, err := s.location.Value(trees)
		if err != nil {
			return err
		}
		if values[i] = s.value; s.location.Tree != "" {
			values[i] = found
		}
	}
	md, err := n.descriptor(trees)
	if md == nil {
		return err
	}
	for i, s := range n.settings {
		if !values[i].IsNull() {
			setField(md, s.field, values[i])
		}
	}
	return nil
}

// descriptor returns the MQMD to change, opened; nil if there is to be none.
func (n *header) descriptor(trees *kit.Trees) (*tree.Element, error) {
	root, err := trees.Output(kit.Root)
	if err != nil {
		return nil, err
	}
	md := child(root, "MQMD")
	switch {
	case md != nil && n.Action == remove:
		md.Delete()
		return nil, nil
	case md != nil:
		return md, md.Open()
	case n.Action != add:
		return nil, nil
	}
	if md, err = tree.NewDomain("MQMD"); err != nil {
		return nil, err
	}
	if properties := child(root, "Properties"); properties != nil {
		properties.InsertAfter(md)
	} else {
		root.Prepend(md)
	}
	return md, nil
}
