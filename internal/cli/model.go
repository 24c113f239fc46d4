package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

const (
	dialTimeout = 15 * time.Second // a frozen controller accepts connections and never answers
	redialDelay = 100 * time.Millisecond
)

// model is what a command acts on. It connects at its first call, so that a command can
// check its input first. Without a UUID it stands for the controller's own API.
type model struct {
	console
	home       home.Home
	controller home.Controller
	name, uuid string

	mu      sync.Mutex // calls may overlap
	conn    *rpc.Client
	reached bool
}

// modelCommand completes cmd as one that takes -m and acts on that model.
func modelCommand(cmd *cobra.Command, run func(ctx context.Context, m *model, args []string) error) *cobra.Command {
	name := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := findModel(cmd.Context(), *name)
		if err != nil {
			return err
		}
		defer m.disconnect()
		m.console = consoleOf(cmd)
		return m.withRemedy(cmd.Context(), run(cmd.Context(), m, args))
	}
	return cmd
}

// withRemedy says what to do about an error that comes of the controller being down.
func (m *model) withRemedy(ctx context.Context, err error) error {
	if isOutage(err) {
		if remedy := diagnoseController(ctx, m); remedy != "" {
			return fmt.Errorf("%w; %s", err, remedy)
		}
	}
	return err
}

func modelFlag(cmd *cobra.Command) *string {
	return cmd.PersistentFlags().StringP("model", "m", "", "the `[CONTROLLER:]MODEL` to act on, if not the current one")
}

// findController returns the API of the named controller, or of the current one for "".
func findController(name string) (*model, error) {
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	c, err := h.Controller(name)
	if err == nil && c.UUID == "" {
		err = fmt.Errorf(`the bootstrap of %q has not finished; if it was interrupted, run "plenum destroy-controller %s"`, c.Name, c.Name)
	}
	return &model{home: h, controller: c}, err
}

// controllerAPI returns the API of the model's controller. The caller must disconnect it.
func (m *model) controllerAPI() *model {
	return &model{console: m.console, home: m.home, controller: m.controller}
}

// findModel asks the controller only for a model that the client's files do not have.
func findModel(ctx context.Context, fullName string) (*model, error) {
	controller, name := splitModel(fullName)
	m, err := findController(controller)
	if err != nil {
		return nil, err
	}
	if m.name = cmp.Or(home.ModelName(name), m.controller.CurrentModel); m.name == "" {
		return nil, errors.New(`there is no current model: choose one with "plenum switch", or make one with "plenum add-model"`)
	}
	if m.uuid = m.controller.Models[m.name]; m.uuid == "" {
		err = m.lookUp(ctx)
	}
	return m, err
}

// lookUp asks the controller which model has the name.
func (m *model) lookUp(ctx context.Context) error {
	controller := m.controllerAPI()
	defer controller.disconnect()
	return m.lookUpOn(ctx, controller)
}

func (m *model) lookUpOn(ctx context.Context, controller *model) error {
	known, err := listModels(ctx, controller)
	if err != nil {
		return fmt.Errorf("cannot look up model %q: %w", m.name, err)
	}
	if known[m.name] == "" {
		return &rpc.Error{Code: rpc.ModelNotFound, Message: fmt.Sprintf("model %q not found on controller %q, which has: %s",
			m.name, m.controller.Name, strings.Join(natural.Keys(known), ", "))}
	}
	m.uuid = known[m.name]
	return m.home.RecordModel(m.controller.Name, m.name, m.uuid)
}

// listModels returns the UUIDs of a controller's models, by name.
func listModels(ctx context.Context, controller *model) (map[string]string, error) {
	list, err := call(ctx, controller, params.ListModels, rpc.None{})
	uuids := map[string]string{}
	for _, item := range list.Results {
		uuids[item.Result.Name] = item.Result.UUID
	}
	return uuids, err
}

// unreachableError is a failure to connect that a later attempt may not have.
type unreachableError struct{ error }

// connect returns the model's connection, or a new one if that has broken.
func (m *model) connect(ctx context.Context) (*rpc.Client, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil && m.conn.Err() == nil {
		return m.conn, nil
	}
	conn, err := m.dial(ctx)
	if errors.Is(err, rpc.ModelNotFound) && !m.reached { // another client may have made it anew
		if err = m.lookUp(ctx); err == nil {
			conn, err = m.dial(ctx)
		}
	}
	if errors.Is(err, rpc.Redirected) {
		conn, err = m.followRedirects(ctx, err)
	}
	m.conn, m.reached = conn, m.reached || err == nil
	return conn, err
}

func (m *model) dial(ctx context.Context) (*rpc.Client, error) {
	dialCtx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := rpc.Dial(dialCtx, rpc.Target{
		Addresses: m.controller.Addresses, CACert: m.controller.CACert, ModelUUID: m.uuid,
		Tag: "user-" + m.controller.User, Password: m.controller.Password,
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("cannot connect to the controller: no answer within %v", dialTimeout)
	}
	if _, refused := errors.AsType[*rpc.Error](err); err != nil && !refused && ctx.Err() == nil {
		err = unreachableError{err}
	}
	return conn, err
}

func (m *model) disconnect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.conn != nil {
		m.conn.Close()
		m.conn = nil
	}
}

// call calls a method of the model's API, once.
func call[P, R any](ctx context.Context, m *model, method rpc.Method[P, R], args P) (result R, err error) {
	conn, err := m.connect(ctx)
	if err != nil {
		return result, err
	}
	return method.Call(ctx, conn, args)
}

// change calls a method whose items have no value, and returns their errors.
func change[P any](ctx context.Context, m *model, method rpc.Method[P, params.Outcomes], args P) error {
	outcomes, err := call(ctx, m, method, args)
	for _, outcome := range outcomes.Results {
		err = errors.Join(err, outcome.Err())
	}
	return err
}

// isOutage reports whether err says only that the controller is down or restarting.
func isOutage(err error) bool {
	_, unreachable := errors.AsType[unreachableError](err)
	return unreachable || errors.Is(err, rpc.ErrConnectionLost) || errors.Is(err, rpc.TryAgain)
}
