package client

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ReadLog calls show with each message of the model's log that matches the query, until the stream ends.
func (s *Session) ReadLog(ctx context.Context, query url.Values, show func(params.LogMessage) error) error {
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	// Only the RPC connection has pings, which notice a controller that has frozen.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !query.Has("noTail") {
		go func() {
			select {
			case <-conn.Broken():
				cancel()
			case <-ctx.Done():
			}
		}()
	}
	lost := func(err error) error { return fmt.Errorf("cannot read the log: %w: %w", rpc.ErrConnectionLost, err) }

	socket, err := conn.Stream(ctx, "/log?"+query.Encode())
	if _, refused := errors.AsType[*rpc.Error](err); refused {
		return fmt.Errorf("cannot read the log: %w", err)
	} else if err != nil {
		return lost(err)
	}
	defer socket.CloseNow() //nolint:errcheck // nothing was written
	socket.SetReadLimit(rpc.MaxMessageSize)
	for {
		var message params.LogMessage
		switch err := wsjson.Read(ctx, socket, &message); {
		case websocket.CloseStatus(err) == websocket.StatusNormalClosure:
			return nil
		case err != nil:
			return lost(err)
		case message.Time.IsZero(): // the stream opens with an empty message
		default:
			if err := show(message); err != nil {
				return err
			}
		}
	}
}

// ReadLogThroughOutages is ReadLog that connects again after each outage, with a pause between attempts. It shows the
// messages that it has missed, and none twice.
func (s *Session) ReadLogThroughOutages(
	ctx context.Context, query url.Values, pause time.Duration, show func(params.LogMessage) error,
) error {
	place := logPlace{seed: maphash.MakeSeed()}
	started, warned := false, false
	read := func() error {
		if started {
			return s.resumeLog(ctx, query, &place, show)
		}
		if query.Get("backlog") == "0" { // the place is after a message that is not to be shown
			last := maps.Clone(query)
			last.Set("backlog", "1")
			last.Set("noTail", "true")
			if err := s.ReadLog(ctx, last, place.recording(func(params.LogMessage) error { return nil })); err != nil {
				return err
			}
		}
		if _, err := s.Connect(ctx); err != nil {
			return err
		}
		started = true
		return s.ReadLog(ctx, query, place.recording(show))
	}
	for {
		err := read()
		if !IsOutage(err) || ctx.Err() != nil {
			return err
		}
		// One warning is enough for the attempts that fail to connect.
		if errors.Is(err, rpc.ErrConnectionLost) || !warned {
			s.Report.Warnf("%v; trying again every %v", err, pause)
			warned = true
		}
		s.Disconnect()
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}

// resumeLog reads the log from its start, and shows only what comes after a place.
func (s *Session) resumeLog(
	ctx context.Context, query url.Values, place *logPlace, show func(params.LogMessage) error,
) error {
	query = maps.Clone(query)
	query.Del("backlog")
	query.Set("replay", "true")
	shown := map[uint64]int{}
	for _, digest := range place.digests {
		shown[digest]++
	}
	reached, newest, show := len(shown) == 0, place.newest, place.recording(show)
	return s.ReadLog(ctx, query, func(m params.LogMessage) error {
		if digest := place.digest(m); shown[digest] > 0 {
			shown[digest]--
			reached = true
			return nil
		}
		// The messages that were shown may all have been rotated away.
		if reached = reached || m.Time.After(newest); !reached {
			return nil
		}
		return show(m)
	})
}

// logPlace is how far a log has been read. Neither a time nor a count would do: a message may arrive long after it
// was written, and each node of a controller has the messages in its own order. So it holds the latest messages'
// digests.
type logPlace struct {
	seed    maphash.Seed
	digests []uint64 // oldest first
	newest  time.Time
}

const maxLogDigests = 100_000

func (p *logPlace) digest(m params.LogMessage) uint64 {
	m.Time = m.Time.UTC()
	return maphash.Comparable(p.seed, m)
}

// recording returns a function that calls show, and moves the place past the message.
func (p *logPlace) recording(show func(params.LogMessage) error) func(params.LogMessage) error {
	return func(m params.LogMessage) error {
		p.digests = append(p.digests[max(0, len(p.digests)-maxLogDigests):], p.digest(m))
		if m.Time.After(p.newest) {
			p.newest = m.Time
		}
		return show(m)
	}
}
