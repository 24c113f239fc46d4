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

// minPasswordLength makes agents' passwords long enough that a fast hash is safe.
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

func passwordMatches(hash, password string) bool {
	return subtle.ConstantTimeCompare([]byte(hash), []byte(HashAgentPassword(password))) == 1
}

// adminCache holds, in memory only, a fast hash of the last password that bcrypt accepted. Clients log in for
// nearly every operation, and bcrypt is slow.
type adminCache struct{ atomic.Pointer[string] }

// Authenticate checks the login of an agent or a consumer. m is nil for a login to the controller and not to a model.
func (c *Controller) Authenticate(ctx context.Context, m *Model, tag names.Tag, password, lease string) error {
	doc, err := c.doc()
	if err != nil {
		return err
	}
	switch tag.(type) {
	case names.ControllerAgentTag:
		if m != nil && lease != "" && passwordMatches(doc.AgentHash, password) {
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
	if cached := c.admin.Load(); cached != nil && passwordMatches(*cached, hash+password) {
		return true
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	c.admin.Store(new(HashAgentPassword(hash + password)))
	return true
}

// authenticate checks an agent's password. A machine's agent can start before the provisioner has recorded its
// instance, so the check waits briefly for that record and saves the agent a retry.
func (m *Model) authenticate(ctx context.Context, self, password string) (loginErr error) {
	ctx, cancel := context.WithTimeout(ctx, provisionGrace)
	defer cancel()
	err := m.Await(ctx, func(v View) (bool, error) {
		loginErr = v.authenticate(self, password)
		return !errors.Is(loginErr, rpc.NotProvisioned), nil
	})
	if err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return loginErr
}

func (v View) authenticate(self, password string) error {
	if !passwordMatches(agents.Value(v, self).PasswordHash, password) {
		return errBadLogin
	}
	return v.checkCanLogIn(self)
}

// checkCanLogIn refuses a machine that has no instance yet, and a machine or unit that is dead.
func (v View) checkCanLogIn(self string) error {
	life := units.Value(v, self).Life
	if !isUnit(self) {
		m := machines.Value(v, self)
		life = m.Life
		if life != api.Dead && m.Instance.ID == "" {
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
