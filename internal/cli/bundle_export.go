package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func exportBundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export-bundle",
		Short: "Write the model as a bundle",
		Long: `Write the model's applications, machines, relations and offers as a bundle.

A charm from the hub is named with its channel and revision. A local charm is named by its URL,
which is valid only in this model. With --charms, all the charms and resources are saved as
files, so that the bundle can be deployed in any model, with no hub.`,
		Example: `  plenum export-bundle
  plenum export-bundle --filename site/bundle.yaml --charms site/charms`,
		Args: argCount(0, 0),
	}
	filename := cmd.Flags().String("filename", "", "write to this `FILE`, not to standard output")
	dir := cmd.Flags().String("charms", "", "save the charms and resources in this `DIRECTORY`, and name them by path")
	var include params.ExportArgs
	cmd.Flags().BoolVar(&include.Defaults, "include-charm-defaults", false, "also write the options that are not set")
	cmd.Flags().BoolVar(&include.Series, "include-series", false, "also write a series beside each base that has one")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		current, err := client.Call(ctx, m, bundle.DescribeModel, rpc.None{})
		if err == nil && *dir != "" {
			err = saveFiles(ctx, m, current, *dir, filepath.Dir(*filename))
		}
		if err != nil {
			return err
		}
		text, err := bundle.Export(current, include)
		if err != nil {
			return err
		}
		if *filename == "" {
			_, err = m.out.Write(text)
		} else if err = os.WriteFile(*filename, text, 0o600); err == nil { // options may hold passwords
			m.Infof("Exported the bundle to %s.", *filename)
		}
		return err
	})
}

// saveFiles downloads the applications' charms and resources into dir. It sets each one's
// Path in current, relative to the bundle's directory.
func saveFiles(ctx context.Context, m *session, current bundle.Model, dir, bundleDir string) error {
	from, err := filepath.Abs(bundleDir)
	if err != nil {
		return err
	}
	to, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	relative, err := filepath.Rel(from, to)
	if err != nil {
		return err
	}
	save := func(sha256, name string) (path string, err error) {
		if !filepath.IsLocal(name) {
			return "", fmt.Errorf("cannot save a file as %q", name)
		}
		path = filepath.Join(relative, name)
		if !strings.HasPrefix(path, "../") {
			path = "./" + path
		}
		return path, m.DownloadBlob(ctx, sha256, filepath.Join(dir, name))
	}
	for name, app := range current.Applications {
		var err error
		archive := strings.TrimPrefix(app.Charm.URL, "local:") + ".charm"
		if url, err := params.ParseHubURL(app.Charm.URL); err == nil && url.Revision != nil {
			archive = fmt.Sprintf("%s_r%d.charm", url.Name, *url.Revision)
		}
		if app.Charm.Path, err = save(app.Charm.SHA256, archive); err != nil {
			return err
		}
		for resource, file := range app.Resources {
			if file.Path, err = save(file.SHA256, filepath.Join(name, resource)); err != nil {
				return err
			}
			app.Resources[resource] = file
		}
		current.Applications[name] = app
	}
	return nil
}
