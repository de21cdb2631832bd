package database

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/integrationserver/integrationserver/pkg/failure"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A Journal has what one message's statements returned in one data source. When that data source has committed and
// another has not, the message is run again with the journal in place of the database. It then gets the keys and
// rows that it got the first time, and writes nothing twice.
type Journal struct {
	// entries has the outcomes of each statement, oldest first.
	entries map[string][]journalEntry
	// statement names the one that is being run.
	statement string
	replays   bool
}

type journalEntry struct {
	writes bool
	// result is a message value. refusal is set in its place for an error that the flow could handle.
	result  any
	refusal *refusal
}

var errDiverged = errors.New("it takes another way through the flow than it did then")

// NewJournal returns an empty journal that records.
func NewJournal() *Journal { return &Journal{entries: map[string][]journalEntry{}} }

// At names the statement that comes next, and returns the journal. A nil journal stays nil.
func (j *Journal) At(statement string) *Journal {
	if j != nil {
		j.statement = statement
	}
	return j
}

// Replays reports whether the journal stands in for the database.
func (j *Journal) Replays() bool { return j != nil && j.replays }

// NoteWrite records or replays a write that has no result, and that is made later.
func (j *Journal) NoteWrite() error {
	if !j.replays {
		j.add(journalEntry{writes: true})
	} else if _, found := j.take(); !found {
		return errDiverged
	}
	return nil
}

// Finish fails if the first run made a write that the second has not come to.
func (j *Journal) Finish() error {
	if !j.Replays() {
		return nil
	}
	for _, entries := range j.entries {
		if slices.ContainsFunc(entries, func(e journalEntry) bool { return e.writes }) {
			return errDiverged
		}
	}
	return nil
}

func (j *Journal) add(e journalEntry) { j.entries[j.statement] = append(j.entries[j.statement], e) }

func (j *Journal) take() (e journalEntry, found bool) {
	entries := j.entries[j.statement]
	if len(entries) == 0 {
		return e, false
	}
	j.entries[j.statement] = entries[1:]
	return entries[0], true
}

// journaled runs a call of a session that has a journal, or answers it from there. A read that the journal
// lacks is made afresh, since a cache may have spared it the first time.
func journaled[T any](s *Session, writes bool, form resultForm[T], call func() (T, error)) (result T, err error) {
	j := s.Journal
	s.Journal = nil
	defer func() { s.Journal = j }()
	if !j.replays {
		result, err = call()
		if err == nil {
			j.add(journalEntry{writes: writes, result: form.toValue(result)})
		} else {
			state, _ := s.ErrorCode(err)
			j.add(journalEntry{refusal: &refusal{err, state}})
		}
		return result, err
	}
	switch e, found := j.take(); {
	case !found && writes:
		return result, errDiverged
	case !found:
		return call()
	case e.refusal != nil:
		return result, failure.Mark(failure.Own, *e.refusal)
	default:
		return form.fromValue(e.result), nil
	}
}

// Encode gives exact JSON, which the ledger stores. It is an object with a list for each statement. An item
// is [writes, result], or [writes, null, error, SQLSTATE].
func (j *Journal) Encode() ([]byte, error) {
	var fields []message.Field
	for _, statement := range slices.Sorted(maps.Keys(j.entries)) {
		items := make([]any, len(j.entries[statement]))
		for i, e := range j.entries[statement] {
			item := []any{e.writes, e.result}
			if e.refusal != nil {
				item = append(item, e.refusal.Error(), e.refusal.state)
			}
			items[i] = item
		}
		fields = append(fields, message.Field{Name: statement, Value: items})
	}
	return message.AppendExact(nil, message.NewObject(fields...))
}

// ReplayJournal reads what Encode wrote. No bytes are a journal with no entry.
func ReplayJournal(encoded []byte) (*Journal, error) {
	j := NewJournal()
	j.replays = true
	if len(encoded) == 0 {
		return j, nil
	}
	value, err := message.ParseExact(encoded)
	if err != nil {
		return nil, fmt.Errorf("the stored results of its statements are damaged: %w", err)
	}
	for _, field := range as[*message.Object](value).Fields() {
		j.statement = field.Name
		for _, item := range as[[]any](field.Value) {
			e := journalEntry{writes: as[bool](nth(item, 0)), result: nth(item, 1)}
			if text, refused := nth(item, 2).(string); refused {
				e.refusal = &refusal{errors.New(text), as[string](nth(item, 3))}
			}
			j.add(e)
		}
	}
	return j, nil
}
