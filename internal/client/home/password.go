package home

import (
	"fmt"
	"slices"
)

// A change of password takes two writes, one to the controller and one to accounts.yaml, and a command can be
// interrupted between them. So the new password is first recorded as pending, beside the old one. Whenever the
// command stops, the controller takes one of the recorded passwords.

// AddPendingPassword durably records a password that is about to be sent to the controller.
func (h Home) AddPendingPassword(controller, password string) error {
	return h.editAccount(controller, func(a *accountRecord) {
		a.Pending = slices.Insert(without(a.Pending, password), 0, password)
	})
}

// DropPendingPassword forgets a password that the controller does not have, and never will.
func (h Home) DropPendingPassword(controller, password string) error {
	return h.editAccount(controller, func(a *accountRecord) { a.Pending = without(a.Pending, password) })
}

// AdoptPendingPassword records that the controller has accepted a login with a pending password. The other pending
// passwords stay, because a command may be sending one of them now.
func (h Home) AdoptPendingPassword(controller, password string) error {
	return h.editAccount(controller, func(a *accountRecord) {
		if slices.Contains(a.Pending, password) {
			a.Password, a.Pending = password, without(a.Pending, password)
		}
	})
}

// SetPassword records the password that the controller has just been given, and forgets all pending ones. The caller
// must hold the controller's lock.
func (h Home) SetPassword(controller, password string) error {
	return h.editAccount(controller, func(a *accountRecord) { a.Password, a.Pending = password, nil })
}

func (h Home) editAccount(controller string, edit func(*accountRecord)) error {
	return h.update(func(f *files) error {
		if _, found := f.controllers.ByName[controller]; !found {
			return fmt.Errorf("controller %q %w", controller, ErrNotFound)
		}
		account := f.accounts.ByName[controller]
		edit(&account)
		f.accounts.ByName[controller] = account
		return nil
	})
}

func without(passwords []string, password string) []string {
	return slices.DeleteFunc(passwords, func(other string) bool { return other == password })
}
