// Package machinelock lets one worker at a time act on a machine, so that two
// hooks never run apt at once.
//
// The lock is a flock(2) on a file, so it works between processes and is released if its holder dies.
// Within a process, callers queue in order of arrival and pass the lock on without delay. A waiting
// process goes ahead of the rest of the holding process's queue.
package machinelock

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
)

// Request says who wants the lock, and for what.
type Request struct {
	Agent   string // such as "unit-db-0"
	Worker  string // such as "uniter"
	Comment string // such as "install hook"
}

// String returns the request as "unit-db-0 uniter (install hook)".
func (r Request) String() string {
	if r.Comment == "" {
		return r.Agent + " " + r.Worker
	}
	return fmt.Sprintf("%s %s (%s)", r.Agent, r.Worker, r.Comment)
}

// Lock is a machine's lock. A process shares one among all of its agents.
type Lock struct {
	dir string

	mu     sync.Mutex
	queue  []*waiter   // the first waiter holds the lock, or is locking the file
	holder *holder     // nil if there is none, or if the holder is unknown
	slow   *time.Timer // fires when holder has had the lock for slowHold
	totals totals
}

// resource names the lock in root causes, which list its waiters under its holder.
const resource = "the machine lock"

// slowHold is how long a holder keeps the lock before every waiter's note names it. Until then only the next waiter's
// does. Otherwise each quick hook would wake the whole queue, and change the state of every engine in it.
const slowHold = time.Second

// waiter is a caller's place in the queue.
type waiter struct {
	Request
	queuedAt time.Time
	held     bool
	ahead    *holder       // the holder that its note should name
	wake     chan struct{} // signalled when it is first in the queue, or when ahead changes
}

// New returns the lock whose files are in dir. The directory is created when it is first needed.
func New(dir string) *Lock { return &Lock{dir: dir} }

// Acquire waits until the caller holds the lock, or returns ctx.Err(). Meanwhile it notes the wait with
// [engine.NoteWait], naming the holder if the caller is next or the holder is slow. Calling release again does nothing.
func (l *Lock) Acquire(ctx context.Context, request Request) (release func(), err error) {
	c := &waiter{Request: request, queuedAt: time.Now(), wake: make(chan struct{}, 1)}
	l.update(func() { l.queue = append(l.queue, c) })
	file, err := l.await(ctx, c)
	if err != nil {
		l.update(func() { l.dequeue(c) })
		return nil, err
	}
	held := newHolder(request)
	file.writeHolder(held)
	l.update(func() {
		c.held = true
		l.setHolder(held)
		l.totals.acquired++
		l.totals.waited += held.Since.Sub(c.queuedAt)
	})
	clearNote := engine.NoteHold(ctx, resource)
	return sync.OnceFunc(func() {
		clearNote()
		duration := time.Since(held.Since)
		l.log(c, held.Since.Sub(c.queuedAt), duration) // under the lock, so that processes do not write at once
		file.close()
		l.update(func() {
			l.totals.held += duration
			l.dequeue(c)
		})
	}), nil
}

// await waits for c's turn in this process, and then for the file.
func (l *Lock) await(ctx context.Context, c *waiter) (*lockFile, error) {
	note := waitNote{ctx: ctx}
	defer note.clear()
	for ctx.Err() == nil {
		l.mu.Lock()
		first, ahead := l.queue[0] == c, c.ahead
		l.mu.Unlock()
		if first {
			return lockDir(ctx, l.dir, func(other *holder) {
				l.update(func() { l.setHolder(other) })
				note.show(other)
			})
		}
		note.show(ahead)
		select {
		case <-c.wake:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (l *Lock) dequeue(c *waiter) {
	if l.queue[0] == c {
		l.setHolder(nil)
	}
	l.queue = slices.DeleteFunc(l.queue, func(other *waiter) bool { return other == c })
}

func (l *Lock) setHolder(h *holder) {
	if l.slow != nil {
		l.slow.Stop()
	}
	l.holder, l.slow = h, nil
	if h != nil {
		l.slow = time.AfterFunc(slowHold-time.Since(h.Since), func() { l.update(func() {}) })
	}
}

// update changes the queue or the holder, and wakes the waiters that this concerns.
func (l *Lock) update(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	isSlow := l.holder != nil && time.Since(l.holder.Since) >= slowHold
	for i, c := range l.queue {
		var ahead *holder
		if i == 1 || isSlow {
			ahead = l.holder
		}
		if i == 0 || ahead != c.ahead {
			c.ahead = ahead
			select {
			case c.wake <- struct{}{}:
			default:
			}
		}
	}
}

// waitNote updates a waiting worker's engine note whenever the lock's holder changes.
type waitNote struct {
	ctx  context.Context
	text string
	done func()
}

func (n *waitNote) show(h *holder) {
	text := "waiting for the machine lock"
	if h != nil {
		text += ", held by " + h.String()
	}
	if text != n.text {
		n.clear()
		n.text, n.done = text, engine.NoteWait(n.ctx, resource, text)
	}
}

func (n *waitNote) clear() {
	if n.done != nil {
		n.done()
	}
}
