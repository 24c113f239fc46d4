package apiserver_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/controller/facade"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The page has a row for each facade that a login offers to the user, with all its methods.
func TestFacadesPage(t *testing.T) {
	t.Parallel()
	user := names.NewUserTag(state.Admin)
	table := "| Socket | Facade | Version | Methods |\n|---|---|---|---|\n" +
		facadeRows("controller", &facade.Session{Tag: user}) +
		facadeRows("model", &facade.Session{Tag: user, Model: new(state.Model)})
	page, err := os.ReadFile("../../../docs/charms/libjuju.md")
	if err != nil || !strings.Contains(string(page), table+"\n") {
		t.Errorf("docs/charms/libjuju.md (%v) should have:\n%s", err, table)
	}
}

func facadeRows(socket string, s *facade.Session) (rows string) {
	for _, f := range s.Facades() {
		for _, version := range f.Versions {
			var methods []string
			for _, name := range facade.Methods() {
				if name == (rpc.Name{Facade: f.Name, Version: version, Method: name.Method}) && s.MayCall(name) {
					methods = append(methods, name.Method)
				}
			}
			slices.Sort(methods)
			rows += fmt.Sprintf("| %s | `%s` | %d | %s |\n", socket, f.Name, version, strings.Join(methods, ", "))
		}
	}
	return rows
}
