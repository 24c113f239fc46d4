package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// shownApplicationInfo is the shape of "juju show-application". Its own fields hide those of the API's type.
type shownApplicationInfo struct {
	params.ApplicationInfo
	Tag  string `json:"tag,omitempty"`
	Base string `json:"base,omitempty"`
}

func showApplicationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-application APP...",
		Short:   "Describe applications",
		Example: "  plenum show-application web db --format json",
		Args:    argCount(1, unlimited),
	}
	format := formatFlag(cmd, "yaml", "json")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		tags, err := applicationEntities(args...)
		if err != nil {
			return err
		}
		infos, err := client.Call(ctx, m, params.ApplicationsInfo, tags)
		shown := map[string]shownApplicationInfo{}
		for _, item := range infos.Results {
			err = errors.Join(err, item.Err())
			if info := item.Result; info != nil {
				shown[idOf(info.Tag)] = shownApplicationInfo{ApplicationInfo: *info, Base: info.Base.String()}
			}
		}
		if err != nil {
			return err
		}
		return format.write(m.out, shown)
	})
}

// applicationEntities returns the tags of applications that the user has named.
func applicationEntities(apps ...string) (tags params.Entities, err error) {
	for _, app := range apps {
		if !names.IsValidApplication(app) {
			return tags, usageError(fmt.Errorf("invalid application name %q", app))
		}
		tags.Entities = append(tags.Entities, params.Entity{Tag: names.NewApplicationTag(app).String()})
	}
	return tags, nil
}
