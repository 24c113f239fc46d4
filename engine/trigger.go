package engine

import "time"

// restartGap is the quiet time after which a manifold's recent restarts are counted afresh.
const restartGap = 10 * time.Minute

// Trigger says what set off a restart.
type Trigger struct {
	// Input is the input that changed. It is empty if the restart began with the manifold itself.
	Input string `json:"input,omitempty"`

	// The first cause: the manifold where the restarts began, how its worker ended, with
	// which error, and when. Cause is empty if the worker started for the first time.
	Manifold string    `json:"manifold"`
	Cause    Cause     `json:"cause,omitempty"`
	Detail   string    `json:"detail,omitempty"`
	Time     time.Time `json:"time"`
}

// String returns the input, and the first cause behind it.
func (t *Trigger) String() string {
	if t.Input == "" || t.Input == t.Manifold {
		return t.firstCause()
	}
	return t.Input + ", because " + t.firstCause()
}

var triggerVerbs = map[Cause]string{
	"":             "started",
	CauseFinished:  "finished",
	CauseError:     "failed",
	CauseFatal:     "failed",
	CauseMissing:   "lacked an input",
	CauseBounce:    "bounced",
	CauseReplace:   "was replaced",
	CauseUninstall: "was uninstalled",
}

func (t *Trigger) firstCause() string {
	text := t.Manifold + " " + triggerVerbs[t.Cause]
	if t.Detail != "" {
		text += ": " + firstLine(t.Detail)
	}
	return text
}

// restarts is a node's record of its recent restarts.
type restarts struct {
	count       int
	since, last time.Time
	trigger     *Trigger // of the last
}

// noteTrigger records that an input is restarting n, unless something else already is.
func (e *Engine) noteTrigger(n, input *node, origin *Trigger) {
	if n.trigger != nil && (n.offer == nil || n.run == nil) {
		return
	}
	trigger := Trigger{Manifold: input.name, Time: e.now}
	if origin != nil {
		trigger = *origin
	}
	trigger.Input = input.name
	n.trigger = &trigger
}

// noteEnd records a run's end as the trigger of the next, if the run ended by itself or failed its policy.
func (e *Engine) noteEnd(r *run, out *outcome) {
	n := r.node
	switch {
	case r.stop != nil && r.stop.cause != CauseError:
	case r.spec.once && out.cause == CauseFinished:
	case r.worker == nil && n.trigger != nil: // a start that fails is part of the restart in progress
	case out.cause == CauseError || out.cause == CauseFatal:
		n.trigger = &Trigger{Manifold: n.name, Cause: out.cause, Detail: out.text, Time: e.now}
	case r.worker != nil:
		n.trigger = &Trigger{Manifold: n.name, Cause: out.cause, Time: e.now}
	}
}

// countRestart ends the restart in progress, now that n has started.
func (e *Engine) countRestart(n *node) {
	trigger, h := n.trigger, &n.restarts
	n.trigger = nil
	if n.starts == 1 {
		return
	}
	if e.now.Sub(h.last) > restartGap {
		h.count, h.since = 0, e.now
	}
	h.count, h.last, h.trigger = h.count+1, e.now, trigger
}
