package state

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/juju/names/v4"
	"golang.org/x/crypto/bcrypt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// minPasswordLength keeps agents' passwords long enough for a fast hash.
const minPasswordLength = 20

const provisionGrace = 5 * time.Second

// errBadLogin does not say whether the entity exists.
var errBadLogin = &rpc.Error{Code: rpc.Unauthorized, Message: "invalid entity name or password"}

// hashUserPassword returns the stored form of a password that a person may have chosen.
func hashUserPassword(password string) (string, error) {
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.DefaultCost)
	return string(hash), err
}

// HashAgentPassword returns the stored form of a long, random password.
func HashAgentPassword(password string) string {
	sum := sha256.Sum256([]byte(password))
	return hex.EncodeToString(sum[:])
}

func matches(hash, password string) bool {
	return subtle.ConstantTimeCompare([]byte(hash), []byte(HashAgentPassword(password))) == 1
}

// adminCache remembers, in memory only, a fast hash of the last login that passed
// the slow one. Clients log in for nearly every operation.
type adminCache struct{ atomic.Pointer[string] }

// Authenticate checks a login. The model is nil on the controller's own socket.
func (c *Controller) Authenticate(ctx context.Context, m *Model, tag names.Tag, password, lease string) error {
	doc, err := c.doc()
	if err != nil {
		return err
	}
	switch tag.(type) {
	case names.UserTag:
		if tag.Id() == "admin" && c.isAdmin(doc.AdminHash, password) {
			return nil
		}
	case names.ControllerAgentTag:
		if m != nil && lease != "" && matches(doc.AgentHash, password) {
			return nil
		}
	case names.ApplicationTag:
		if m != nil {
			return m.authenticateConsumer(tag.Id(), password)
		}
	case names.MachineTag, names.UnitTag:
		if m != nil {
			return m.authenticate(ctx, tag.Id(), password)
		}
	}
	return errBadLogin
}

func (c *Controller) isAdmin(hash, password string) bool {
	if cached := c.admin.Load(); cached != nil && matches(*cached, hash+password) {
		return true
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	c.admin.Store(new(HashAgentPassword(hash + password)))
	return true
}

// authenticate gives a machine that is quicker than its provisioner a moment for
// its instance to be recorded, which saves it a retry.
func (m *Model) authenticate(ctx context.Context, self, password string) (refusal error) {
	ctx, cancel := context.WithTimeout(ctx, provisionGrace)
	defer cancel()
	err := m.Await(ctx, func(v View) (bool, error) {
		refusal = v.authenticate(self, password)
		return !errors.Is(refusal, rpc.NotProvisioned), nil
	})
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return refusal
}

func (v View) authenticate(self, password string) error {
	if !matches(agents.Value(v, self).PasswordHash, password) {
		return errBadLogin
	}
	return v.admit(self)
}

// admit refuses an agent that is too early or too late.
func (v View) admit(self string) error {
	life := units.Value(v, self).Life
	if !isUnit(self) {
		m := machines.Value(v, self)
		if life = m.Life; life != api.Dead && m.Instance.ID == "" {
			return fmt.Errorf("machine %s is %w", self, rpc.NotProvisioned)
		}
	}
	if life == api.Dead {
		return fmt.Errorf("%s is %w", describe(self), rpc.Dead)
	}
	return nil
}

// SetPassword replaces an agent's password.
func (t *Txn) SetPassword(self, password string) error {
	if len(password) < minPasswordLength {
		return invalid("an agent's password needs at least %d characters", minPasswordLength)
	}
	return t.editAgent(self, func(a *agentDoc) { a.PasswordHash = HashAgentPassword(password) })
}
