package httpcall

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/integrationserver/integrationserver/internal/flow"
)

const idempotencyKey = "Idempotency-Key"

// Do makes a call, and fails only if no whole response comes. One that may change something, and that has succeeded
// in an earlier attempt at the message, is answered from then. A crash loses that answer, so every call also
// carries a key by which the service can tell a repeat, unless the flow has given it one.
func (cl *Client) Do(c *flow.Context, request *http.Request, timeout time.Duration) (*Answer, error) {
	effect, err := c.NextEffect()
	if err != nil {
		return nil, err
	}
	if outcome, succeeded := effect.Outcome(); succeeded {
		c.Inconclusive()
		if err := c.Memory().Hold(len(outcome)); err != nil {
			return nil, err
		}
		return decodeAnswer(outcome)
	}
	if request.Header.Get(idempotencyKey) == "" {
		request.Header.Set(idempotencyKey, effect.Key)
	}
	// With a key, Go would send a request again by itself if its connection broke. That is for the engine to decide.
	changes := request.Method != http.MethodGet && request.Method != http.MethodHead
	if changes && cl.Redirects == 0 {
		request.GetBody = nil
	}
	answer, err := cl.send(c, request, timeout)
	if err != nil || !answer.showsServiceWorks() {
		c.Inconclusive()
	}
	if err == nil && changes && answer.Status/100 == 2 && !answer.grantsToken() {
		outcome := answer.encode()
		effect.Succeeded(outcome) // first, since the call has been made whether or not there is room
		err = c.Memory().Hold(len(outcome))
	}
	return answer, err
}

// grantsToken reports whether the answer is an OAuth access token, as in RFC 6749, section 5.1. That is not kept
// for a retry, since it expires, and must not come to lie on a queue.
func (a *Answer) grantsToken() bool {
	var grant struct {
		Token string `json:"access_token"`
		Type  string `json:"token_type"`
	}
	mayBeOne := bytes.Contains(a.Body, []byte(`"access_token"`))
	return mayBeOne && json.Unmarshal(a.Body, &grant) == nil && grant.Token != "" && grant.Type != ""
}

// answerHead is the first line of an encoded Answer, in JSON. The body follows.
type answerHead struct {
	Status int         `json:"status"`
	Header http.Header `json:"header"`
	Host   string      `json:"host"`
	Line   string      `json:"line"`
}

// encode leaves out cookies and the like, since the result can come to lie on a queue.
func (a *Answer) encode() []byte {
	head, _ := json.Marshal(answerHead{a.Status, http.Header(a.Head().Headers), a.host, a.line}) // it has only text and a number
	return append(append(head, '\n'), a.Body...)
}

func decodeAnswer(encoded []byte) (*Answer, error) {
	line, body, _ := bytes.Cut(encoded, []byte{'\n'})
	var head answerHead
	if err := json.Unmarshal(line, &head); err != nil {
		return nil, fmt.Errorf("the stored answer to an earlier attempt is damaged: %w", err)
	}
	return &Answer{head.Status, head.Header, body, head.Host, head.Line}, nil
}
