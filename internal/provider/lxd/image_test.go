package lxd

import (
	"net/http"
	"testing"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

// noImages is an LXD with no image. A real one would go on to download Ubuntu's.
type noImages struct{ client.InstanceServer }

func (noImages) GetImageAlias(string) (*api.ImageAliasesEntry, string, error) {
	return nil, "", api.NewStatusError(http.StatusNotFound, "not found")
}

func TestImageFollowsTheBase(t *testing.T) {
	for base, want := range map[string]string{"": "24.04", "ubuntu@22.04": "22.04"} {
		if source, err := new(cloud).imageSource(noImages{}, base); err != nil || source.Server != ubuntuImages ||
			source.Alias != want {
			t.Errorf("the base %q gives %+v, %v", base, source, err)
		}
	}
	if source, err := (&cloud{image: "ubuntu@22.04"}).imageSource(noImages{}, ""); err == nil {
		t.Errorf("an image setting that LXD does not have gives %+v", source)
	}
}
