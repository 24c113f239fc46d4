// Package hubtest is a stand-in for Charmhub on loopback.
//
// It is written from what is known of the service, and shares no code with package charmhub, so that it checks that
// package's client. It is strict: it sends only the fields that were asked for, answers a batch in reverse order,
// serves downloads from a second host behind a redirect, and fails the test for a request that the service would refuse
// as malformed.
//
//	hub := hubtest.New(t)
//	hub.Publish(hubtest.Revision{Name: "kettle", Revision: 7, Archive: hubtest.Pack(t, dir)}, "latest/stable")
package hubtest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/plenum-agents/plenum/internal/charm"
)

// Hub is a running stand-in. Its methods are safe for concurrent use.
type Hub struct {
	// URL is the value for charmhub-url.
	URL string

	t            testing.TB
	api, storage *httptest.Server

	mu        sync.Mutex
	packages  map[string]*pkg
	libraries []Library
	blobs     map[string][]byte // by the last element of their URL
	faults    map[Route][]Fault
	requests  map[Route]int
}

// pkg is a charm or bundle.
type pkg struct {
	name, defaultTrack string
	revisions          map[int]*revision
	releases           []release // the latest is first
	resources          []Resource
}

type revision struct {
	Revision
	kind     string
	bases    []base
	files    map[string]string
	metadata struct {
		Summary, Description string
		Subordinate          bool
		Resources            map[string]struct{ Type, Filename, Description string }
	}
}

// release is a revision in one channel, for one base.
type release struct {
	channel   channel
	base      base
	revision  *revision
	resources []Resource
}

type base struct {
	Architecture string `json:"architecture"`
	Name         string `json:"name"`
	Channel      string `json:"channel"`
}

// New starts an empty hub, which stops when the test ends.
func New(t testing.TB) *Hub {
	h := &Hub{
		t: t, packages: map[string]*pkg{}, blobs: map[string][]byte{},
		faults: map[Route][]Fault{}, requests: map[Route]int{},
	}
	mux := http.NewServeMux()
	mux.Handle("POST /v2/charms/refresh", h.endpoint(Refresh, h.refresh))
	mux.Handle("GET /v2/charms/info/{name}", h.endpoint(Info, h.info))
	mux.Handle("GET /v2/charms/find", h.endpoint(Find, h.find))
	mux.Handle("POST /v1/charm/libraries/bulk", h.endpoint(Libraries, h.listLibraries))
	mux.Handle("GET /v1/charm/libraries/{name}/{id}", h.endpoint(Libraries, h.getLibrary))
	mux.HandleFunc("GET /api/v1/charms/download/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, h.storage.URL+"/"+r.PathValue("file")+"?token=short-lived", http.StatusFound)
	})
	h.storage = httptest.NewServer(http.HandlerFunc(h.download))
	h.api = httptest.NewServer(mux)
	h.URL = h.api.URL
	t.Cleanup(h.Close)
	return h
}

// Close stops the hub, so that it cannot be reached.
func (h *Hub) Close() {
	h.api.Close()
	h.storage.Close()
}

// Revision is a charm or bundle to publish.
type Revision struct {
	Name     string
	Revision int
	// Archive is a zip file, from [Pack] or [Zip]. It is a bundle if it has a bundle.yaml.
	Archive []byte
	// Bases are written as ubuntu@24.04, which is for amd64, or as ubuntu@24.04:arm64. They default to those of the
	// archive's manifest, or else to ubuntu@24.04 for a charm and to all for a bundle.
	Bases []string
	// Resources are released with the revision. The charm's metadata must declare them.
	Resources []Resource
}

// Resource is a revision of a charm's resource.
type Resource struct {
	Name     string
	Revision int
	Content  string

	// ClaimedSize, if set, is given in place of the size of Content.
	ClaimedSize int64
}

// Publish uploads a revision, and releases it to each channel in place of what that had for the same bases.
// A channel without a track is in "latest".
func (h *Hub) Publish(r Revision, channels ...string) {
	h.t.Helper()
	rev, err := readRevision(r)
	if err != nil {
		h.t.Fatalf("cannot publish %s: %v", r.Name, err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.pkg(r.Name)
	p.revisions[r.Revision] = rev
	p.resources = append(p.resources, r.Resources...)
	for _, text := range channels {
		c, ok := parseChannel(text, "latest")
		if !ok {
			h.t.Fatalf("cannot publish %s: bad channel %q", r.Name, text)
		}
		p.releases = slices.DeleteFunc(p.releases, func(old release) bool {
			return old.channel == c && slices.Contains(rev.bases, old.base)
		})
		for _, b := range slices.Backward(rev.bases) {
			p.releases = slices.Insert(p.releases, 0, release{c, b, rev, r.Resources})
		}
	}
}

// PublishResource uploads a revision of a charm's resource, without releasing it.
func (h *Hub) PublishResource(charm string, r Resource) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pkg(charm).resources = append(h.pkg(charm).resources, r)
}

// SetDefaultTrack chooses the track that a bare risk means. It is "latest" at first.
func (h *Hub) SetDefaultTrack(name, track string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.pkg(name).defaultTrack = track
}

func (h *Hub) pkg(name string) *pkg {
	if h.packages[name] == nil {
		h.packages[name] = &pkg{name: name, defaultTrack: "latest", revisions: map[int]*revision{}}
	}
	return h.packages[name]
}

func readRevision(r Revision) (*revision, error) {
	archive, err := zip.NewReader(bytes.NewReader(r.Archive), int64(len(r.Archive)))
	if err != nil {
		return nil, err
	}
	rev := &revision{Revision: r, kind: "charm", files: map[string]string{}}
	for _, name := range []string{"metadata.yaml", "config.yaml", "manifest.yaml", "bundle.yaml"} {
		data, _ := fs.ReadFile(archive, name) // each is optional
		rev.files[name] = string(data)
	}
	if err := yaml.Unmarshal([]byte(rev.files["metadata.yaml"]), &rev.metadata); err != nil {
		return nil, err
	}
	for _, resource := range r.Resources {
		if _, ok := rev.metadata.Resources[resource.Name]; !ok {
			return nil, fmt.Errorf("its metadata does not declare the resource %q", resource.Name)
		}
	}
	var manifest charm.Manifest
	if err := yaml.Unmarshal([]byte(rev.files["manifest.yaml"]), &manifest); err != nil {
		return nil, err
	}
	texts := r.Bases
	for _, b := range manifest.Bases {
		if len(b.Architectures) == 0 {
			b.Architectures = []string{"amd64"}
		}
		for _, architecture := range b.Architectures {
			if len(r.Bases) == 0 {
				texts = append(texts, b.Name+"@"+b.Channel+":"+architecture)
			}
		}
	}
	fallback := "ubuntu@24.04"
	if rev.files["bundle.yaml"] != "" {
		rev.kind, fallback = "bundle", "all@all:all"
	}
	if len(texts) == 0 {
		texts = []string{fallback}
	}
	for _, text := range texts {
		system, architecture, _ := strings.Cut(text, ":")
		name, version, _ := strings.Cut(system, "@")
		rev.bases = append(rev.bases, base{cmp.Or(architecture, "amd64"), name, version})
	}
	return rev, nil
}

// Pack returns the archive of a charm's directory or source project.
func Pack(t testing.TB, dir string) []byte {
	t.Helper()
	var archive bytes.Buffer
	if _, err := charm.Pack(t.Context(), dir, &archive); err != nil {
		t.Fatal(err)
	}
	return archive.Bytes()
}

// Zip returns an archive of files, by their names. A file that starts with "#!" is executable.
func Zip(t testing.TB, files map[string]string) []byte {
	t.Helper()
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o644)
		if strings.HasPrefix(files[name], "#!") {
			header.SetMode(0o755)
		}
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write([]byte(files[name]))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return data.Bytes()
}
