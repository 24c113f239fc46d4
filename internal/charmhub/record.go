package charmhub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

const (
	recordFormat = 1
	recordSuffix = ".hub.json"
)

// record is the content of NAME.hub.json: what the hub said about the downloads that are beside that file.
type record struct {
	Format       int             `json:"format"`
	ID           string          `json:"id"`
	DefaultTrack string          `json:"default-track,omitempty"`
	Revisions    []savedRevision `json:"revisions"`
	Channels     []savedChannel  `json:"channels,omitempty"` // the latest download is first
	Resources    []savedResource `json:"resources,omitempty"`
}

// savedFile is a file in the record's directory.
type savedFile struct {
	File   string `json:"file,omitempty"` // empty for a resource that was not downloaded
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	SHA384 string `json:"sha384,omitempty"`
}

type savedRevision struct {
	Revision int    `json:"revision"`
	Bases    []Base `json:"bases"`
	savedFile
}

type savedChannel struct {
	Channel    Channel        `json:"channel"`
	Base       Base           `json:"base"`
	Revision   int            `json:"revision"`
	ReleasedAt string         `json:"released-at,omitempty"`
	Resources  map[string]int `json:"resources,omitempty"` // revisions by name
}

type savedResource struct {
	Name     string `json:"name"`
	Revision int    `json:"revision"`
	savedFile
}

// readRecord returns an empty record if there is none.
func readRecord(dir, name string) (record, error) {
	path := filepath.Join(dir, name+recordSuffix)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return record{Format: recordFormat}, nil
	} else if err != nil {
		return record{}, err
	}
	r, err := parseRecord(data)
	if r.Format > recordFormat {
		return record{}, fmt.Errorf("%s has format %d, which needs a newer Plenum", path, r.Format)
	} else if err != nil {
		return record{}, fmt.Errorf("%s is damaged (%w): delete it, and download %s again", path, err, name)
	}
	return r, nil
}

func parseRecord(data []byte) (r record, err error) {
	text, err := yamldoc.Text("the file", data) // it may have been through an editor or git on Windows
	if err != nil {
		return r, err
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		return r, err
	}
	if r.Format < 1 {
		return r, errors.New("it has no format")
	}
	if r.DefaultTrack != "" && !channelWord.MatchString(r.DefaultTrack) {
		return r, fmt.Errorf("%q is not a track", r.DefaultTrack)
	}
	var saved []savedFile
	for _, revision := range r.Revisions {
		saved = append(saved, revision.savedFile)
	}
	for _, resource := range r.Resources {
		saved = append(saved, resource.savedFile)
	}
	for _, f := range saved {
		if f.File != "" && !isFileName(f.File) {
			return r, fmt.Errorf("%q is not in the same directory", f.File)
		}
	}
	return r, nil
}

func isFileName(name string) bool { return filepath.IsLocal(name) && filepath.Base(name) == name }

// FileName returns the name that Juju gives a download of the release.
func (r Release) FileName() string { return fmt.Sprintf("%s_r%d.%s", r.Name, r.Revision, r.Type) }

// Downloaded is a release, and the paths that [Client.Download] gave for its files.
type Downloaded struct {
	Query     Query
	Release   Release
	Archive   string
	Resources map[string]string // by name; may lack any of the release's
}

// Save copies a download to path, with its resources beside it, and records them there so that the directory is an
// offline hub. It returns the paths of the resources by name.
func (d Downloaded) Save(ctx context.Context, path string) (resources map[string]string, err error) {
	dir, release := filepath.Dir(path), d.Release
	if err := files.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY)) // against another download of the same name
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, err
	}
	defer lock.Close()
	r, err := readRecord(dir, release.Name)
	if err != nil {
		return nil, err
	}
	if err := copyFile(d.Archive, path); err != nil {
		return nil, err
	}
	r.addRelease(d.Query, release, filepath.Base(path))
	resources = map[string]string{}
	for _, resource := range release.Resources {
		var file string
		if from, ok := d.Resources[resource.Name]; ok {
			if file, err = resourceFileName(dir, release.Name, resource); err != nil {
				return nil, err
			}
			resources[resource.Name] = filepath.Join(dir, file)
			if err := copyFile(from, resources[resource.Name]); err != nil {
				return nil, err
			}
		}
		r.addResource(resource, file)
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return nil, err
	}
	return resources, files.WriteBytes(filepath.Join(dir, release.Name+recordSuffix), append(data, '\n'), 0o644)
}

func (r *record) addRelease(q Query, release Release, file string) {
	r.ID = release.ID
	r.Revisions = slices.DeleteFunc(r.Revisions, func(old savedRevision) bool {
		return old.Revision == release.Revision || old.File == file
	})
	r.Revisions = append(r.Revisions, savedRevision{release.Revision, release.Bases, saveAs(file, release.Download)})
	if q.Revision != nil {
		return
	}
	if q.Channel.Track == "" {
		r.DefaultTrack = release.Channel.Track
	}
	entry := savedChannel{release.Channel, release.Base, release.Revision, release.ReleasedAt, map[string]int{}}
	for _, resource := range release.Resources {
		entry.Resources[resource.Name] = resource.Revision
	}
	// If the hub fell back to a more stable risk, the risk that was asked for has been emptied since.
	asked := Channel{release.Channel.Track, q.Channel.Full().Risk, q.Channel.Branch}
	r.Channels = slices.DeleteFunc(r.Channels, func(old savedChannel) bool {
		return old.Base == entry.Base && (old.Channel == entry.Channel || old.Channel == asked)
	})
	r.Channels = slices.Insert(r.Channels, 0, entry)
}

func (r *record) addResource(resource Resource, file string) {
	saved := savedResource{resource.Name, resource.Revision, saveAs(file, resource.Download)}
	i := slices.IndexFunc(r.Resources, func(old savedResource) bool {
		return old.Name == saved.Name && old.Revision == saved.Revision
	})
	if i < 0 {
		r.Resources = append(r.Resources, saved)
	} else if file != "" {
		r.Resources[i] = saved
	}
}

func saveAs(file string, f File) savedFile { return savedFile{file, f.Size, f.SHA256, f.SHA384} }

// resourceFileName returns Juju's name for a resource's file. If another charm's resource has taken that name, it puts
// the charm's name in front.
func resourceFileName(dir, charm string, r Resource) (string, error) {
	name := fmt.Sprintf("resource_%s_r%d", r.Name, r.Revision)
	if r.Filename != "" {
		name += "_" + r.Filename
	}
	if !isFileName(name) {
		return "", fmt.Errorf("cannot save resource %q: %q is not the name of a file", r.Name, name)
	}
	if there, err := measureFile(filepath.Join(dir, name)); err == nil && there.SHA256 != r.Download.SHA256 {
		name = charm + "_" + name
	}
	return name, nil
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return files.Write(to, 0o644, func(f *os.File) error {
		_, err := io.Copy(f, source)
		return err
	})
}
