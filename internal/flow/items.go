package flow

import (
	"crypto/sha256"
	"fmt"

	"github.com/integrationserver/integrationserver/internal/memory"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// listItem is the item of a list that a message stands for, inside those of any enclosing lists.
type listItem struct {
	outer *listItem
	value any
	// digest is empty until it is needed. Only irreversible nodes need it, and those share one thread.
	digest string
}

// SendItem is Send for a message that stands for one item of a list.
func (c *Context) SendItem(terminal string, m *message.Message, item any) error {
	w := c.walker
	if len(w.graph.Irreversible) == 0 {
		return c.Send(terminal, m)
	}
	defer func(outer *listItem) { w.item = outer }(w.item)
	w.item = &listItem{outer: w.item, value: item}
	return c.Send(terminal, m)
}

// itemName tells the present item from others. For an irreversible node that goes by content: a list that is read
// from a database can differ on the next attempt, and an item must not pass for the one that had its place before.
func (c *Context) itemName() (string, error) {
	if !c.step.irreversible || c.walker.item == nil {
		return fmt.Sprint(c.Var("index")), nil
	}
	return c.walker.item.name(c.Memory())
}

func (i *listItem) name(account *memory.Account) (string, error) {
	if i == nil {
		return "", nil
	}
	if i.digest != "" {
		return i.digest, nil
	}
	outer, err := i.outer.name(account)
	if err != nil {
		return "", err
	}
	defer account.Rewind(account.Mark())
	if err := account.Charge(memory.OfText(i.value, account.Limit())); err != nil {
		return "", err
	}
	text, err := message.AppendExact([]byte(outer), i.value)
	if err != nil {
		return "", err
	}
	i.digest = fmt.Sprintf("%x", sha256.Sum256(text))
	return i.digest, nil
}
