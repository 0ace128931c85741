package store

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// longestSilence is how long PostgreSQL may leave a statement unanswered, and longestMigration the same at start.
	longestSilence   = time.Minute
	longestMigration = 10 * time.Minute
)

var errSilent = errors.New("the database did not answer in time")

// impatient gives up on a server that has gone silent. Not every statement has a deadline, River's among them, and
// TCP does not notice a proxy that keeps a dead connection open.
type impatient struct {
	net.Conn
	patience *atomic.Int64
}

func dialImpatiently(dial pgconn.DialFunc, patience *atomic.Int64) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{conn, patience}, nil
	}
}

func (c impatient) Read(data []byte) (int, error)  { return c.within(c.Conn.Read, data) }
func (c impatient) Write(data []byte) (int, error) { return c.within(c.Conn.Write, data) }

// within uses a timer, as the driver cancels statements through the connection's deadline.
func (c impatient) within(transfer func([]byte) (int, error), data []byte) (int, error) {
	timer := time.AfterFunc(time.Duration(c.patience.Load()), func() { _ = c.Close() })
	n, err := transfer(data)
	if !timer.Stop() && err != nil {
		err = errSilent
	}
	return n, err
}
