package cli

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// readResource reads the file of a NAME=FILE argument.
func readResource(arg string) (client.ResourceFile, error) {
	name, path, _ := strings.Cut(arg, "=")
	if name == "" || path == "" {
		return client.ResourceFile{}, fmt.Errorf("expected a resource as NAME=FILE, got %q", arg)
	}
	sum, err := hashFile(path)
	if err != nil {
		return client.ResourceFile{}, fmt.Errorf("cannot read the file for resource %q: %w", name, err)
	}
	return client.ResourceFile{Name: name, Path: path, SHA384: sum}, nil
}

// openRegular opens only a regular file. A pipe or a device could block, or never end.
func openRegular(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	return os.Open(path)
}

func hashFile(path string) (string, error) {
	file, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha512.New384()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// resourceFiles are the files that go with a deploy or a refresh.
type resourceFiles map[string]client.ResourceFile

// resourceFlag adds --resource to cmd, for readResources.
func resourceFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("resource", nil,
		"`NAME=FILE`: the file for one of the charm's resources; may be repeated")
}

func readResources(meta charm.Meta, args []string) (resourceFiles, error) {
	files := resourceFiles{}
	for _, arg := range args {
		file, err := readResource(arg)
		if err != nil {
			return nil, err
		}
		if err := meta.CheckResource(file.Name); err != nil {
			return nil, err
		}
		if _, twice := files[file.Name]; twice {
			return nil, fmt.Errorf("resource %q is given twice", file.Name)
		}
		files[file.Name] = file
	}
	return files, nil
}

// upload sends the files as pending resources, and returns their pending IDs by name.
func (files resourceFiles) upload(ctx context.Context, m *session, app, charmURL string) (map[string]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	args := params.PendingResourcesArgs{Tag: names.NewApplicationTag(app).String(), CharmURL: charmURL}
	for _, name := range natural.Keys(files) {
		args.Resources = append(args.Resources, params.Resource{Name: name, Type: "file", Origin: "upload"})
	}
	pending, err := client.Call(ctx, m, params.AddPendingResources, args)
	ids := map[string]string{}
	for i, id := range pending.IDs {
		name := args.Resources[i].Name
		if err := m.UploadResource(ctx, app, files[name], id); err != nil {
			return nil, err
		}
		ids[name] = id
	}
	return ids, err
}

func attachResourceCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:   "attach-resource APP NAME=FILE",
		Short: "Upload a file for one of an application's resources",
		Long: `Upload a file for one of an application's resources. If the file differs from the
current one, the application's units run upgrade-charm and config-changed.`,
		Example: "  plenum attach-resource web site=./site.tar.gz",
		Args:    argCount(2, 2),
	}, func(ctx context.Context, m *session, args []string) error {
		if err := checkApplicationName(args[0]); err != nil {
			return err
		}
		file, err := readResource(args[1])
		if err != nil {
			return err
		}
		return m.UploadResource(ctx, args[0], file, "")
	})
}

func listResources(ctx context.Context, m *session, app string) (resources []params.Resource, err error) {
	if err := checkApplicationName(app); err != nil {
		return nil, err
	}
	apps := params.Entities{Entities: []params.Entity{{Tag: names.NewApplicationTag(app).String()}}}
	list, err := client.Call(ctx, m, params.ListResources, apps)
	for _, item := range list.Results {
		resources, err = item.Resources, errors.Join(err, item.Err())
	}
	return resources, err
}

// shownResource is a resource in the shape of the juju command's output.
type shownResource struct {
	ID          string    `json:"resourceid"`
	Application string    `json:"applicationId"`
	Name        string    `json:"name"`
	Type        string    `json:"type"`
	Path        string    `json:"path"`
	Description string    `json:"description,omitempty"`
	Fingerprint string    `json:"fingerprint"`
	Size        int64     `json:"size"`
	Origin      string    `json:"origin"`
	Used        bool      `json:"used"`
	Uploaded    time.Time `json:"timestamp,omitzero"`
}

func resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resources APP",
		Aliases: []string{"list-resources"},
		Short:   "List an application's resources",
		Example: "  plenum resources web",
		Args:    argCount(1, 1),
	}
	format, zone := formatFlag(cmd, "tabular", "json", "yaml"), utcFlag(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		resources, err := listResources(ctx, m, args[0])
		if err != nil {
			return err
		}
		shown, rows := []shownResource{}, newTable("Resource", "File", "Bytes", "Uploaded")
		for _, r := range resources {
			shown = append(shown, shownResource{
				ID: r.ID, Application: r.Application, Name: r.Name, Type: r.Type, Path: r.Path,
				Description: r.Description,
				Fingerprint: hex.EncodeToString(r.Fingerprint), Size: r.Size, Origin: r.Origin,
				Used: !r.Uploaded.IsZero(), Uploaded: r.Uploaded,
			})
			if r.Uploaded.IsZero() {
				rows.add(r.Name, r.Path, "-", "never")
			} else {
				rows.add(r.Name, r.Path, strconv.FormatInt(r.Size, 10), formatTime(r.Uploaded, zone()))
			}
		}
		if format.structured() {
			return format.write(m.out, map[string][]shownResource{"resources": shown})
		}
		if len(shown) == 0 {
			m.Infof("The charm of %q declares no resources.", args[0])
		}
		return writeTables(m.out, rows)
	})
}
