package callable

import (
	"time"

	"github.com/integrationserver/integrationserver/internal/esql/tree"
	"github.com/integrationserver/integrationserver/internal/esql/value"
	"github.com/integrationserver/integrationserver/internal/secret"
)

// ticket stands before the parcel of an asynchronous call, and before that of its outcome. The called flow never sees it.
type ticket struct {
	key, endpoint string
	timeout       time.Duration
	// replyTo and request are the call and the HTTP request that the caller was answering, or NULL. userContext may be nil.
	replyTo, request value.Value
	userContext      *tree.Element
}

func (t *ticket) pack(sealer *secret.Sealer) (data []byte, err error) {
	for _, v := range []value.Value{value.Text(t.key), value.Text(t.endpoint), value.Int(int64(t.timeout)), t.replyTo, t.request, value.Bool(t.userContext != nil)} {
		data = v.Pack(data)
	}
	if t.userContext == nil {
		return data, nil
	}
	return packSealed(data, t.userContext, sealer)
}

func unpackTicket(data []byte) (t ticket, parcel []byte, err error) {
	var fields [6]value.Value
	for i := range fields {
		if fields[i], data, err = value.Unpack(data); err != nil {
			return t, nil, err
		}
	}
	t = ticket{key: fields[0].Raw(), endpoint: fields[1].Raw(), timeout: time.Duration(fields[2].Int()), replyTo: fields[3], request: fields[4]}
	if t.timeout <= 0 {
		return t, nil, value.ErrDamaged
	}
	if fields[5].IsTrue() {
		t.userContext, data, err = tree.Unpack(data)
	}
	return t, data, err
}
