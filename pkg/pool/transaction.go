package pool

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A transaction is kept at the driver's level. An sql.Tx would end with the context that began it, take none for its
// commit, and prepare each cached statement again.
type transaction struct {
	driver.Tx
	cancel context.CancelFunc
}

func (l *link) begin(ctx context.Context, opts *sql.TxOptions) error {
	var options driver.TxOptions
	if opts != nil {
		options = driver.TxOptions{Isolation: driver.IsolationLevel(opts.Isolation), ReadOnly: opts.ReadOnly}
	}
	return l.call(ctx, func() error {
		if l.tx != nil {
			return errInTransaction
		}
		// Drivers hold on to this context until the transaction ends, so it follows ctx only for now.
		txCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
		unhook := context.AfterFunc(ctx, cancel)
		tx, err := l.raw.BeginTx(txCtx, options)
		cancelled := !unhook()
		if err == nil {
			l.tx = &transaction{Tx: tx, cancel: cancel}
		} else {
			cancel()
		}
		if !cancelled {
			return err
		}
		// Neither we nor, perhaps, the driver can tell whether BEGIN took effect.
		l.spoil(ctx.Err())
		if l.tx != nil {
			_ = l.undo(ctx)
		}
		return ctx.Err()
	})
}

// commit ends the transaction even if it cannot commit it.
func (l *link) commit(ctx context.Context) error {
	return l.finish(ctx, func() error {
		err := ctx.Err()
		if err == nil {
			err = l.fault()
		}
		if err != nil {
			_ = l.undo(ctx)
			return err
		}
		tx := l.tx
		l.tx = nil
		defer tx.cancel()
		return l.run(ctx, tx.Commit)
	})
}

// rollback goes ahead even if ctx has ended, which is often the reason for it. It then has the grace period.
func (l *link) rollback(ctx context.Context) error {
	return l.finish(ctx, func() error { return l.undo(ctx) })
}

func (l *link) finish(ctx context.Context, end func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tx == nil {
		return sql.ErrTxDone
	}
	defer l.watch(ctx).stop()
	l.closeRows(sql.ErrTxDone)
	return end()
}

// undo rolls back. It calls the driver on a broken connection too, so that the driver can free what it holds.
func (l *link) undo(ctx context.Context) error {
	tx := l.tx
	l.tx = nil
	defer tx.cancel()
	err := l.run(ctx, tx.Rollback)
	if err != nil {
		l.spoil(err)
	}
	return err
}

func (l *link) inTransaction() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.tx != nil
}
