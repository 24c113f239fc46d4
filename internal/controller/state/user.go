package state

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	adminName = "admin"

	// maxUserPasswordLength is as many bytes as bcrypt reads.
	maxUserPasswordLength = 72
)

var errPasswordChanged = &rpc.Error{
	Code: rpc.Unauthorized, Message: "the user's password has changed: log in again with the new password",
}

// UserLogin is one session of the user. It is valid until another session changes the password.
type UserLogin struct {
	controller *Controller

	// hashes has the hash that the login was checked against, and each hash that the session has set since. Every
	// hash has a random salt, so a login does not become valid again if the user returns to an earlier password.
	mu     sync.Mutex
	hashes []string
}

// LogInUser checks the user's password.
func (c *Controller) LogInUser(name, password string) (*UserLogin, error) {
	doc, err := c.doc()
	if err != nil {
		return nil, err
	}
	if name != adminName || !c.isAdmin(doc.AdminHash, password) {
		return nil, errBadLogin
	}
	return &UserLogin{controller: c, hashes: []string{doc.AdminHash}}, nil
}

// Check returns an error if the login is no longer valid.
func (l *UserLogin) Check() error { return l.controller.records.View(l.check) }

// AwaitEnd returns once the login is no longer valid, or ctx or the store has ended. It returns the reason.
func (l *UserLogin) AwaitEnd(ctx context.Context) error {
	return l.controller.records.Await(ctx, func(r *store.Reader) (bool, error) { return false, l.check(r) })
}

func (l *UserLogin) check(r *store.Reader) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Contains(l.hashes, controllers.Value(r, singleton).AdminHash) {
		return errPasswordChanged
	}
	return nil
}

// SetPassword replaces the user's password, and so ends every other login.
//
// It does so even if the password stays the same. Once SetPassword has succeeded, no call from an earlier login can
// commit, however late it arrives. A client relies on that to forget the passwords that it had sent before.
func (l *UserLogin) SetPassword(ctx context.Context, name, password string) error {
	switch {
	case name != adminName:
		return &rpc.Error{Code: rpc.NotFound, Message: fmt.Sprintf("user %q not found: the only user is admin", name)}
	case password == "":
		return invalid("the password cannot be empty")
	case len(password) > maxUserPasswordLength:
		return invalid("the password has %d bytes, and the limit is %d", len(password), maxUserPasswordLength)
	}
	hash, err := hashUserPassword(password)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.hashes = append(l.hashes, hash)
	l.mu.Unlock()
	return l.controller.records.Update(ctx, func(r *store.Reader, w *store.Writer) error {
		if err := l.check(r); err != nil {
			return err
		}
		controllers.Edit(w, singleton, func(doc *controllerDoc) { doc.AdminHash = hash })
		return nil
	})
}
