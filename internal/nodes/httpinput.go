package nodes

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/message"
)

func httpInputType() flow.Type {
	return flow.Type{
		Name:       "httpInput",
		Help:       "Takes HTTP requests. Each is answered after its unit has committed: by httpReply, or with 204, or with 422 if it failed.",
		Terminals:  inputTerminals(),
		Properties: func() flow.Properties { return &httpInput{} },
	}
}

type httpInput struct {
	inputNode
	Path       string         `key:"path" required:"true" help:"The path, such as /orders/{id}"`
	Method     string         `key:"method" default:"POST" oneOf:"GET,POST,PUT,PATCH,DELETE" help:"The method"`
	Format     message.Format `key:"format" default:"json" oneOf:"json,xml,blob" help:"How the body is parsed"`
	MaxSize    document.Size  `key:"maxSize" max:"64MiB" help:"The largest body; maxMessageSize if not set"`
	MaxWaiting int            `key:"maxWaiting" default:"1000" min:"1" max:"1000000" help:"The most requests that may be unanswered. Further ones get 503"`
	Timeout    time.Duration  `key:"timeout" default:"30s" min:"1ms" help:"How long a request has to arrive and be answered"`
	textEncoding
}

func (n *httpInput) Prepare(s *flow.Setup) {
	pattern := n.Method + " " + n.Path
	if strings.HasSuffix(pattern, "/") {
		pattern += "{$}" // or it would match all paths below
	}
	if !strings.HasPrefix(n.Path, "/") || strings.ContainsAny(n.Path, " ?#") || httpin.CheckPatterns(pattern) != nil {
		s.Problem("path", "the path must look like /orders or /orders/{id}, with no query")
	}
	s.Relays(flow.Traits{Stateless: true})
	s.Supplies(httpCaller)
	decode := n.decoder(s, n.Format, true)
	s.Input(flow.Input{Format: n.Format, Decode: decode, Route: pattern, Open: func(_ context.Context, f flow.Running) (transport.Receiver, error) {
		return f.HTTP.Open(httpin.Route{
			Pattern: pattern, MaxSize: cmp.Or(int(n.MaxSize), f.MaxMessageSize), MaxWaiting: n.MaxWaiting, Timeout: n.Timeout, Paused: f.Paused,
			Gunzip: true,
		})
	}})
}
