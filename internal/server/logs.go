package server

import (
	"context"
	"sync"

	"github.com/integrationserver/integrationserver/internal/config"
	"github.com/integrationserver/integrationserver/internal/transport"
	"github.com/integrationserver/integrationserver/internal/transport/natsjs"
)

// ownLogs keeps the state of nodes in the working folder, for a server whose default broker has no logs.
// It is an embedded broker with no port, which starts when a flow first needs it.
type ownLogs struct {
	// Broker is set by DeclareLogs, which comes before any other use.
	*natsjs.Broker
	config natsjs.Config
	mu     sync.Mutex
}

func (s *Server) openLogs() transport.Logs {
	if logs, keeps := s.resources.Brokers[config.DefaultBroker].(transport.Logs); keeps {
		return logs
	}
	s.ownLogs = &ownLogs{config: natsjs.Config{
		Name: "state", StoreDir: s.folder.NodeStateDir(), SyncAlways: true, CreateQueues: true,
		MaxMessageSize: 1 << 20, Logger: s.log,
	}}
	return s.ownLogs
}

func (l *ownLogs) DeclareLogs(ctx context.Context) (maxSize int, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Broker == nil {
		l.Broker, err = natsjs.Open(l.config)
	}
	if err != nil {
		return 0, err
	}
	return l.Broker.DeclareLogs(ctx)
}

// close may be called on nil.
func (l *ownLogs) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.Broker == nil {
		return nil
	}
	return l.Close()
}
