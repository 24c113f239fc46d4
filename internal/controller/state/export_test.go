package state_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/store"
)

// What a migration does with each kind of record.
const (
	// These mean the same on any controller.
	copiedKinds = `action action-log agent annotation application charm charm-state consumer counter extension leader
		kept-instance leader-settings link machine meter metrics model offer pending-resource progress relation
		relation-bag relation-member saas secret secret-index stamp status status-history unit`
	// Export has a case for each of these.
	specialKinds = `blob migration model-lease receipt secret-content`

	// These are in the controller's partition, and stay there.
	controllerKinds = `arrival binaries certificate-renewal cluster controller controller-upgrade escalation
		model-index model-tombstone`
)

func TestExportKnowsEveryKind(t *testing.T) {
	known := strings.Fields(copiedKinds + " " + specialKinds + " " + controllerKinds)
	for kind := range store.Kinds() {
		if !slices.Contains(known, kind) {
			t.Errorf("say here what a migration does with the kind %q. Export copies a model's records as they are: "+
				"give it a case if they are sealed, or name a file or something else that only this controller has",
				kind)
		}
	}
	for _, kind := range known {
		if store.Kinds()[kind] == nil {
			t.Errorf("there is no kind %q", kind)
		}
	}
}
