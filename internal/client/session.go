// Package client is a user's API session with a controller or one of its models.
//
// It knows nothing of command lines or terminals: whatever a user should be told goes to a [Reporter].
// Its subpackage home has the client's files, and hosts has the work that the client does on hosts itself.
package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Session is a connection to a model's API or, if ModelUUID is empty, to the controller's own.
//
// It connects at its first call, so that a command can check its input first, and again if the connection
// breaks. Calls may overlap. Its owner must call Disconnect.
type Session struct {
	Home       home.Home
	Controller home.Controller
	Report     Reporter

	ModelName, ModelUUID string

	// Attempt is set for a command that must do nothing twice if it is interrupted and run again. See [Once].
	Attempt *home.Attempt

	mu           sync.Mutex
	conn         *rpc.Client
	hasConnected bool
}

// DialTimeout limits one attempt to log in. A frozen controller accepts connections and never answers.
const DialTimeout = 15 * time.Second

// FindController returns a session with the named controller. For "" that is the one that the environment
// names, or else the current one.
func FindController(h home.Home, report Reporter, name string) (_ *Session, err error) {
	if name == "" {
		if name, err = controllerFromEnv(); err != nil {
			return nil, err
		}
	}
	c, err := h.Controller(name)
	if err != nil {
		return nil, err
	}
	if c.UUID == "" && !c.IsReserved() {
		return nil, fmt.Errorf(`the record of controller %q has no UUID: run "plenum recover-controller %[1]s"`, c.Name)
	}
	if c.UUID == "" {
		return nil, fmt.Errorf(`the bootstrap of %q has not finished; `+
			`if it was interrupted, run it again, or run "plenum destroy-controller %[1]s"`, c.Name)
	}
	return &Session{Home: h, Controller: c, Report: report}, nil
}

// FindModel returns a session with [CONTROLLER:]MODEL. For "" it uses [ModelVariable]. If the controller is left
// out, [FindController] chooses it, and if the model is left out, it is that controller's current one.
// FindModel contacts the controller only if the client's files do not have the model's name.
func FindModel(ctx context.Context, h home.Home, report Reporter, fullName string) (*Session, error) {
	controller, name := SplitModel(cmp.Or(fullName, os.Getenv(ModelVariable)))
	s, err := FindController(h, report, controller)
	if err != nil {
		return nil, err
	}
	s.ModelName = cmp.Or(home.ModelName(name), s.Controller.CurrentModel)
	if s.ModelName == "" {
		return nil, errors.New(`there is no current model: ` +
			`choose one with "plenum switch", or make one with "plenum add-model"`)
	}
	s.ModelUUID = s.Controller.Models[s.ModelName]
	if s.ModelUUID == "" {
		err = s.refreshUUID(ctx)
	}
	if known := matchModels(s.Controller.Models, s.ModelName); IsOutage(err) && len(known) == 1 {
		s.ModelName, s.ModelUUID, err = known[0], s.Controller.Models[known[0]], nil
	}
	return s, err
}

// SplitModel parses [CONTROLLER:]MODEL.
func SplitModel(fullName string) (controller, name string) {
	if controller, name, qualified := strings.Cut(fullName, ":"); qualified {
		return controller, name
	}
	return "", fullName
}

// ControllerSession returns a new session with the controller's own API. The caller must disconnect it.
func (s *Session) ControllerSession() *Session {
	return &Session{Home: s.Home, Controller: s.Controller, Report: s.Report, Attempt: s.Attempt}
}

func (s *Session) refreshUUID(ctx context.Context) error {
	controller := s.ControllerSession()
	defer controller.Disconnect()
	return s.RefreshUUID(ctx, controller)
}

// RefreshUUID asks the controller which model has the session's model name, and records that model's UUID.
// The start of a UUID may stand for a name that no model has.
func (s *Session) RefreshUUID(ctx context.Context, controller Connector) error {
	known, err := ListModels(ctx, controller)
	if err != nil {
		return fmt.Errorf("cannot look up model %q: %w", s.ModelName, err)
	}
	matches := matchModels(known, s.ModelName)
	if len(matches) > 1 {
		return fmt.Errorf("%q begins the UUIDs of the models %s; give a name, or more of the UUID",
			s.ModelName, strings.Join(matches, ", "))
	}
	if len(matches) == 0 {
		message := fmt.Sprintf("model %q not found on controller %q, which has: %s",
			s.ModelName, s.Controller.Name, strings.Join(natural.Keys(known), ", "))
		return &rpc.Error{Code: rpc.ModelNotFound, Message: message}
	}
	s.ModelName, s.ModelUUID = matches[0], known[matches[0]]
	return s.Home.RecordModel(s.Controller.Name, s.ModelName, s.ModelUUID)
}

// Connect returns the session's connection, and first makes one if there is none or it has broken.
func (s *Session) Connect(ctx context.Context) (*rpc.Client, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil && s.conn.Err() == nil {
		return s.conn, nil
	}
	conn, err := s.dial(ctx)
	if errors.Is(err, rpc.ModelNotFound) && !s.hasConnected {
		// Another client may have replaced the model with a new one of the same name.
		if err = s.refreshUUID(ctx); err == nil {
			conn, err = s.dial(ctx)
		}
	}
	if errors.Is(err, rpc.Redirected) {
		conn, err = s.followRedirects(ctx, err)
	}
	if err == nil {
		s.saveAttempt()
	}
	s.conn, s.hasConnected = conn, s.hasConnected || err == nil
	return conn, err
}

func (s *Session) dial(ctx context.Context) (*rpc.Client, error) {
	conn, err := s.dialWith(ctx, s.Controller.Password)
	if errors.Is(err, rpc.Unauthorized) {
		return s.dialWithOtherPasswords(ctx, err)
	}
	return conn, err
}

func (s *Session) dialWith(ctx context.Context, password string) (*rpc.Client, error) {
	dialCtx, cancel := context.WithTimeout(ctx, DialTimeout)
	defer cancel()
	logf(ctx, loggo.INFO, "logging in as %s at %s", s.Controller.User, strings.Join(s.Controller.Addresses, ", "))
	conn, err := rpc.Dial(dialCtx, rpc.Target{
		Addresses: s.Controller.Addresses, CACert: s.Controller.CACert, ModelUUID: s.ModelUUID,
		Tag: "user-" + s.Controller.User, Password: password,
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("cannot connect to the controller: no answer within %v", DialTimeout)
	}
	if _, refused := errors.AsType[*rpc.Error](err); err != nil && !refused && ctx.Err() == nil {
		err = unreachableError{err}
	}
	return conn, err
}

// followRedirects logs in to the controller that the model has migrated to, if the client has a login for it.
func (s *Session) followRedirects(ctx context.Context, err error) (conn *rpc.Client, _ error) {
	const maxRedirects = 10
	for range maxRedirects {
		redirect, moved := errors.AsType[*rpc.Redirect](err)
		if !moved {
			break
		}
		target, lookupErr := s.Home.ControllerWithUUID(redirect.UUID)
		if lookupErr != nil {
			return nil, fmt.Errorf("%w, for which this client has no login", redirect)
		}
		s.Report.Infof("Model %q has moved from %q to %q.", s.ModelName, s.Controller.Name, target.Name)
		s.Controller = target
		conn, err = s.dial(ctx)
	}
	return conn, err
}

// Disconnect closes the connection, if there is one.
func (s *Session) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.conn != nil {
		s.conn.Close()
		s.conn = nil
	}
}
