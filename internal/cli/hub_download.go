package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/shell"
	"github.com/plenum-agents/plenum/internal/charmhub"
)

// downloadFlags are the flags of download.
type downloadFlags struct {
	platformFlags
	revision              int
	path                  string
	resources, noProgress bool
}

func downloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "download NAME [-]",
		Short: "Download a charm or bundle from Charmhub",
		Long: `Download a charm or bundle to NAME_rREVISION.charm or .bundle, or with "-" to standard output.

The file NAME.hub.json beside it records its channel and resources. That makes the directory an
offline hub, which a model uses if its charmhub-url names the directory.`,
		Example: `  plenum download postgresql --channel 14/stable --resources
  plenum download ubuntu --revision 24 --filepath hub/`,
		Args: argCount(1, 2),
	}
	var f downloadFlags
	f.addTo(cmd)
	cmd.Flags().IntVar(&f.revision, "revision", -1, "the revision to download, instead of a channel's")
	cmd.Flags().StringVar(&f.path, "filepath", "", "the `PATH` of the file to write, or of a directory to write it in")
	cmd.Flags().BoolVar(&f.resources, "resources", false, "also download the channel's resources")
	cmd.Flags().BoolVar(&f.noProgress, "no-progress", false, "do not show the progress")
	return hubCommand(cmd, func(ctx context.Context, c console, hub *charmhub.Client, args []string) error {
		toStdout := len(args) > 1
		if toStdout && args[1] != "-" {
			return usageError(fmt.Errorf("unexpected argument %q: download one name at a time", args[1]))
		} else if toStdout && (f.path != "" || f.resources) {
			return usageError(errors.New(`cannot use --filepath or --resources with "-"`))
		}
		query, err := f.query(args[0])
		if err != nil {
			return err
		}
		d, err := f.download(ctx, c, hub, query)
		if err != nil {
			return err
		}
		if toStdout {
			return printFile(c.out, d.Archive)
		}
		return saveDownload(ctx, c, d, f.path)
	})
}

func (f downloadFlags) query(arg string) (q charmhub.Query, err error) {
	if q.Name, err = hubName(arg); err != nil {
		return q, err
	}
	if q.Channel, q.Base, err = f.parse(); err != nil || f.revision == -1 {
		return q, err
	}
	switch {
	case !q.Channel.IsZero() || q.Base != charmhub.Base{}:
		return q, usageError(errors.New("cannot use --revision with --channel, --base, --series or --arch"))
	case f.resources:
		return q, usageError(errors.New("cannot use --revision with --resources: resources belong to a channel"))
	}
	q.Revision, q.Force = &f.revision, true // whatever it was built for
	return q, nil
}

// download brings a release's files into the cache, so that nothing is saved unless all of them arrive.
func (f downloadFlags) download(
	ctx context.Context, c console, hub *charmhub.Client, q charmhub.Query,
) (d charmhub.Downloaded, err error) {
	fetch := func(name string, file charmhub.File) (string, error) {
		var report func(done, total int64)
		if !f.noProgress {
			progress := c.Progress("downloading " + name)
			defer progress.Stop()
			report = func(done, total int64) {
				progress.Set(fmt.Sprintf("downloading %s: %s of %s", name, formatBytes(done), formatBytes(total)))
			}
		}
		path, err := hub.Download(ctx, file, report)
		if err != nil {
			return "", fmt.Errorf("cannot download %s: %w", name, err)
		}
		return path, nil
	}
	r, err := hub.Resolve(ctx, q)
	if err != nil {
		return d, err
	}
	if q.Revision != nil {
		c.Infof("Fetching %s %q revision %d", r.Type, r.Name, r.Revision)
	} else {
		c.Infof("Fetching %s %q revision %d from channel %s for %s", r.Type, r.Name, r.Revision, r.Channel, r.Base)
	}
	d = charmhub.Downloaded{Query: q, Release: r, Resources: map[string]string{}}
	if d.Archive, err = fetch(r.Name, r.Download); err != nil || !f.resources {
		return d, err
	}
	for _, resource := range r.Resources {
		if d.Resources[resource.Name], err = fetch("resource "+resource.Name, resource.Download); err != nil {
			return d, err
		}
	}
	return d, nil
}

func saveDownload(ctx context.Context, c console, d charmhub.Downloaded, path string) error {
	path = cmp.Or(path, ".")
	if info, err := os.Stat(path); err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1]) {
		path = filepath.Join(path, d.Release.FileName())
	}
	resources, err := d.Save(ctx, path)
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if len(resources) < len(d.Release.Resources) {
		c.Infof("The charm has resources. To use it in an offline hub, download them too, with --resources.")
	}
	line := "plenum deploy " + shell.Quote(explicitPath(path))
	for _, name := range natural.Keys(resources) {
		line += " --resource " + shell.Quote(name+"="+explicitPath(resources[name]))
	}
	c.Infof("Install the %q %s with:\n    %s", d.Release.Name, d.Release.Type, line)
	return nil
}

// explicitPath returns a path that deploy cannot take for a name on the hub.
func explicitPath(path string) string {
	if filepath.IsLocal(path) {
		return "./" + filepath.Clean(path)
	}
	return path
}

func printFile(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
