package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ChangePassword gives the user a new password, on the controller and in the client's files. s must be a session with
// a controller. If ChangePassword is interrupted, the next login finds out which password the controller has.
func (s *Session) ChangePassword(ctx context.Context, password string) error {
	name := s.Controller.Name
	unlock, err := s.Home.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	if s.Controller, err = s.Home.Controller(name); err != nil { // another change may have held the lock
		return err
	}
	sentBefore := slices.Contains(s.Controller.PendingPasswords, password)

	// Because the password is pending before the login, this also works if another client has already set it.
	if err := s.Home.AddPendingPassword(name, password); err != nil {
		return err
	}
	giveUp := func(err error) error {
		if sentBefore {
			return err
		}
		return errors.Join(err, s.Home.DropPendingPassword(name, password))
	}
	if _, err := s.Connect(ctx); err != nil {
		return giveUp(err)
	}

	change := params.PasswordChange{Tag: "user-" + s.Controller.User, Password: password}
	outcomes, err := CallWithRetry(ctx, s, params.SetUserPassword,
		params.PasswordChanges{Changes: []params.PasswordChange{change}})
	for _, outcome := range outcomes.Results {
		err = errors.Join(err, outcome.Err())
	}
	switch {
	case errors.Is(err, rpc.NotImplemented):
		return giveUp(errors.New(`the controller is too old for that: run "plenum upgrade-controller" first`))
	case errors.Is(err, rpc.NotValid):
		return giveUp(err)
	case err != nil:
		return fmt.Errorf("%w; this client keeps both passwords, so run the command again", err)
	}
	s.Controller.Password = password
	return s.Home.SetPassword(name, password)
}

// dialWithOtherPasswords follows a refused login. It tries the passwords that the client's files have from an
// unfinished change, or from a change during this session. It returns refusal if the controller takes none of them.
func (s *Session) dialWithOtherPasswords(ctx context.Context, refusal error) (*rpc.Client, error) {
	recorded, err := s.Home.Controller(s.Controller.Name)
	if err != nil || recorded.UUID != s.Controller.UUID {
		return nil, refusal
	}
	others := recorded.PendingPasswords
	if recorded.Password != s.Controller.Password {
		if !s.hasConnected {
			return nil, refusal // the caller has chosen a password of its own, and wants to know whether that works
		}
		others = append([]string{recorded.Password}, others...)
	}
	for _, password := range others {
		conn, err := s.dialWith(ctx, password)
		if errors.Is(err, rpc.Unauthorized) {
			continue
		} else if err != nil {
			return nil, err
		}
		s.Controller.Password = password
		if err := s.Home.AdoptPendingPassword(recorded.Name, password); err != nil {
			s.Report.Warnf("cannot record the user's new password: %v", err)
		}
		return conn, nil
	}
	return nil, refusal
}
