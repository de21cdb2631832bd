//go:build linux

package bench

import (
	"fmt"
	"strings"
)

// load describes the messages of a run. Their ids count from 1.
type load struct {
	count int
	// scale multiplies the size of 245 bytes; zero means 1.
	scale int
	// One message in so many is malformed, or refused by a constraint.
	malformedEvery, refusedEvery int
}

// row is what an order must become.
type row struct {
	ID            int
	Customer, SKU string
	Qty           int
	Price, Total  float64
	Note          string
}

const messageSize = 245

func (l load) row(id int) row {
	cents, qty := 100+id%9900, 1+id%9
	r := row{ID: id, Customer: fmt.Sprintf("C%05d", id%50_000), SKU: fmt.Sprintf("SKU-%04d", id%5000), Qty: qty}
	r.Price, r.Total = float64(cents)/100, float64(cents*qty)/100
	r.Note = strings.Repeat("leave at the back door ", 11*max(1, l.scale))[:messageSize*max(1, l.scale)-205]
	return r
}

// picks spreads one in every n over the ids, unevenly, as real faults are.
func picks(id, n int) bool { return n > 0 && (uint32(id)*2654435761>>7)%uint32(n) == 0 }

func (l load) bad(id int) bool { return picks(id, l.malformedEvery) || picks(id, l.refusedEvery) }

func (l load) message(id int) []byte {
	r := l.row(id)
	if picks(id, l.refusedEvery) {
		r.Qty = 0
	}
	data := fmt.Appendf(nil, `{"id":%d,"customer":%q,"sku":%q,"qty":%d,"price":%.2f,"note":%q,`+
		`"currency":"EUR","channel":"web","placedAt":"2026-03-02T08:26:00Z","shipTo":{"city":"Rotterdam","country":"NL"},"gift":false}`,
		r.ID, r.Customer, r.SKU, r.Qty, r.Price, r.Note)
	if picks(id, l.malformedEvery) {
		return data[:len(data)/2]
	}
	return data
}
