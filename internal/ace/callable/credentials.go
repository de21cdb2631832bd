package callable

import (
	"slices"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/secret"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// A parcel can rest on a queue or in the ledger, so the credentials in its trees are sealed.

// packSealed appends a tree with its credentials sealed. The tree itself stays as it is.
func packSealed(dst []byte, e *tree.Element, sealer *secret.Sealer) ([]byte, error) {
	packed, err := e.Pack(dst)
	if err != nil || sealer == nil || len(credentialsIn(e)) == 0 {
		return packed, err
	}
	copied, _, err := tree.Unpack(packed[len(dst):])
	if err != nil {
		return nil, err
	}
	for _, field := range credentialsIn(copied) {
		field.SetValue(value.Text(sealer.Seal(string(field.Value().Pack(nil)))))
	}
	return copied.Pack(slices.Clip(dst))
}

// unseal restores the credentials in a tree that has been unpacked. Those that another server has sealed are removed.
func unseal(c *flow.Context, e *tree.Element) {
	for _, field := range credentialsIn(e) {
		if !secret.IsSealed(field.Value().Raw()) {
			continue
		}
		packed, opened := c.Resources().Sealer.Open(field.Value().Raw())
		plain, _, err := value.Unpack([]byte(packed))
		if opened && err == nil {
			field.SetValue(plain)
			continue
		}
		c.Log().Warn().Str("field", field.Name()).Msg("left out a credential that was sealed with another server's key")
		field.Delete()
	}
}

// credentialsIn lists the fields that hold credentials, outside the body. The tree must have been opened whole.
func credentialsIn(e *tree.Element) (fields []*tree.Element) {
	if message.IsSecret(e.Name()) && e.Value().Raw() != "" {
		fields = append(fields, e)
	}
	for child := e.First(); child != nil; child = child.Next() {
		if !tree.IsBodyDomain(child.Domain()) {
			fields = append(fields, credentialsIn(child)...)
		}
	}
	return fields
}
