package plan_test

import (
	"slices"
	"strconv"
	"time"

	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

func (w *world) addSecretEvent(t *rapid.T) {
	kinds := []api.SecretEventKind{api.SecretChanged, api.SecretRemove, api.SecretRotate, api.SecretExpired}
	e := api.SecretEvent{Kind: rapid.SampledFrom(kinds).Draw(t, "kind"), ID: strconv.Itoa(w.next())}
	if e.Kind == api.SecretRotate || e.Kind == api.SecretExpired {
		e.Due = w.local.Now.Add(time.Duration(rapid.IntRange(1, 3).Draw(t, "hours")) * time.Hour)
	}
	w.remote.SecretEvents = append(w.remote.SecretEvents, e)
}

// loseSecret stands for its removal, and for a change of leader.
func (w *world) loseSecret(*rapid.T) {
	if len(w.remote.SecretEvents) > 0 {
		w.endSecretEvent(w.remote.SecretEvents[0])
	}
}

func (w *world) endSecretEvent(done api.SecretEvent) {
	w.remote.SecretEvents = slices.DeleteFunc(w.remote.SecretEvents,
		func(e api.SecretEvent) bool { return e.ID == done.ID })
}

// checkSecret holds for a retry too.
func (c *charm) checkSecret(t *rapid.T, h plan.Hook, w *world) {
	if h.Secret.ID == "" {
		return
	}
	require(t, slices.Contains(w.remote.SecretEvents, h.Secret) && h.Name() == string(h.Secret.Kind),
		"a secret hook runs only while it is owed")
	require(t, !h.Secret.Due.After(w.local.Now), "a secret hook does not run early")
	require(t, c.done[plan.Start] && (w.remote.Life == api.Alive || c.failed != nil),
		"secret hooks are for a running unit")
}

func checkSecretsWhenIdle(t *rapid.T, w *world) {
	wake := w.local.SecretsDue(w.remote)
	for _, e := range w.remote.SecretEvents {
		require(t, wake.After(w.local.Now) && !wake.After(e.Due),
			"a unit at rest wakes for its next secret hook, and owes none yet")
	}
}
