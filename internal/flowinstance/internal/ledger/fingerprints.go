package ledger

import (
	"bytes"
	"context"
	"encoding/binary"

	"github.com/integrationserver/integrationserver/internal/database"
	"github.com/integrationserver/integrationserver/internal/flow"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/pkg/message"
)

// fingerprintOf is the content of an identity's claim: eight bytes, or NULL.
func fingerprintOf(id transport.Identity) any {
	if id.Fingerprint == 0 {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, id.Fingerprint)
}

// storedFingerprint is empty if a claim has none.
func storedFingerprint(row any) []byte {
	object, _ := row.(*message.Object)
	value, _ := object.Get("content")
	content, _ := value.([]byte)
	return content
}

// isOtherMessage reports whether the claim on an identity's key was made for another body.
func isOtherMessage(claim any, id transport.Identity) bool {
	stored := storedFingerprint(claim)
	own, _ := fingerprintOf(id).([]byte)
	return len(stored) > 0 && !bytes.Equal(stored, own)
}

// keyReused is the answer to a message whose key another has. It gets none of the other's outputs.
func keyReused() flow.Output {
	return flow.Output{Outgoing: transport.Outgoing{Notes: message.Headers{transport.KeyReused: {"true"}}}}
}

func former(id transport.Identity) transport.Identity {
	return transport.Identity{Source: id.Source, Key: id.FormerKey}
}

// checkFormerKeys fails with ErrClaimed if a message was claimed before the ledger held fingerprints.
func (l *Ledger) checkFormerKeys(ctx context.Context, s *database.Session, ids []transport.Identity) error {
	possible := map[string]bool{} // by source
	for _, id := range ids {
		if id.FormerKey == "" {
			continue
		}
		if _, asked := possible[id.Source]; !asked {
			may, err := l.mayHaveFormerKeys(ctx, s, id.Source)
			if err != nil {
				return l.fault(err)
			}
			possible[id.Source] = may
		}
		if !possible[id.Source] {
			continue
		}
		rows, err := l.partsOf(ctx, s, former(id))
		if err != nil {
			return l.fault(err)
		}
		if len(rows) > 0 {
			return ErrClaimed
		}
	}
	return nil
}

// mayHaveFormerKeys saves a query for each message once those keys are pruned. They are older than any
// claim with a fingerprint, so none is left when the oldest claim has one.
func (l *Ledger) mayHaveFormerKeys(ctx context.Context, s *database.Session, source string) (bool, error) {
	if _, without := l.withoutFormerKeys.Load(source); without {
		return false, nil
	}
	oldest, err := s.Query(ctx, l.keys.selectOldest, []any{sourceID(source)}, 1)
	if err != nil || len(oldest) > 0 && len(storedFingerprint(oldest[0])) == 0 {
		return true, err
	}
	l.withoutFormerKeys.Store(source, true)
	return false, nil
}
