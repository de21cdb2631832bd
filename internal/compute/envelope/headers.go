package envelope

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/httpin"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// enginesOwn reports whether a header is one that a broker or the engine adds. ESQL does not see those.
func enginesOwn(name string) bool {
	return strings.HasPrefix(strings.TrimPrefix(name, "Original-"), "Nats-") || name == transport.DeliveryCount ||
		name == "traceparent" || name == "tracestate"
}

// standsForField reports whether a header belongs to Properties, MQMD or the form of MQRFH2.
func standsForField(name string) bool {
	switch name {
	case transport.MessageID, transport.CorrelationID, transport.ReplyTo, transport.ContentType:
		return true
	}
	return strings.HasPrefix(name, propertiesPrefix) || strings.HasPrefix(name, mqmdPrefix) || strings.HasPrefix(name, rfh2Prefix)
}

// makeHeaders sets the output's headers and CCSID. base is the message that came in.
func (o *output) makeHeaders(base *view) error {
	o.headers = base.headers
	if !o.parts.untouched(base) {
		w := &headerWriter{base: base}
		if err := w.write(&o.parts); err != nil {
			return err
		}
		if o.stale = w.stale; !maps.EqualFunc(w.headers, base.headers, slices.Equal) {
			o.headers = w.headers
		}
	}
	ccsid, err := ccsidField.read(&view{headers: o.headers})
	o.ccsid = choose(ccsid.Int() > 0, ccsid.Int(), utf8CCSID) // MQ's constants for "the usual one" are not positive
	return err
}

// untouched reports whether the parts are all those that Root made of base's headers, as it made them.
func (p *parts) untouched(base *view) bool {
	count, made := 0, 0
	for _, e := range p.carriers() {
		if e == nil {
			continue
		}
		if !base.shows(e) {
			return false
		}
		count, made = count+1, pristine(e).count
	}
	if count == 0 || count != made {
		return false
	}
	// A header must not go on naming the charset of a body that has been written anew.
	stated, _ := ccsidField.read(&view{headers: base.headers})
	return !base.recoded || stated.Int() == utf8CCSID
}

// A headerWriter makes headers of the parts of a tree.
type headerWriter struct {
	base    *view
	headers message.Headers
	stale   []place
	// set has the text of each header whose field ESQL has changed.
	set map[string]string
}

func (w *headerWriter) put(name string, values ...string) {
	if w.headers == nil {
		w.headers = message.Headers{}
	}
	w.headers[name] = values
}

// keep passes on the headers of the input that are wanted.
func (w *headerWriter) keep(wanted func(name string) bool) {
	for name, values := range w.base.headers {
		if wanted(name) {
			w.put(name, values...)
		}
	}
}

func (w *headerWriter) write(p *parts) error {
	if err := w.writeHTTP(p); err != nil {
		return err
	}
	if p.mqmd != nil {
		// With an MQMD to say what the ids and the reply queue are, an HTTP client has no say.
		maps.DeleteFunc(w.headers, func(name string, _ []string) bool {
			return name != transport.ContentType && standsForField(strings.TrimPrefix(name, httpin.HeaderPrefix))
		})
		w.keep(enginesOwn)
	}
	if p.rfh2 != nil {
		if err := w.writeFolders(p.rfh2); err != nil {
			return err
		}
	}
	// Of the fields that share a header and have been changed, the first counts.
	groups := [...]struct {
		element *tree.Element
		fields  []field
	}{{p.properties, propertiesFields}, {p.rfh2, rfh2Fields}, {p.mqmd, mqmdFields}}
	for _, group := range groups {
		if err := w.noteChanges(group.element, group.fields); err != nil {
			return err
		}
	}
	for _, group := range groups {
		if err := w.writeFields(group.element, group.fields); err != nil {
			return err
		}
	}
	w.settle(p)
	return nil
}

// fieldText reports whether the field is there and has a value.
func (w *headerWriter) fieldText(e *tree.Element, f *field) (text string, given bool, err error) {
	v, err := valueAt(e, f.name)
	if err != nil || v.IsNull() {
		return "", false, err
	}
	if text, err = f.form.write(v); err != nil {
		return "", false, fmt.Errorf("%s.%s: %w", e.Name(), f.name, err)
	}
	return text, true, nil
}

func (w *headerWriter) noteChanges(e *tree.Element, fields []field) error {
	if e == nil || w.base.shows(e) {
		return nil
	}
	for i := range fields {
		f := &fields[i]
		if _, decided := w.set[f.header]; decided || f.header == "" {
			continue
		}
		text, given, err := w.fieldText(e, f)
		if err != nil {
			return err
		}
		// A field that has been deleted is a change too, but one that was never copied is not.
		if !given {
			if _, copied := e.Origin().(*note); !copied {
				continue
			}
			text = f.standard
		}
		if text != w.baseText(f) {
			if w.set == nil {
				w.set = map[string]string{}
			}
			w.set[f.header] = text
		}
	}
	return nil
}

// baseText is what a field had when the message came in.
func (w *headerWriter) baseText(f *field) string {
	was, err := f.read(w.base)
	if err != nil || was.IsNull() {
		return f.standard
	}
	text, _ := f.form.write(was) // what cannot be written differs from all that can
	return text
}

func (w *headerWriter) writeFields(e *tree.Element, fields []field) error {
	if e == nil {
		return nil
	}
	for i := range fields {
		f := &fields[i]
		if f.header == "" {
			continue
		}
		set, changed := w.set[f.header]
		text, given := "", true
		if changed || !w.base.shows(e) {
			var err error
			if text, given, err = w.fieldText(e, f); err != nil {
				return err
			}
		}
		switch {
		case changed:
			if given && text != set {
				w.stale = append(w.stale, place{e.Name(), f})
			}
			w.putField(f, set)
		case given:
			w.keepField(f)
		}
	}
	return nil
}

func (w *headerWriter) putField(f *field, text string) {
	if delete(w.headers, f.header); text == f.standard {
		return
	}
	if f.form == identifier {
		// Some ids can be spelt two ways, and a requester knows only its own.
		for _, name := range [...]string{transport.MessageID, transport.CorrelationID} {
			if spelt := w.base.headers.Get(name); spelt != "" && idBytes(spelt) == idBytes(text) {
				text = spelt
			}
		}
	}
	if w.put(f.header, text); f.header == msgIDHeader {
		w.put(transport.MessageID, text)
	}
}

// keepField passes on a field that is as it came.
func (w *headerWriter) keepField(f *field) {
	switch f.header {
	case ccsidHeader, msgTypeHeader: // which may have come from another header; settle removes them if they still can
		w.putField(f, w.baseText(f))
		return
	case msgIDHeader:
		if values := w.base.headers[transport.MessageID]; values != nil {
			w.put(transport.MessageID, values...)
		}
	}
	if values := w.base.headers[f.header]; values != nil {
		w.put(f.header, values...)
	}
}

// settle makes the headers that depend on each other agree, and removes those that others imply.
func (w *headerWriter) settle(p *parts) {
	if w.headers.Get(msgTypeHeader) == choose(w.headers.Get(transport.ReplyTo) != "", request, datagram) {
		delete(w.headers, msgTypeHeader)
	}
	contentType := w.headers.Get(transport.ContentType)
	if contentType == "" {
		return
	}
	stated, _ := integer.read(cmp.Or(w.headers.Get(ccsidHeader), ccsidField.standard)) // makeHeaders reports a bad one
	ccsid := choose(stated.Int() > 0, stated.Int(), utf8CCSID)
	// A BLOB is not converted, so only ESQL knows what charset it has.
	if now := labelled(contentType, ccsid); now != contentType && p.format() != message.Blob && charsetOf(contentType) != 0 {
		contentType = now
		w.put(transport.ContentType, now)
	}
	if charsetOf(contentType) == ccsid && w.base.headers[ccsidHeader] == nil {
		delete(w.headers, ccsidHeader)
	}
}
