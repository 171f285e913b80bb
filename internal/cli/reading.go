package cli

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

// reading tells a person that a long read is going on. It prints whole lines, since one
// that is redrawn would erase a credential plugin's prompt.
type reading struct {
	source  atomic.Pointer[string]
	replies atomic.Int64
	ended   atomic.Bool
}

func (r *reading) from(source string) { r.source.Store(&source) }

func (r *reading) end() { r.ended.Store(true) }

// show reports until the result is printed. Through the context it sees the requests of every client.
func (r *reading) show(ctx context.Context, notef func(string, ...any)) context.Context {
	const interval = 3 * time.Second
	go func(start time.Time) {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			source, replies, elapsed := r.source.Load(), r.replies.Load(), time.Since(start).Round(time.Second)
			switch {
			case r.ended.Load():
				return
			case source == nil:
				notef("connecting: %s so far", elapsed)
			case replies == 0:
				notef("reading %s: %s so far", *source, elapsed)
			default:
				notef("reading %s: %d replies in %s so far", *source, replies, elapsed)
			}
		}
	}(time.Now())
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: r.from, GotFirstResponseByte: func() { r.replies.Add(1) }})
}
