package lxd

import (
	"cmp"
	"fmt"
	"strings"

	client "github.com/canonical/lxd/client"
	"github.com/canonical/lxd/shared/api"
)

const (
	defaultBase = "ubuntu@24.04"

	// ubuntuImages is what the lxc command knows as "ubuntu:".
	ubuntuImages = "https://cloud-images.ubuntu.com/releases"
)

// imageSource returns the image for a base. In order, it tries the model's image setting, an image with the
// base as its alias, and Ubuntu's image server, from which LXD downloads once.
func (c *cloud) imageSource(lxd client.InstanceServer, base string) (api.InstanceSource, error) {
	name := cmp.Or(c.image, base, defaultBase)
	fingerprint, err := findImage(lxd, name)
	switch release, isUbuntu := strings.CutPrefix(name, "ubuntu@"); {
	case !notFound(err):
		return api.InstanceSource{Type: api.SourceTypeImage, Fingerprint: fingerprint}, err
	case c.image == "" && isUbuntu:
		return api.InstanceSource{
			Type: api.SourceTypeImage, Server: ubuntuImages, Protocol: "simplestreams", Mode: "pull", Alias: release,
		}, nil
	}
	return api.InstanceSource{}, fmt.Errorf(`LXD has no image %q: `+
		`add it with "lxc image copy REMOTE:IMAGE local: --alias ALIAS", `+
		`or set %s to one from "lxc image list"`, name, imageSetting)
}

// findImage returns the fingerprint for an alias, or for the start of a fingerprint.
func findImage(lxd client.InstanceServer, name string) (string, error) {
	alias, _, err := lxd.GetImageAlias(name)
	if err == nil {
		return alias.Target, nil
	}
	if isHex := strings.Trim(name, "0123456789abcdef") == ""; !isHex || !notFound(err) {
		return "", err
	}
	image, _, err := lxd.GetImage(name)
	if err != nil {
		return "", err
	}
	return image.Fingerprint, nil
}

// baseOf returns the base that a container's image claims, or "".
func baseOf(config map[string]string) string {
	system, release := config["image.os"], cmp.Or(config["image.version"], config["image.release"])
	if system == "" || release == "" {
		return ""
	}
	return strings.ToLower(system + "@" + release)
}
