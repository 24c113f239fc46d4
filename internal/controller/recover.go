package controller

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// applyNewPassword sets the password that `plenum recover-controller` has left. Whoever can write to the data
// directory has the controller's keys already.
func (d Dir) applyNewPassword(ctx context.Context, c *state.Controller) error {
	path := d.path(params.NewPasswordFile)
	password, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil && len(password) > 0 {
		err = c.ResetAdminPassword(ctx, string(password))
	}
	if err != nil {
		return fmt.Errorf("cannot set the password in %s: %w", path, err)
	}
	return files.Remove(path)
}
