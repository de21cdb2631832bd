package admin

import (
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/integrationserver/integrationserver/internal/document"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/internal/server"
	"github.com/integrationserver/integrationserver/pkg/failure"
)

func reply(w http.ResponseWriter, status int, answer any) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(answerTime)) // fails only if the client has gone
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // fails only if the client has gone
}

// refusal is an error with a status of its own.
type refusal struct {
	status int
	reason string
}

func (e refusal) Error() string { return e.reason }

// refuse answers a request whose body is not to be read.
func refuse(w http.ResponseWriter, r *http.Request, err error) {
	if r.ContentLength != 0 {
		w.Header().Set("Connection", "close") // or net/http would read the body first, to get to the next request
	}
	reply(w, statusOf(err), errorLog(r, err))
}

func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if refused, ok := errors.AsType[refusal](err); ok {
		return refused.status
	}
	if _, ok := errors.AsType[*server.NotFoundError](err); ok {
		return http.StatusNotFound
	}
	if _, ok := errors.AsType[*server.InUseError](err); ok {
		return http.StatusConflict
	}
	if _, ok := errors.AsType[tooLarge](err); ok {
		return http.StatusRequestEntityTooLarge
	}
	switch failure.KindOf(err) {
	case failure.Own:
		return http.StatusBadRequest
	case failure.Environment:
		return http.StatusFailedDependency
	default:
		return http.StatusServiceUnavailable
	}
}

// ResponseLog is ACE's answer to an action, and to anything that fails.
type ResponseLog struct {
	Type    string     `json:"type"`
	Count   int        `json:"count"`
	URI     string     `json:"uri"`
	Entries []LogEntry `json:"LogEntry"`
}

// LogEntry is a line of a ResponseLog.
type LogEntry struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// DetailedText repeats Text, for the clients that read this one.
	DetailedText string `json:"detailedText"`
	Message      struct {
		// SeverityCode is I, W or E.
		SeverityCode string `json:"severityCode"`
	} `json:"message"`
}

// IsWarning reports whether the entry is a warning beside a result.
func (e LogEntry) IsWarning() bool { return e.Message.SeverityCode == "W" }

func (l *ResponseLog) add(severity, text string) {
	entry := LogEntry{Type: "logEntry", Text: text, DetailedText: text}
	entry.Message.SeverityCode = severity
	l.Entries = append(l.Entries, entry)
	l.Count++
}

func (l *ResponseLog) mask(secrets *secret.Mask) {
	for i := range l.Entries {
		entry := &l.Entries[i]
		entry.Text = secrets.Text(entry.Text)
		entry.DetailedText = entry.Text
	}
}

func reportLog(r *http.Request, report server.Report) ResponseLog {
	log := ResponseLog{Type: "responseLog", URI: r.URL.Path, Entries: []LogEntry{}}
	for _, line := range report {
		if line.Warning {
			log.add("W", line.Text)
		} else {
			log.add("I", line.Text)
		}
	}
	return log
}

func errorLog(r *http.Request, err error) ResponseLog {
	log := reportLog(r, nil)
	if problems, ok := errors.AsType[document.Problems](err); ok {
		for _, problem := range problems {
			log.add("E", problem.String())
		}
	} else {
		log.add("E", err.Error())
	}
	return log
}
