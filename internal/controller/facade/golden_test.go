package facade

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/golden"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// TestGoldenMethods pins the request and reply of every method, in one file for each facade.
func TestGoldenMethods(t *testing.T) {
	const dir = "testdata/methods"
	all := maps.Clone(methods)
	// The API server answers these two itself, before there is a session.
	handle(all, rpc.Login, 0, nil)
	handle(all, rpc.GetRedirectInfo, 0, nil)

	files := map[string][]byte{}
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b rpc.Name) int {
		return cmp.Or(cmp.Compare(a.Method, b.Method), cmp.Compare(a.Version, b.Version))
	}) {
		file, title := name.Facade+".golden", fmt.Sprintf("%v, version %d: ", name, name.Version)
		files[file] = slices.Concat(files[file],
			golden.Describe(t, title+"request", all[name].request), golden.Describe(t, title+"reply", all[name].reply))
	}
	for file, content := range files {
		golden.Check(t, filepath.Join(dir, file), content)
	}

	saved, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range saved {
		if files[file.Name()] == nil {
			t.Errorf("the facade in %s is no longer served, which breaks released programs", file.Name())
		}
	}
}

// TestGoldenMessages pins the JSON that crosses the wire without being part of a method's Go types.
func TestGoldenMessages(t *testing.T) {
	messages := map[string]any{
		"AllWatcher entity: action":            params.ActionDelta{},
		"AllWatcher entity: annotation":        params.AnnotationDelta{},
		"AllWatcher entity: application":       params.ApplicationDelta{},
		"AllWatcher entity: applicationOffer":  params.OfferDelta{},
		"AllWatcher entity: machine":           params.MachineDelta{},
		"AllWatcher entity: model":             params.ModelDelta{},
		"AllWatcher entity: relation":          params.RelationDelta{},
		"AllWatcher entity: remoteApplication": params.SaasDelta{},
		"AllWatcher entity: unit":              params.UnitDelta{},

		"GET /model/UUID/binaries/VERSION/ARCH: reply": binaries.Set{},
		"GET /model/UUID/log: message":                 params.LogMessage{},
		"POST /binaries: reply":                        binaries.File{},
		"POST /model/UUID/charms: reply":               params.CharmUpload{},

		"plenumd bootstrap: input":  params.Bootstrap{},
		"plenumd bootstrap: output": params.Bootstrapped{},
	}
	var content []byte
	for _, title := range slices.Sorted(maps.Keys(messages)) {
		content = append(content, golden.Describe(t, title, reflect.TypeOf(messages[title]))...)
	}
	golden.Check(t, "testdata/messages.golden", content)
}
