package database

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/integrationserver/integrationserver/pkg/message"
)

// inList describes a parameter that is an item of an IN list. A list that is given for it becomes an item for each value.
type inList struct {
	// alone is set if the parameter is the only item. opening is then the length of its "IN (" or "NOT IN (".
	alone, negated bool
	opening        int
}

// inListOf is nil unless token i, a parameter, is a whole item of an IN list.
func inListOf(ts tokens, i int) *inList {
	if !ts.at(i-1).isAny("(", ",") || !ts.at(i+1).isAny(")", ",") {
		return nil
	}
	open := enclosingParenthesis(ts, i)
	if !ts.at(open-1).is("IN") || ts.at(open+1).isAny("SELECT", "WITH", "VALUES") {
		return nil
	}
	list := &inList{alone: open == i-1 && ts.at(i+1).is(")"), negated: ts.at(open - 2).is("NOT")}
	first := open - 1
	if list.negated {
		first--
	}
	list.opening = ts[i].start - ts[first].start
	return list
}

// enclosingParenthesis finds the one that is open at token i, and is -1 if there is none.
func enclosingParenthesis(ts tokens, i int) int {
	for depth := 0; i >= 0; i-- {
		switch {
		case ts[i].is(")"):
			depth++
		case ts[i].is("(") && depth == 0:
			return i
		case ts[i].is("("):
			depth--
		}
	}
	return -1
}

// spread returns the form that has a placeholder for each item of the lists in IN, with its values and their names.
func (f form) spread(product Product, values []any, names []string) (form, []any, []string, error) {
	if len(f.lists) == 0 {
		return f, values, names, nil
	}
	spread := form{traits: f.traits}
	var spreadValues []any
	var spreadNames []string
	before := "" // the text since the last placeholder
	for i, slot := range f.slots {
		before += f.parts[i]
		items, err := f.lists[i].itemsOf(values[slot])
		if err != nil {
			return f, nil, nil, fmt.Errorf("parameter :%s: %w", names[slot], err)
		}
		if len(items) == 0 {
			before = f.lists[i].emptied(product, before)
		}
		for j, item := range items {
			if j > 0 {
				before = ", "
			}
			spread.parts, before = append(spread.parts, before), ""
			spread.slots = append(spread.slots, len(spreadValues))
			spreadValues, spreadNames = append(spreadValues, item), append(spreadNames, names[slot])
		}
		if len(spreadValues) > maxParams {
			return f, nil, nil, fmt.Errorf("parameter :%s: with its list, the statement has more than %d values", names[slot], maxParams)
		}
	}
	spread.parts = append(spread.parts, before+f.parts[len(f.slots)])
	var text strings.Builder
	for i := range spread.slots {
		text.WriteString(spread.parts[i] + placeholder(product, i+1))
	}
	spread.text = text.String() + spread.parts[len(spread.slots)]
	return spread, spreadValues, spreadNames, nil
}

// itemsOf gives the values that stand in a parameter's place. Outside an IN list, where l is nil, that is the one value.
func (l *inList) itemsOf(value any) ([]any, error) {
	items, isList := value.([]any)
	if l == nil || !isList {
		items = []any{value}
	}
	switch {
	case l == nil:
	case slices.ContainsFunc(items, isNested):
		return nil, errors.New("IN takes plain values, and this has an object, or a list in a list")
	case len(items) == 0 && !l.alone:
		return nil, errors.New("an empty list must be the only item of its IN")
	}
	return items, nil
}

func isNested(value any) bool {
	switch value.(type) {
	case []any, *message.Object:
		return true
	}
	return false
}

// emptied rewrites the text up to the parameter, so that the closing parenthesis ends a list of nothing.
func (l *inList) emptied(product Product, before string) string {
	switch {
	case product == MySQL:
		return before + "SELECT NULL FROM DUAL WHERE FALSE"
	case product == SQLite:
		return before
	case l.negated:
		return before[:len(before)-l.opening] + "<> ALL ('{}'"
	}
	return before[:len(before)-l.opening] + "= ANY ('{}'"
}
