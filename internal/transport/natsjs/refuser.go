package natsjs

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// refusedPrefix is put before the subject of a request to send it to the refuser.
const refusedPrefix = "$REFUSED."

// refuser answers the embedded broker's clients while JetStream is stopped, so that they get the cause and not silence.
// Their requests are diverted to it, so none is answered by both while JetStream stops or starts.
type refuser struct {
	account  *server.Account
	conn     *nats.Conn
	diverted []string
}

// refuse starts refusing calls of the API, and messages for the streams' subjects that have no wildcard.
func (e *embeddedBroker) refuse(streams []server.StreamDetail, cause error) {
	subjects := []string{apiPrefix + ">"}
	for _, stream := range streams {
		for _, subject := range stream.Config.Subjects {
			if server.IsValidLiteralSubject(subject) {
				subjects = append(subjects, subject)
			}
		}
	}
	e.refuser = &refuser{account: e.server.GlobalAccount()}
	if err := e.refuser.start(e, subjects, cause); err != nil {
		e.cfg.Logger.Debug().Err(err).Msg("cannot tell other clients why the broker has stopped")
	}
}

func (r *refuser) start(e *embeddedBroker, subjects []string, cause error) error {
	answer, err := json.Marshal(server.ApiResponse{Error: &server.ApiError{
		Code: http.StatusServiceUnavailable, ErrCode: uint16(codeClusterUnavailable), Description: cause.Error(),
	}})
	if err != nil {
		return err
	}
	r.conn, err = nats.Connect("", nats.InProcessServer(e.server), nats.NoReconnect(),
		nats.UserInfo(e.cfg.User, e.cfg.Password), nats.Token(e.cfg.Token),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})) // it would print to standard error
	if err != nil {
		return err
	}
	_, err = r.conn.Subscribe(refusedPrefix+">", func(m *nats.Msg) {
		if !asksForMessages(strings.TrimPrefix(m.Subject, refusedPrefix)) {
			_ = m.Respond(answer) // it fails for a client that wants no answer
		}
	})
	if err != nil {
		return err
	}
	if err := r.conn.FlushTimeout(connectTimeout); err != nil {
		return err
	}
	for _, subject := range subjects {
		if err := r.account.AddMapping(subject, refusedPrefix+subject); err != nil {
			return err
		}
		r.diverted = append(r.diverted, subject)
	}
	return nil
}

// asksForMessages reports whether a client would take any answer to the request for a stored message.
func asksForMessages(subject string) bool {
	return strings.HasPrefix(subject, apiPrefix+"CONSUMER.MSG.NEXT.") || strings.HasPrefix(subject, apiPrefix+"DIRECT.")
}

// close lets requests through to JetStream again, and answers those that it has been sent. A nil refuser does nothing.
func (r *refuser) close() {
	if r == nil || r.conn == nil {
		return
	}
	for _, subject := range r.diverted {
		r.account.RemoveMapping(subject)
	}
	if r.conn.Drain() != nil {
		r.conn.Close()
	}
}
